"""Whatever breaks, a run is resumed or fails honestly, and its tools run once."""

import asyncio
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from openclaw import tool
from openclaw_testkit import Answer, eventually, plugin

UNASKED = {"tools": {"exec": {"security": "full"}}}


@pytest.fixture
def slow():
    """A tool that counts its calls, and ends when it is told to."""

    class Slow:
        calls, began, may_end = 0, asyncio.Event(), asyncio.Event()

    @tool(timeout=None)
    async def grind() -> str:
        """Work."""
        Slow.calls += 1
        Slow.began.set()
        await Slow.may_end.wait()
        return "ground"

    Slow.plugins = {"slow": plugin(register_tools=lambda: [grind])}
    return Slow


def gone(change):
    return not change["node"]["connected"]


async def test_a_cut_link_loses_no_step_and_repeats_none(
    claw, fleet, brain, model, slow, send, reply
):
    await claw.start(brain("hub"))
    me, cable = await claw.connect(), await fleet.cable()
    node = await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    at_node = await node.claw.connect()
    model.add(Answer("Before.", calls=[("grind", {})]), "After.")
    sent = await send(me, "go", targetNodeId="office")
    await me.next_event("agent", lambda event: event["stream"] == "tool")
    cable.cut()
    await me.next_event("node.changed", gone)
    slow.may_end.set()
    await at_node.next_event("chat", lambda chat: chat["state"] == "final")
    cable.mend()
    assert await reply(me, sent) == "Before.\n\nAfter."
    events = [each["payload"] for each in me.events if each["event"] == "agent"]
    assert [each["data"]["phase"] for each in events if "phase" in each["data"]] == [
        *("start", "start", "result", "end")
    ]
    assert "".join(each["data"].get("delta", "") for each in events) == "Before.\n\nAfter."
    assert slow.calls == 1 and len((await me.call("node.list"))["nodes"]) == 1


async def test_an_answer_given_while_the_link_is_down_gets_through(
    claw, fleet, brain, do, tmp_path, send, reply
):
    await claw.start(brain("hub"))
    me, cable = await claw.connect(), await fleet.cable()
    await fleet.join("office", brain("office"), gateway=cable.url)
    sent = await send(me, do("exec", command=f"echo x >> {tmp_path}/ran"), targetNodeId="office")
    asked = await me.next_event("exec.approval.requested")
    cable.cut()
    await me.next_event("node.changed", gone)
    await me.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    cable.mend()
    await reply(me, sent)
    assert (tmp_path / "ran").read_text() == "x\n"


async def test_a_run_that_is_stopped_while_its_node_is_away_stops_on_its_return(
    claw, fleet, brain, do, slow, send
):
    await claw.start(brain("hub"))
    me, cable = await claw.connect(), await fleet.cable()
    node = await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    at_node = await node.claw.connect()
    sent = await send(me, do("grind"), targetNodeId="office")
    await slow.began.wait()
    cable.cut()
    await me.next_event("node.changed", gone)
    assert (await me.call("chat.abort", sessionKey="main"))["runIds"] == [sent["runId"]]
    cable.mend()
    await at_node.next_event("chat", lambda chat: chat["state"] == "aborted")


async def test_ten_silent_minutes_end_a_run_which_is_not_run_elsewhere(
    claw, fleet, brain, model, do, slow, clock, send
):
    await claw.start(brain("hub"), clock=clock)
    me, cable = await claw.connect(), await fleet.cable()
    await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    await fleet.join("spare", brain("spare"))
    sent = await send(me, do("grind"), targetNodeId="office", idempotencyKey="job")
    await me.next_event("agent", lambda event: event["stream"] == "tool")
    cable.cut()
    await me.next_event("node.changed", gone)
    await clock.advance(599)
    assert (await me.call("sessions.describe", key="main"))["session"]["hasActiveRun"]
    await clock.advance(2)
    assert "outcome is unknown" in (await me.final(sent["runId"]))["errorMessage"]
    assert (await send(me, do("grind"), idempotencyKey="job"))["status"] == "error"
    assert [each.model for each in model.requests] == ["office"]


async def test_keep_alives_carry_a_run_through_a_long_tool(
    claw, fleet, brain, do, slow, clock, send, reply
):
    await claw.start(brain("hub"), clock=clock)
    node = await fleet.join("office", brain("office"), plugins=slow.plugins, clock=clock)
    me, at_node = await claw.connect(), await node.claw.connect()
    sent = await send(me, do("grind"), targetNodeId="office")
    await slow.began.wait()
    for _ in range(90):
        await clock.advance(10)
        await at_node.call("node.list")  # What the step made the two ends say has arrived.
    slow.may_end.set()
    assert await reply(me, sent) == "result: ground"


