import asyncio
import json
import random

import pytest

from openclaw import ClawError, Command, Method, RpcError, ServiceKey, Topic, Value
from openclaw_testkit import plugin


class Note(Value):
    text: str = ""


NEWS = Topic("news", Note, "operator.read")

NEEDED = {
    "operator.read": """status system-presence plugins.list agents.list chat.history sessions.list
        sessions.preview sessions.resolve sessions.describe""",
    "operator.write": """agent agent.wait chat.send chat.abort sessions.create sessions.send
        sessions.steer sessions.abort""",
    "operator.pairing": """device.pair.list device.pair.approve device.pair.reject
        device.pair.remove device.token.rotate device.token.revoke""",
    "operator.admin": """sessions.reset sessions.delete sessions.patch sessions.compact
        device.code.issue no.such""",
}


@pytest.fixture
def extras():
    cancelled = asyncio.Event()

    async def echo(call, note):
        return {"text": note.text, "isOwner": call.caller.is_owner}

    async def hang(call, note):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async def fail(call, note):
        token = call.host.env["OPENCLAW_GATEWAY_TOKEN"]
        raise ClawError("no such thing") if note.text else KeyError(token)

    async def odd(call, note):
        return {"name": "a\udcffb", "ratio": float("nan")}

    methods = [
        Method("echo", echo, Note),
        Method("hang", hang, Note),
        Method("fail", fail, Note),
        Method("odd", odd, Note),
        Method("node.echo", echo, Note, role="node"),
        Method("idle", echo, Note, needs=ServiceKey("absent")),
    ]
    extras = plugin(register_methods=lambda: methods, register_events=lambda: [NEWS])
    extras.cancelled = cancelled
    return extras


@pytest.fixture
async def host(claw, clock, extras):
    return await claw.start(plugins={"extras": extras}, clock=clock)


@pytest.mark.parametrize("held", [None, *NEEDED])
async def test_every_method_needs_its_scope(claw, host, held):
    client = await claw.connect(scopes=[held] if held else [])
    assert (await client.call("health"))["ok"]
    for scope, names in NEEDED.items():
        is_enough = held in (scope, "operator.admin") or (held, scope) == (
            "operator.write",
            "operator.read",
        )
        for name in names.split():
            try:
                await client.call(name)
                missing = None
            except RpcError as error:
                missing = error.details.get("missingScope")
            assert missing == (None if is_enough else scope), name


async def test_a_missing_scope_is_worded_for_each_protocol(claw, host):
    for protocol, code in [(3, "INVALID_REQUEST"), (4, "FORBIDDEN")]:
        with pytest.raises(RpcError, match=r"missing scope: operator\.read") as caught:
            await (await claw.connect(scopes=[], protocol=protocol)).call("status")
        assert caught.value.code == code


async def test_a_node_is_no_operator_whatever_it_asks_for(claw, host, port):
    node = await port.admitted(role="node", scopes=["operator.admin"])
    assert node.hello["auth"]["scopes"] == []
    assert (await node.call("node.echo"))["ok"]
    with pytest.raises(RpcError, match="unauthorized role: operator"):
        await (await claw.connect()).call("node.echo")
    for name in " ".join(NEEDED.values()).split():
        assert (await node.call(name))["error"]["message"] == "unauthorized role: node"
        assert (await node.call("health"))["ok"]
    for _ in range(11):
        await node.call("status")
    assert await node.closed() == 1008


async def test_events_reach_only_those_who_may_read_them(claw, host, port):
    reader, clerk = [await claw.connect(scopes=[f"operator.{s}"]) for s in ("write", "pairing")]
    node = await port.admitted(role="node")
    host.events.publish(NEWS, Note(text="hi"))
    await port.refused(port.REMOTE)
    await (await claw.connect()).call("agent.wait", runId=await reader.send("/help"))
    await host.stop()
    heard = {}
    for client in (reader, clerk):
        assert await client.closed() == 1012
        assert [each["seq"] for each in client.events] == list(range(1, len(client.events) + 1))
        heard[client] = {each["event"] for each in client.events}
    common = {"presence", "tick", "shutdown"}
    assert heard[reader] - {"node.changed"} == common | {"news", "agent", "chat"}
    assert heard[clerk] == common | {"device.pair.requested"}
    assert {json.loads(message.data)["event"] async for message in node.ws} == common


async def test_faults_leave_the_socket_open(host, port):
    socket = await port.admitted()
    assert "idle" not in socket.hello["features"]["methods"]
    assert "news" in socket.hello["features"]["events"]
    for method, params, code, message in [
        ("idle", {}, "INVALID_REQUEST", "unknown method: idle"),
        ("echo", {"text": 1}, "INVALID_REQUEST", "invalid echo params: text: "),
        ("echo", [], "INVALID_REQUEST", "invalid echo params: "),
        ("", {}, "INVALID_REQUEST", "invalid request frame: "),
        ("fail", {"text": "x"}, "INVALID_REQUEST", "no such thing"),
        ("fail", {}, "UNAVAILABLE", "fail failed: KeyError: '[redacted]'"),
    ]:
        response = await socket.call(method, params)
        assert (response["id"], response["error"]["code"]) == ("1", code)
        assert response["error"]["message"].startswith(message)
    for junk in ["{", "[" * 100_000, "7", '{"id": 1}']:
        await socket.ws.send_str(junk)
        assert (await socket.response())["id"] == "invalid"
    assert (await socket.call("odd"))["payload"] == {"name": "a?b", "ratio": None}


