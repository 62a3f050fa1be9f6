import asyncio
import json

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer

COUNTING_TOOL = """
import asyncio
from openclaw import ToolContext, hookimpl, tool

@tool
async def launch(context: ToolContext) -> str:
    "Launch."
    with (context.run.workspace / "launches").open("a") as file:
        file.write("x")
    context.host.events.publish(LAUNCHED, {})
    await asyncio.Event().wait()

from openclaw import Topic
LAUNCHED = Topic("launched", dict)

@hookimpl
def register_tools():
    return [launch]

@hookimpl
def register_events():
    return [LAUNCHED]
"""


async def finished(client, run_id):
    return (await client.call("agent.wait", runId=run_id, timeoutMs=60_000))["status"]


async def spoken(client):
    history = await client.call("chat.history", sessionKey="main")
    return [(each["role"], each["content"][0].get("text")) for each in history["messages"]]


@pytest.mark.heavy("kill")
async def test_after_a_kill_the_running_and_waiting_messages_are_answered_once_in_order(
    claw, model
):
    claw.configure(model.config, {"messages": {"queue": {"mode": "followup"}}})
    daemon = await claw.up()
    client = await claw.connect()
    model.add(Answer("never", hold=asyncio.Event()))
    model.respond = lambda request: f"re {request.last.split()[-1]}"
    runs = [await client.send(text) for text in "abc"]
    await model.wait_for(1)

    await daemon.kill()
    await claw.up()

    client = await claw.connect()
    assert [await finished(client, each) for each in runs] == ["ok"] * 3
    assert [text for _, text in await spoken(client)] == ["a", "re a", "b", "re b", "c", "re c"]
    again = await client.call("chat.send", sessionKey="main", message="a", idempotencyKey=runs[0])
    assert (again["runId"], again["status"]) == (runs[0], "ok")
    assert len(model.requests) == 4


@pytest.mark.heavy("kill")
async def test_a_tool_cut_off_by_a_kill_is_not_run_again(claw, model):
    claw.configure(model.config)
    claw.add_plugin("launcher", COUNTING_TOOL)
    daemon = await claw.up()
    client = await claw.connect()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"}), ("launch", {})]))
    run = await client.send("go")
    await client.next_event("launched")

    await daemon.kill()
    await claw.up()

    assert await finished(await claw.connect(), run) == "ok"
    read, launch = (each.text for each in model.requests[1].messages if each.role == "tool")
    assert "Character" in read
    assert "outcome is unknown" in launch
    assert (claw.workspace / "launches").read_text() == "x"


async def test_a_steered_message_is_not_heard_twice_after_a_restart(start, model, latch, said):
    client = await start()
    model.add(
        Answer(calls=[("wait", {})]),
        Answer(calls=[("read", {"path": "SOUL.md"})]),
        Answer(hold=asyncio.Event()),
    )
    runs = [await client.send("first")]
    await latch.entered.wait()
    runs.append(await client.send("second"))
    latch.release.set()
    await model.wait_for(3)

    await start.host.stop()
    client = await start()

    assert [await finished(client, each) for each in runs] == ["ok", "ok"]
    assert len(model.requests) == 4
    assert said(model.requests[3]) == ["first", "second"]


async def test_a_stop_lets_a_running_turn_finish(start, model, claw):
    client = await start({"agents": {"defaults": {"shutdownGraceSeconds": 8}}})
    model.add(Answer("done", hold=(hold := asyncio.Event())))
    run = await client.send("go")
    await model.wait_for(1)

    stopping = asyncio.create_task(start.host.stop())
    await claw.hooks.wait_for("gateway_stop")
    hold.set()

    assert (await client.final(run))["state"] == "final"
    await stopping


@pytest.mark.parametrize("damage", ["torn last line", "call lost", "result lost"])
async def test_a_damaged_transcript_still_makes_a_well_formed_request(
    start, model, claw, said, damage
):
    client = await start()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})]), "Read.")
    await client.ask("one")
    await start.host.stop()
    (file,) = claw.paths.state.glob("agents/main/sessions/*.jsonl")
    lines = file.read_bytes().splitlines(keepends=True)
    index = {"torn last line": -1, "call lost": -3, "result lost": -2}[damage]
    lines[index] = lines[index][:40] + (b"" if index == -1 else b"\n")
    file.write_bytes(before := b"".join(lines))

    client = await start()
    assert await client.ask("two") == "ok"

    assert said(model.requests[-1]) == ["one", "two"]
    assert (await spoken(client))[-2:] == [("user", "two"), ("assistant", "ok")]
    assert file.read_bytes().startswith(before)


async def test_a_transcript_of_a_newer_release_is_refused_and_left_alone(start, claw):
    await (await start()).ask("one")
    await start.host.stop()
    (file,) = claw.paths.state.glob("agents/main/sessions/*.jsonl")
    assert json.loads(file.read_text().splitlines()[0])["version"] == 1
    file.write_text(newer := file.read_text().replace('"version":1', '"version":2'))

    with pytest.raises(RpcError, match="newer release"):
        await (await start()).ask("two")

    assert file.read_text() == newer


async def test_messages_of_an_agent_that_left_the_config_end_in_an_error(start, model):
    client = await start({"agents": {"list": [{"id": "main"}, {"id": "work"}]}})
    model.add(Answer(hold=asyncio.Event()))
    run = await client.send("go", sessionKey="agent:work:main")
    await model.wait_for(1)
    await start.host.stop()

    client = await start({"agents": {"list": [{"id": "main"}]}})

    assert await finished(client, run) == "error"