async def test_old_records_are_swept(claw, fleet, brain, model, clock, send, reply):
    await claw.start(brain("hub"), clock=clock)
    node, me = await fleet.join("office", brain("office")), await claw.connect()
    await reply(me, await send(me, "hi", targetNodeId="office", idempotencyKey="old"))
    await node.claw.aclose()
    await claw.aclose()

    async def has_status(client, status):  # The sweep runs beside the start.
        return (await client.call("agent.wait", runId="old", timeoutMs=60_000))["status"] == status

    for days, status in [(6, "ok"), (8, "timeout")]:
        await claw.start(clock=type(clock)(clock.now() + days * 86_400))
        await eventually(partial(has_status, await claw.connect(), status))
        await claw.aclose()


@pytest.fixture
async def blocked(tmp_path, do):
    """A command that notes each time that it begins, and runs until it is released."""
    began, held = asyncio.Event(), []

    def hold(reader, writer):
        held.append(writer)
        began.set()

    async with await asyncio.start_server(hold, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        wait = f"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)"
        yield do("exec", command=f'python3 -c "{wait}"', yieldMs=100_000), began, held
        for writer in held:
            writer.close()


@pytest.mark.heavy("kill")
async def test_a_killed_node_goes_on_without_repeating_its_tool(
    claw, fleet, brain, blocked, send, reply
):
    await claw.start(brain("hub"))
    order, began, starts = blocked
    me, daemon = await claw.connect(), await fleet.spawn("office", brain("office"), UNASKED)
    sent = await send(me, order, targetNodeId="office")
    await began.wait()
    await daemon.kill()
    await me.next_event("node.changed", gone)
    del fleet.machine("office").env["OPENCLAW_GATEWAY_TOKEN"]
    await fleet.spawn("office")
    assert "unknown" in await reply(me, sent)
    assert len(starts) == 1


@pytest.mark.parametrize("ending", ["kill", "stop"])
async def test_a_restarted_hub_takes_up_its_runs(claw, fleet, brain, do, slow, send, reply, ending):
    claw.configure(brain("hub"))
    hub, cable = await claw.up(), await fleet.cable()
    await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    sent = await send(await claw.connect(), do("grind"), targetNodeId="office")
    await slow.began.wait()
    await getattr(hub, ending)()
    await claw.up()
    me = await claw.connect()
    assert (await me.call("sessions.describe", key="main"))["session"]["hasActiveRun"]
    slow.may_end.set()
    assert await reply(me, sent) == "result: ground"
    assert slow.calls == 1


@pytest.mark.heavy("kill")
async def test_a_run_between_two_nodes_outlives_the_hub(claw, fleet, brain, do, slow, send, reply):
    claw.configure(brain("hub"))
    hub, cable = await claw.up(), await fleet.cable()
    await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    laptop = await (await fleet.join("laptop", brain("laptop"), gateway=cable.url)).claw.connect()
    sent = await send(laptop, do("dispatch_multi_node_agent", nodeId="office", task=do("grind")))
    await slow.began.wait()
    await hub.kill()
    slow.may_end.set()
    await claw.up()
    assert await reply(laptop, sent) == "result: result: ground"
    assert slow.calls == 1


async def test_many_steps_that_were_missed_all_follow(claw, fleet, brain, model, slow, send, reply):
    await claw.start(brain("hub"))
    me, cable = await claw.connect(), await fleet.cable()
    node = await fleet.join("office", brain("office"), gateway=cable.url, plugins=slow.plugins)
    at_node = await node.claw.connect()
    reads = [("read", {"path": f"{number}.txt"}) for number in range(70)]
    model.add(Answer(calls=[("grind", {})]), Answer(calls=reads), "Done.")
    sent = await send(me, "go", targetNodeId="office")
    await slow.began.wait()
    cable.cut()
    await me.next_event("node.changed", gone)
    slow.may_end.set()
    await at_node.next_event("chat", lambda chat: chat["state"] == "final")
    cable.mend()
    assert await reply(me, sent) == "Done."
    steps = [each["payload"]["data"] for each in me.events if each["event"] == "agent"]
    assert len([each for each in steps if each.get("phase") == "result"]) == 71


async def test_an_end_is_told_only_once_it_is_stored(claw, fleet, brain, clock, send, caplog):
    """Otherwise a restart would carry out a message that its sender saw stopped."""
    await claw.start(brain("hub"), clock=clock)
    await fleet.join("office", brain("office"))
    me = await claw.connect()
    await me.ask("hello", targetNodeId="office")
    with closing(sqlite3.connect(claw.paths.data / "nodes.sqlite", isolation_level=None)) as disk:
        disk.executescript(
            "CREATE TABLE faults AS SELECT 'no JSON' AS fault;"
            "CREATE TRIGGER failing AFTER UPDATE ON runs BEGIN SELECT json(fault) FROM faults; END"
        )
        sent = await send(me, "hi")
        while "cannot be stored" not in caplog.text:
            await me.call("sessions.describe", key="main")
        assert (await me.call("sessions.describe", key="main"))["session"]["hasActiveRun"]
        disk.execute("DELETE FROM faults")
    await clock.advance(5)
    assert (await me.final(sent["runId"]))["state"] == "final"
    assert (await send(me, "hi", idempotencyKey=sent["runId"]))["status"] == "ok"
