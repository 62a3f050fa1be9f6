import asyncio
import base64
import json

import pytest

from openclaw import Block, Reply, RpcError, tool
from openclaw_testkit import Answer, Failure, plugin


def streams(client, run_id):
    frames = (each["payload"] for each in client.events if each["event"] == "agent")
    return [(f["stream"], f["data"].get("phase")) for f in frames if f["runId"] == run_id]


async def test_a_tool_runs_between_two_model_calls(start, model, claw):
    client = await start()
    model.add(Answer("Saving.", [("write", {"path": "a.txt", "content": "tea"})]), "Saved.")

    assert await client.ask("note it", idempotencyKey="r") == "Saving.\n\nSaved."

    assert (claw.workspace / "a.txt").read_text() == "tea"
    seen = streams(client, "r")
    assert seen[0] == ("lifecycle", "start")
    assert seen[-1] == ("lifecycle", "end")
    assert [each for each in seen if each[0] == "tool"] == [("tool", "start"), ("tool", "result")]


async def test_every_hook_around_a_turn_fires_in_order(start, model, claw):
    client = await start()
    claw.hooks.calls.clear()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})]), "Done.")

    await client.ask("hi")
    await claw.hooks.wait_for("message_sent")

    assert claw.hooks.names == [
        "message_received",
        "before_message_read",
        "session_start",
        "before_model_resolve",
        "before_prompt_build",
        "before_agent_reply",
        "before_model_call",
        "model_call_started",
        "model_call_ended",
        "before_tool_call",
        "after_tool_call",
        "before_model_call",
        "model_call_started",
        "model_call_ended",
        "agent_end",
        "message_sending",
        "message_sent",
    ]
    end = claw.hooks.of("agent_end")[0]
    assert [each.role for each in end["messages"]] == [
        "user",
        "assistant",
        "toolResult",
        "assistant",
    ]
    assert end["outcome"].usage.total > 0


async def test_hooks_choose_the_model_and_shape_the_prompt(start, model):
    client = await start(
        shaper=plugin(
            before_model_resolve=lambda: "scripted/other",
            before_prompt_build=lambda prompt: prompt.replace(
                system="Be terse.", context="It rains."
            ),
        )
    )

    await client.ask("hi")
    await client.ask("again")

    first, second = model.requests
    assert (first.model, first.system) == ("other", "Be terse.")
    assert first.last.startswith("It rains.\n")
    assert second.messages[0] == first.messages[0]
    history = await client.call("chat.history", sessionKey="main")
    assert history["messages"][0]["content"][0]["text"] == "hi"


@pytest.mark.parametrize("reply", ["pong", ""])
async def test_a_hook_answers_or_silences_with_no_model_call(start, model, reply):
    client = await start(echo=plugin(before_agent_reply=lambda: Reply(reply)))

    assert await client.ask("ping") == reply
    assert model.requests == []


async def test_a_hook_can_answer_where_no_model_is_set(claw):
    answer = plugin(before_agent_reply=lambda run: Reply("pong") if run.text == "ping" else None)
    await claw.start(plugins={"answer": answer})
    client = await claw.connect()

    assert await client.ask("ping") == "pong"
    with pytest.raises(RpcError, match="claw setup"):
        await client.ask("hi")


async def test_a_cancelled_reply_leaves_neither_as_stream_nor_as_final(start, model):
    def censor(message):
        return Block() if "secret" in message.text else message.replace(text=message.text.upper())

    client = await start(censor=plugin(message_sending=censor))
    model.add("the secret is tea", "hello there")

    assert await client.ask("one") == ""
    assert await client.ask("two") == "HELLO THERE"
    assert "secret" not in json.dumps(client.events)
    assert "hello" not in json.dumps(client.events)


async def test_the_prefix_stays_byte_identical_across_turns_edits_and_restarts(
    start, model, claw, clock
):
    client = await start({"session": {"reset": {"mode": "off"}}}, clock=clock)
    await client.ask("one")
    (claw.workspace / "SOUL.md").write_text("Changed.")
    await clock.advance(60)
    await client.ask("two")
    await start.host.stop()
    await (await start()).ask("three")

    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later.body["tools"] == earlier.body["tools"]
        assert later.body["messages"][: len(earlier.body["messages"])] == earlier.body["messages"]
    assert model.requests[0].last[:24] != model.requests[1].last[:24]


async def test_the_first_request_of_a_default_install_is_small(claw, model):
    await claw.start(model.config)

    await (await claw.connect()).ask("hi")

    assert {"read", "write", "edit", "exec", "sessions_spawn"} <= set(model.requests[0].tools)
    assert len(model.requests[0].raw) <= 14_000


async def test_a_failed_run_ends_with_the_true_reason_and_the_next_works(start, model):
    client = await start()
    model.add(Failure(400, "the moon is full"))

    with pytest.raises(RpcError, match="the moon is full"):
        await client.ask("one", idempotencyKey="r")

    assert streams(client, "r")[-1] == ("lifecycle", "error")
    assert await client.ask("two") == "ok"


async def test_a_deadline_ends_a_quiet_stream_and_the_queue_goes_on(start, model, clock, text_of):
    client = await start({"agents": {"defaults": {"timeoutSeconds": 77}}}, clock=clock)
    model.add(Answer("So", hold=asyncio.Event()))
    stuck = await client.send("one")
    await model.wait_for(1)
    behind = await client.send("two")

    await clock.expire(77)

    assert "timed out after 77 s" in (await client.final(stuck))["errorMessage"]
    assert text_of(await client.final(behind)) == "ok"


