"""Nodes that only run commands, played here by the client itself."""

import asyncio
import base64
import json

import pytest

from openclaw import RpcError
from openclaw_gateway.api import ClientInfo, ClientOptions, DeviceIdentity, GatewayClient
from openclaw_testkit import Answer, picture
from openclaw_testkit.gateway import Client

COMMANDS = ("system.run", "system.which", "camera.snap", "agent.run")


@pytest.fixture
def device(claw):
    async def join(name="box", platform="linux", identity=None):
        options = ClientOptions(
            url=(await claw.connect()).gateway.options.url,
            identity=identity or DeviceIdentity.generate(),
            token=claw.env["OPENCLAW_GATEWAY_TOKEN"],
            role="node",
            commands=COMMANDS,
            client=ClientInfo(
                id="node-host", version="1", platform=platform, mode="node", display_name=name
            ),
        )
        node = Client(GatewayClient(options, reconnect=False))
        await claw.cleanups.enter_async_context(node.gateway)
        await node.call("health")
        return node

    return join


def invoke(client, command="system.which", **params):
    return asyncio.ensure_future(
        client.call("node.invoke", nodeId="box", command=command, **params)
    )


async def answer(node, **result):
    request = await node.next_event("node.invoke.request")
    await node.call("node.invoke.result", id=request["id"], **{"ok": True, **result})
    return request


async def test_a_command_is_carried_there_and_back(claw, device, clock):
    await claw.start(clock=clock)
    node, me = await device(platform="win32"), await claw.connect()
    params = {"command": ["type", "a/b"], "cwd": "C:/work/app"}
    asking = invoke(me, "system.run", params=params, timeoutMs=120_000)
    asked = await me.next_event("exec.approval.requested")  # Such a node cannot ask by itself.
    assert "a/b" in asked["request"]["command"] and "node.invoke.request" not in str(node.events)
    await me.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    request = await answer(node, payloadJSON='{"exitCode": 0}')
    assert json.loads(request["paramsJSON"]) == {"command": ["type", "a/b"], "cwd": r"C:\work\app"}
    assert request["timeoutMs"] == 120_000
    result = await asking
    assert result["payload"] == json.loads(result["payloadJSON"]) == {"exitCode": 0}


async def test_a_program_that_is_denied_is_never_sent(claw, device):
    await claw.start()
    node, me = await device(), await claw.connect()
    asking = invoke(me, "system.run", params={"command": ["ls"], "approved": True})
    asked = await me.next_event("exec.approval.requested")
    await me.call("exec.approval.resolve", id=asked["id"], decision="deny")
    with pytest.raises(RpcError, match="denied"):
        await asking
    await node.call("health")
    assert "node.invoke.request" not in str(node.events)


async def test_a_nodes_error_reaches_the_caller(claw, device):
    await claw.start()
    node, asking = await device(), invoke(await claw.connect())
    await answer(node, ok=False, error={"code": "CAMERA_DISABLED", "message": "it is off"})
    with pytest.raises(RpcError, match="it is off") as caught:
        await asking
    assert caught.value.details["nodeError"]["code"] == "CAMERA_DISABLED"


@pytest.mark.parametrize(
    ("command", "rules", "reason"),
    [
        ("camera.snap", {}, "allowCommands"),
        (
            "camera.snap",
            {"allowCommands": ["camera.*"], "denyCommands": ["*.snap"]},
            "denyCommands",
        ),
        ("system.notify", {}, "does not offer"),
        ("agent.run", {"allowCommands": ["*"]}, "does not offer"),
    ],
)
async def test_a_barred_command_is_never_sent(claw, device, command, rules, reason):
    await claw.start({"gateway": {"nodes": rules}})
    await device()
    with pytest.raises(RpcError, match=reason) as caught:
        await invoke(await claw.connect(), command)
    assert (caught.value.code, caught.value.details["command"]) == ("INVALID_REQUEST", command)