async def test_half_an_emoji_is_mended_rather_than_refused(host, port):
    cut = "😀 \ud83d"  # As JavaScript's `slice` leaves it.
    socket = await port.dial()
    assert (await socket.call("connect", socket.params() | {"userAgent": cut}))["ok"]
    assert (await socket.call("echo", {"text": cut}))["payload"]["text"] == "😀 \ufffd"


async def test_an_error_that_is_not_json_still_gets_an_answer(claw, port):
    async def fail(call, note):
        raise RpcError("no", details={"cause": object()}, payload=object())

    extras = plugin(register_methods=lambda: [Method("fail", fail, Note)])
    await claw.start(plugins={"extras": extras})
    async with asyncio.timeout(10):
        assert (await (await port.admitted()).call("fail"))["error"]["message"] == "no"


async def test_frames_of_every_length_arrive_whole(claw, host):
    client, dice = await claw.connect(), random.Random(1)
    lengths = [*range(30, 80), *range(65_440, 65_490), *(dice.randrange(1 << 20) for _ in range(5))]
    texts = ["é" + "x" * length for length in lengths]
    replies = await asyncio.gather(*(client.call("echo", text=text) for text in texts))
    assert [reply["text"] for reply in replies] == texts


async def test_a_frame_over_the_limit_closes_the_socket(claw, host, port):
    with pytest.raises(ClawError, match="25 MiB"):
        await (await claw.connect()).call("echo", text="x" * (25 << 20))
    socket = await port.admitted()
    await socket.send("health", {"padding": "x" * (24 << 20)})
    assert (await socket.response())["ok"]
    # The header alone: a masked text frame of 26 MiB.
    socket.ws._writer.transport.write(b"\x81\xff" + (26 << 20).to_bytes(8) + b"mask")
    assert await socket.closed() == 1009


async def test_requests_overlap_within_a_bound_and_end_with_their_socket(host, port, extras):
    socket = await port.admitted()
    for number in range(3000):
        await socket.send("echo", id=str(number))
    assert all([(await socket.response())["ok"] for _ in range(3000)])
    await socket.send("hang")
    assert (await socket.call("echo"))["ok"]
    for _ in range(1023):
        await socket.send("hang")
    assert (await socket.call("echo"))["error"]["retryable"]
    await socket.ws.close()
    await extras.cancelled.wait()


async def test_a_client_that_does_not_read_misses_ticks_and_is_then_dropped(
    claw, host, port, clock, monkeypatch
):
    socket = await port.admitted()
    await socket.call("health")
    monkeypatch.setattr("openclaw_client.protocol.frames.MAX_UNSENT_BYTES", 1 << 20)
    big = Note(text="x" * (24 << 20))
    host.events.publish(NEWS, big)
    await clock.advance(30)
    assert (await socket.receive())["seq"] == 3
    host.events.publish(NEWS, big)
    host.events.publish(NEWS, Note())
    assert (await socket.receive())["seq"] == 5
    assert (await socket.closed(), socket.close_reason) == (1008, "slow consumer")


async def test_presence_ticks_and_health_keep_clients_current(claw, host, port, clock, key):
    client = await claw.connect()
    node = await port.admitted(role="node", device=key)
    await node.ws.close()
    await client.next_event("presence", lambda p: p["presence"][-1]["reason"] == "disconnect")
    frames = [each for each in client.events if each["event"] == "presence"]
    assert [each["stateVersion"]["presence"] for each in frames] == [0, 1, 2]
    assert frames[1]["payload"]["presence"][1]["deviceId"] == key.id
    await clock.advance(60)
    assert (await client.next_event("health"))["ok"]
    assert sum(each["event"] == "tick" for each in client.events) == 3
    await clock.advance(241)
    assert [each["reason"] for each in await client.call("system-presence")] == ["self"]


async def test_it_runs_without_an_agent(claw, port):
    await claw.start({"plugins": {"deny": ["agent", "nodes"]}})
    socket = await port.admitted()
    features = socket.hello["features"]
    assert not {"agent", "chat.send", "sessions.list"} & {*features["methods"], *features["events"]}
    assert (await socket.call("status"))["payload"]["agents"] == []
    plugins = (await socket.call("plugins.list"))["payload"]["plugins"]
    assert {each["id"]: each["state"] for each in plugins}["agent"] == "disabled"


async def test_a_plugin_that_reuses_a_name_is_disabled_and_not_the_gateway(claw):
    commands = plugin(register_commands=lambda: [Command("status", "Mine.", "a:b")])
    methods = plugin(register_methods=lambda: [Method("health", "a:b")])
    host = await claw.start(plugins={"a": commands, "b": methods})
    assert {"a", "b", "gateway"} & host.plugins.failures.keys() == {"a", "b"}