async def test_a_run_may_take_two_days_by_default(start, model, clock):
    began = asyncio.Event()

    @tool(timeout=None)  # A silent model would meet a limit of its own first.
    async def linger() -> None:
        """Never end."""
        began.set()
        await asyncio.Event().wait()

    client = await start(clock=clock, slow=plugin(register_tools=lambda: [linger]))
    model.add(Answer(calls=[("linger", {})]))
    run = await client.send("go")
    await began.wait()

    await clock.expire(48 * 3600)

    assert "timed out after 172800 s" in (await client.final(run))["errorMessage"]


async def test_an_abort_keeps_the_partial_reply(start, model):
    client = await start()
    model.add(Answer("Once upon", hold=asyncio.Event()))
    run = await client.send("a story")
    await client.next_event("chat", lambda chat: "Once upon" in json.dumps(chat))

    await client.call("chat.abort", sessionKey="main")

    assert (await client.final(run))["state"] == "aborted"
    await client.ask("go on")
    assert model.requests[1].messages[1].text == "Once upon"


async def test_an_abort_in_a_tool_pairs_every_call_with_a_result(start, model, latch, claw):
    client = await start()
    model.add(Answer(calls=[("wait", {}), ("write", {"path": "late", "content": "x"})]))
    await client.send("go")
    await latch.entered.wait()

    await client.call("chat.abort", sessionKey="main")
    await client.ask("and?")

    results = [each for each in model.requests[1].messages if each.role == "tool"]
    assert ["outcome is unknown" in each.text for each in results] == [True, True]
    assert not (claw.workspace / "late").exists()


async def test_a_stream_that_breaks_in_arguments_runs_and_replays_nothing(
    start, model, claw, clock
):
    client = await start(clock=clock)
    broken = Answer(calls=[("write", {"path": "fragment", "content": "x"})], break_off=True)
    model.respond = lambda request: broken
    run = await client.send("go")
    ending = asyncio.create_task(client.final(run))
    while not ending.done():
        await clock.advance(0.5)
        await client.call("health")
    assert ending.result()["state"] == "error"
    model.respond = lambda request: "fine"

    assert await client.ask("again") == "fine"

    assert not (claw.workspace / "fragment").exists()
    assert [each.role for each in model.requests[-1].messages] == ["user", "user"]


async def test_one_failing_call_repeated_without_end_stops_the_run(start, model):
    client = await start()
    model.respond = lambda request: Answer(calls=[("read", {"path": "missing"})])

    with pytest.raises(RpcError, match="the same read call failed 5 times"):
        await client.ask("go")

    assert len(model.requests) == 5


async def test_any_endless_run_stops_after_its_rounds(start, model):
    client = await start({"agents": {"defaults": {"maxToolRounds": 7}}})
    model.respond = lambda request: Answer(calls=[("read", {"path": "SOUL.md"})])

    with pytest.raises(RpcError, match="stopped after 7 rounds"):
        await client.ask("go")

    assert len(model.requests) == 7


async def test_fallbacks_serve_the_agents_model_but_not_one_chosen_by_hand(start, model):
    choice = {"primary": "scripted/test", "fallbacks": ["scripted/other"]}
    client = await start({"agents": {"defaults": {"model": choice}}})
    model.respond = lambda r: Failure(402, "no credit") if r.model == "test" else "from other"

    assert await client.ask("one") == "from other"
    await client.ask("/model scripted/test")
    with pytest.raises(RpcError, match="no credit"):
        await client.ask("two")


def attached(name, data, mime="text/plain"):
    return [{"fileName": name, "mimeType": mime, "content": base64.b64encode(data).decode()}]


async def test_a_file_is_saved_where_the_model_is_told(start, model, claw):
    client = await start()

    await client.ask("see", attachments=attached("my notes.txt", b"tea"))

    path = model.requests[0].last.split("saved at ")[1].rstrip("]")
    assert (claw.workspace / path).read_bytes() == b"tea"


@pytest.mark.parametrize("name", ["../x", "~/x", "/etc/x", "..\\x", ".."])
async def test_an_attachment_that_names_a_path_is_refused(start, model, name):
    client = await start()

    with pytest.raises(RpcError, match="plain file name"):
        await client.ask("see", attachments=attached(name, b"x"))


async def test_an_attachment_does_not_follow_a_link_out_of_the_workspace(start, claw, tmp_path):
    client = await start()
    (outside := tmp_path / "outside").mkdir()
    (claw.workspace / "attachments").symlink_to(outside)

    with pytest.raises(RpcError, match="leads out of the workspace"):
        await client.ask("see", attachments=attached("a.txt", b"x"))

    assert list(outside.iterdir()) == []


async def test_a_reply_that_cannot_be_stored_fails_alone(start, claw):
    def reply(run):
        return Reply("half a pair: \ud83d") if run.text == "one" else None

    client = await start(odd=plugin(before_agent_reply=reply))

    runs = [await client.send("one"), await client.send("two")]

    assert [(await client.final(each))["state"] for each in runs] == ["error", "final"]