async def test_only_a_device_that_may_approve_runs_programs(claw, device):
    await claw.start()
    await device()
    with pytest.raises(RpcError, match=r"operator\.approvals"):
        await invoke(await claw.connect(scopes=["operator.write"]), "system.run")


async def test_a_call_gets_all_of_its_time_and_a_late_answer_is_ignored(claw, device, clock):
    await claw.start(clock=clock)
    node, asking = await device(), invoke(await claw.connect(), timeoutMs=120_000)
    request = await node.next_event("node.invoke.request")
    for _ in range(12):
        await node.call("health")
        assert not asking.done()
        await clock.advance(10.01)
    with pytest.raises(RpcError, match="outcome is unknown") as caught:
        await asking
    assert caught.value.details["nodeError"]["code"] == "TIMEOUT"
    assert (await node.call("node.invoke.result", id=request["id"], ok=True))["ignored"]


async def test_a_node_that_returns_replaces_its_dead_link(claw, device):
    await claw.start()
    identity, me = DeviceIdentity.generate(), await claw.connect()
    stale = await device(identity=identity)
    asking = invoke(me, idempotencyKey="once")
    await stale.next_event("node.invoke.request")
    fresh = await device(identity=identity)
    for attempt in (asking, invoke(me, idempotencyKey="once")):
        with pytest.raises(RpcError, match="outcome is unknown"):
            await attempt
    await stale.closed()
    assert len((await me.call("node.list"))["nodes"]) == 1
    asking = invoke(me, params={"bins": ["new"]})
    assert "new" in (await answer(fresh))["paramsJSON"]
    assert (await asking)["ok"]


async def test_a_retry_gets_the_first_answer(claw, device):
    await claw.start()
    node, me = await device(), await claw.connect()
    both = [invoke(me, idempotencyKey="once") for _ in range(2)]
    await answer(node, payload=1)
    both.append(invoke(me, idempotencyKey="once"))
    assert [(await each)["payload"] for each in both] == [1, 1, 1]


async def test_no_node_can_answer_for_another(claw, device):
    await claw.start()
    node, other, asking = await device(), await device("other"), invoke(await claw.connect())
    request = await node.next_event("node.invoke.request")
    assert (await other.call("node.invoke.result", id=request["id"], ok=True, payload=1))["ignored"]
    await node.call("node.invoke.result", id=request["id"], ok=True, payload=2)
    assert (await asking)["payload"] == 2


async def test_a_device_takes_no_conversations_and_twins_need_an_id(claw, device, model):
    await claw.start(model.config)
    await device()
    me = await claw.connect()
    assert (await me.call("node.route", message="box"))["routing"]["nodeId"] == "gateway"
    with pytest.raises(RpcError, match="has no agent"):
        await me.send("hi", targetNodeId="box")
    await device()
    with pytest.raises(RpcError, match="2 nodes answer to 'box'"):
        await invoke(me)


async def test_an_agent_is_shown_a_picture_and_keeps_it(claw, device, model):
    await claw.start(model.config, {"gateway": {"nodes": {"allowCommands": ["camera.snap"]}}})
    node, me = await device(), await claw.connect()
    model.add(Answer(calls=[("nodes", {"node": "box", "command": "camera.snap"})]))
    run = await me.send("look")
    asked = await me.next_event("exec.approval.requested")
    await me.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    await answer(node, payload={"format": "jpg", "base64": (photo := picture(kind="jpeg"))})
    await me.final(run)
    assert [image for each in model.requests[1].messages for image in each.images] == [photo]
    [saved] = claw.workspace.glob("attachments/*/camera.snap.jpg")
    assert saved.read_bytes() == base64.b64decode(photo)


async def test_a_gateway_with_no_nodes_keeps_no_file_for_them(claw, model):
    await claw.start(model.config)
    await (await claw.connect()).ask("hi")
    assert not list(claw.paths.data.glob("nodes*"))
