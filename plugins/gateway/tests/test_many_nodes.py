import asyncio

from openclaw_gateway.api import NODE_LEFT


async def test_a_silent_node_is_removed_and_one_that_answers_stays(claw, port, clock, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.websockets.GRACE_SECONDS", 0)
    host, left = await claw.start(clock=clock), asyncio.Queue()
    host.events.subscribe(NODE_LEFT, left.put_nowait)
    silent = await port.admitted(role="node")  # It reads nothing more, so it answers no ping.
    async with port.client(role="node", reconnect=False) as lively:
        with lively.events("tick") as ticks:
            await lively.health()
            for _ in range(3):
                assert left.empty()
                await clock.expire(30)
                while (await anext(ticks)).payload["ts"] < clock.now_ms():
                    pass
                await port.get("/health")  # Time for the pong, which no request may stand in for.
        assert (await left.get()).id == silent.hello["server"]["connId"]
        assert (await lively.health()).ok
        assert left.empty()


async def test_a_gateway_that_stood_still_keeps_its_nodes(claw, port, clock, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.websockets.GRACE_SECONDS", 0.5)
    host, left = await claw.start(clock=clock), asyncio.Queue()
    host.events.subscribe(NODE_LEFT, left.put_nowait)
    late, silent = await port.admitted(role="node"), await port.admitted(role="node")
    for _ in range(3):
        await clock.expire(30)
    assert (await late.call("health"))["ok"]
    assert (await left.get()).id == silent.hello["server"]["connId"]
    assert (await late.call("health"))["ok"]


async def test_a_crowd_gets_in_and_hears_nothing_of_each_other(claw, port, clock, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.limits.MAX_HANDSHAKES_PER_ADDRESS", 4)
    monkeypatch.setattr("openclaw_gateway.server.presence.SHORT_PRESENCE", 5)
    await claw.start(clock=clock)
    owner = await claw.connect()
    nodes = await asyncio.gather(*(port.admitted(role="node") for _ in range(40)))
    for node in nodes:
        await node.send("health")
        presence, tick, answer = [await node.receive() for _ in range(3)]
        assert node.hello["snapshot"]["presence"] == presence["payload"]["presence"] == []
        assert (tick["event"], answer["type"]) == ("tick", "res")
    await clock.advance(1)
    await owner.next_event("presence", lambda event: len(event["presence"]) == 41)
    assert sum(each["event"] == "presence" for each in owner.events) == 1 + 5 + 1
