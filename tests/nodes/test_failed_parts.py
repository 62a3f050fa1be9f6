"""A plugin that has failed is not taken for one that was never installed."""

import pytest

from openclaw import Block, ClawError, RpcError
from openclaw_node_host.api import membership
from openclaw_testkit import plugin


def damage(machine, name):
    machine.paths.data.mkdir(parents=True, exist_ok=True)
    (machine.paths.data / name).write_bytes(b"not a database" * 500)


async def test_without_its_agent_the_gateway_sends_the_owners_words_nowhere(
    claw, fleet, brain, model, send
):
    config = brain("hub"), {"accounts": {"ownerOrg": "acme"}}
    bob = await claw.account("bob", org="acme")
    await claw.start(*config)
    await (await claw.connect()).ask("my diary")
    await claw.aclose()
    damage(claw, "agent.sqlite")
    await claw.start(*config)
    await fleet.join("office", brain("office"), jwt=bob, scope="enterprise")
    me = await claw.connect()

    for method, params in [
        ("chat.send", {"sessionKey": "main", "message": "more", "idempotencyKey": "1"}),
        ("chat.history", {"sessionKey": "main"}),
        ("sessions.list", {}),
        ("node.route", {"message": "more"}),
    ]:
        with pytest.raises(RpcError, match="the agent plugin has failed") as refusal:
            await me.call(method, **params)
        assert refusal.value.details["code"] == "PLUGIN_FAILED"

    assert [each.model for each in model.requests] == ["hub"]
    assert "heard" in await (await claw.connect(jwt=bob)).ask("accounts never needed it")


async def test_without_its_record_of_nodes_the_gateway_runs_nothing_in_their_place(
    claw, brain, model, send
):
    damage(claw, "nodes.sqlite")
    await claw.start(brain("hub"))
    with pytest.raises(RpcError, match="the nodes plugin has failed"):
        await send(await claw.connect(), "for the office alone", targetNodeId="office")
    assert not model.requests


async def test_a_node_whose_agent_has_failed_does_not_join_as_a_mere_device(claw, fleet, brain):
    await claw.start(brain("hub"))
    damage(fleet.machine("office"), "agent.sqlite")
    with pytest.raises(RpcError, match="the agent plugin has failed"):
        await fleet.join("office", brain("office"))


@pytest.mark.parametrize(
    ("choices", "cause"),
    [({}, "has not joined ws://.* yet"), ({"scope": "world"}, "scope: Input should be")],
)
async def test_a_node_that_failed_to_start_says_why(claw, fleet, choices, cause):
    await claw.start()
    member = membership(gateway=await fleet.gateway_url(), **choices)
    with pytest.raises(ClawError, match="has not started"):
        await member.stay()
    office = fleet.machine("office")
    office.env.pop("OPENCLAW_GATEWAY_TOKEN", None)
    await office.start(plugins={"node": member})
    with pytest.raises(ClawError, match=cause):
        await member.stay()


async def test_a_failed_plugin_still_guards(claw, brain, do):
    def broken():
        raise OSError("its store is damaged")

    guard = plugin(register_services=broken, before_tool_call=lambda: Block("not today"))
    host = await claw.start(brain("hub"), plugins={"guard": guard})
    assert "guard" in host.plugins.failures
    assert "not today" in await (await claw.connect()).ask(do("read", path="SOUL.md"))


async def test_a_failed_provider_does_not_hand_chats_to_a_key_that_lies_about(claw):
    def broken():
        raise OSError("its store is damaged")

    claw.env |= {"OPENAI_API_KEY": "sk-lying-about"}
    home = {"api": "home-made", "baseUrl": "http://127.0.0.1:9", "models": [{"id": "private"}]}
    config = {"models": {"providers": {"home": home}}}
    await claw.start(config, plugins={"home-made": plugin(register_providers=broken)})
    [agent] = (await (await claw.connect()).call("agents.list"))["agents"]
    assert "openai/" not in str(agent.get("model")) and "home-made" in agent["problem"]


async def test_an_account_is_not_told_that_a_failed_accounts_plugin_is_off(claw, brain):
    ann = await claw.account("ann")
    host = await claw.start(brain("hub"))
    host.plugins.fail("accounts", "its store is damaged")
    await host.services.stop(["accounts"])
    with pytest.raises(RpcError, match="the accounts plugin has failed") as refusal:
        await claw.connect(jwt=ann)
    assert refusal.value.code == "UNAVAILABLE"  # So a node tries again, and does not give up.
