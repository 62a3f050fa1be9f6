"""`system.run` passes the `tools.exec` policy of the machine that it would run on."""

import asyncio
import json

import pytest

from openclaw import RpcError


@pytest.fixture
def made(tmp_path):
    return tmp_path / "made"


@pytest.fixture
def touch(made):
    def touch(client, timeoutMs=None, **params):
        params = {"command": ["touch", str(made)], **params}
        what = {"command": "system.run", "params": params, "timeoutMs": timeoutMs}
        return asyncio.ensure_future(client.call("node.invoke", nodeId="office", **what))

    return touch


async def question(client, call):
    asked = asyncio.ensure_future(client.next_event("exec.approval.requested"))
    await asyncio.wait([asked, call], return_when="FIRST_COMPLETED")
    assert not call.done(), call.result()
    return asked.result()


@pytest.mark.parametrize(
    ("start", "answerer"), [("gateway", "caller"), ("gateway", "node"), ("node", "caller")]
)
async def test_it_asks_at_both_ends(claw, fleet, brain, team_hub, touch, made, start, answerer):
    await claw.start(team_hub)
    token = await claw.account("ann")
    office = await fleet.join("office", team_hub, jwt=token)  # It needs no agent for this.
    if start == "gateway":
        me = await claw.connect(jwt=token)
    else:
        me = await (await fleet.join("laptop", brain("laptop"), jwt=token)).claw.connect()
    ends = {"caller": me, "node": await office.claw.connect()}

    for decision in ("deny", "allow-once"):
        call = touch(me, approved=True, approvalDecision="allow-once", env={"A": "b c"})
        asked = {name: await question(client, call) for name, client in ends.items()}
        assert {each["request"]["command"] for each in asked.values()} == {f"A='b c' touch {made}"}
        assert not made.exists()
        id = asked[answerer]["id"]
        await ends[answerer].call("exec.approval.resolve", id=id, decision=decision)
        if decision == "deny":
            with pytest.raises(RpcError, match="denied"):
                await call

    assert (await call)["payload"]["success"] and made.exists()
    for client in ends.values():
        assert await client.call("exec.approval.list") == []


@pytest.mark.parametrize(
    ("policy", "params", "fate"),
    [
        ({"security": "full"}, {}, "runs"),
        ({"allowlist": ["touch"]}, {}, "runs"),
        ({"allowlist": ["touch"]}, {"env": {"A": "b"}}, "asks"),
        ({"security": "full", "ask": "always"}, {}, "asks"),
        ({"ask": "off"}, {}, "is refused"),
    ],
)
async def test_the_nodes_policy_decides(claw, fleet, team_hub, touch, made, policy, params, fate):
    await claw.start(team_hub)
    await fleet.join("office", team_hub, {"tools": {"exec": policy}})
    me = await claw.connect()
    call = touch(me, **params)
    if fate == "asks":
        await me.call("exec.approval.resolve", id=(await question(me, call))["id"], decision="deny")
    [answer] = await asyncio.gather(call, return_exceptions=True)
    assert made.exists() == (fate == "runs") == (not isinstance(answer, RpcError))
    assert ("exec.approval.requested" in str(me.events)) == (fate == "asks")


async def test_the_question_ends_with_the_calls_time(claw, fleet, team_hub, touch, made, clock):
    await claw.start(team_hub, clock=clock)
    office = await fleet.join("office", team_hub, clock=clock)
    me, there = await claw.connect(), await office.claw.connect()
    await question(me, call := touch(me, timeoutMs=7000))

    await clock.expire(7)

    with pytest.raises(RpcError, match="waiting for approval"):
        await call
    for client in (me, there):
        assert (await client.next_event("exec.approval.resolved")).get("decision") is None
    assert not made.exists()


async def test_the_command_says_how_to_answer_or_answers(claw, fleet, team_hub, made):
    await claw.start(team_hub)
    await fleet.join("office", team_hub)
    me, params = await claw.connect(), json.dumps({"command": ["touch", str(made)]})
    command = ("nodes", "invoke", "office", "system.run", "--params", params)

    id = (await question(me, running := asyncio.ensure_future(claw.run(*command))))["id"]
    await me.call("exec.approval.resolve", id=id, decision="deny")

    assert f"claw approvals allow {id}" in (await running).stderr and not made.exists()
    assert (await claw.run(*command, "--yes")).json()["success"] and made.exists()
