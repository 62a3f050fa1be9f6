"""`claw chat` as a person uses it."""

import asyncio

import pytest

from openclaw_testkit import Answer, Failure

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


@pytest.fixture
async def host(claw, model):
    return await claw.start(model.config)


@pytest.mark.no_fork
async def test_a_reply_streams_as_markdown(host, chat, model):
    hold = asyncio.Event()
    model.add(Answer("# Tea\n\nUse **hot** water.\n\n- boil\n- pour", hold=hold))
    terminal = await chat()

    terminal.type("how, café?\r")
    await terminal.until(lambda shown: "• pour" in shown and "Working" in shown)
    hold.set()
    await terminal.settles_on("• pour")

    assert terminal.text.endswith("> how, café?\n\nTea\n\nUse hot water.\n\n • boil\n • pour\n\n>")
    terminal.type(CTRL_D)
    assert await terminal.process.wait() == 0


async def test_it_opens_on_the_latest_messages_which_can_be_recalled(host, claw, chat, model):
    client = await claw.connect()
    for number in range(5):
        model.add(f"answer {number}")
        await client.ask(f"question {number}", sessionKey="notes")

    terminal = await chat("--session", "notes")
    await terminal.settles_on("> question 4\n\nanswer 4")
    terminal.type(UP + UP + " again\r")

    assert "question 3 again" in (await model.wait_for(6)).last
    assert "agent:main:notes" in terminal.text and "question 1" not in terminal.text


async def test_slash_commands_are_completed(host, chat):
    terminal = await chat()

    terminal.type("/sta")
    await terminal.shows("Show this session's model")
    terminal.type("\t")
    await terminal.shows("> /status")
    terminal.type("\r")
    await terminal.settles_on("scripted/test")
    terminal.type("/exit\r")

    assert await terminal.process.wait() == 0


@pytest.mark.parametrize("verbose", ["off", "on"])
async def test_tools_and_reasoning_show_and_nothing_shows_twice(host, claw, chat, model, verbose):
    client = await claw.connect()
    await client.call("sessions.patch", key="main", reasoningLevel="on", verboseLevel=verbose)
    call = ("read", {"path": "gone.txt"})
    model.add(Answer("Let me look.", [call], thinking="The file first."))
    model.add(Answer("The file is not there.", thinking="Own up."))
    terminal = await chat()

    terminal.type("read it\r")
    await terminal.settles_on("The file is not there.")

    parts = ["The file first.", "Let me look.", "• read gone.txt", "read failed", "Own up."]
    assert [terminal.text.count(part) for part in [*parts, "is not there"]] == [1] * 6
    assert sorted(parts, key=terminal.text.index) == parts
    assert ("[read " in terminal.text) == (verbose == "on")


async def test_compaction_is_announced(claw, chat, model):
    compaction = {"keepRecentTokens": 1, "memoryFlush": {"enabled": False}}
    await claw.start(model.config, {"agents": {"defaults": {"compaction": compaction}}})
    client = await claw.connect()
    for _ in range(3):
        await client.ask("word " * 300)
    terminal = await chat()

    terminal.type("/compact\r")

    await terminal.settles_on("Summarising older messages")


async def test_an_error_is_shown_and_the_chat_goes_on(host, chat, model):
    model.add(Failure(400, "no such \x1b[2Jthing"), "fine now")
    terminal = await chat()

    terminal.type("one\r")
    await terminal.settles_on("Error:")
    terminal.type("two\r")
    await terminal.settles_on("fine now")

    assert terminal.text.count("no such") == 1 and b"\x1b[2J" not in terminal.raw


async def test_typing_steers_and_the_shared_reply_shows_once(host, claw, chat, model):
    hold = asyncio.Event()
    model.add(Answer("Looking.", [("read", {"path": "SOUL.md"})], hold=hold), "Done in French.")
    model.add("Looking.\n\nDone in French.")
    client, terminal = await claw.connect(), await chat()

    terminal.type("summarise\r")
    await terminal.shows("Looking.")
    terminal.type("in French\r/status\r")
    await terminal.shows("scripted/test")
    hold.set()
    await client.next_event("chat", lambda event: event.get("mergedInto"))
    await terminal.settles_on("Done in French.")

    assert "in French" in model.requests[1].last
    assert terminal.text.count("Looking.") == terminal.text.count("Done in French.") == 1
    terminal.type("say it again\r")
    await terminal.until(lambda shown: shown.count("Done in French.") == 2)


async def test_ctrl_c_stops_the_run_and_keeps_the_line(host, chat, model):
    model.add(Answer("Once upon", hold=asyncio.Event()))
    terminal = await chat()

    terminal.type("a story\r")
    await terminal.shows("Once upon")
    terminal.type("shorter" + CTRL_C)

    await terminal.until(lambda shown: shown.endswith("Once upon\n\nStopped.\n\n> shorter"))


async def test_only_this_sessions_replies_arrive_unasked(host, claw, chat, model):
    model.add("for another session", "The job has finished.")
    client, terminal = await claw.connect(), await chat()

    await client.ask("hello", sessionKey="other")
    await client.ask("report")

    await terminal.settles_on("The job has finished.")
    assert "another session" not in terminal.text


async def test_opening_in_mid_run_shows_each_part_once(host, claw, chat, model):
    hold = asyncio.Event()
    model.add(Answer("First part.", [("read", {"path": "SOUL.md"})]), Answer("Second.", hold=hold))
    await (await claw.connect()).send("go")
    await model.wait_for(2)

    terminal = await chat()
    await terminal.shows("Working")
    hold.set()
    await terminal.settles_on("Second.")

    assert terminal.text.count("First part.") == terminal.text.count("Second.") == 1


@pytest.mark.parametrize("is_own", [True, False])
@pytest.mark.heavy("kill")
async def test_a_reply_survives_a_restart(claw, chat, model, is_own):
    claw.configure(model.config)
    daemon = await claw.up()
    model.add(Answer("Looking.", [("read", {"path": "SOUL.md"})]))
    model.add(Answer("Half of", hold=asyncio.Event()), "The whole reply.")
    terminal = await chat()
    if is_own:
        terminal.type("go\r")
    else:
        await (await claw.connect()).send("go")
    await terminal.shows("Half of")

    await daemon.kill()
    await terminal.shows("Reconnecting")
    await claw.up()
    await terminal.settles_on("The whole reply.")

    assert terminal.text.count("Looking.") == terminal.text.count("The whole reply.") == 1
    assert len(model.requests) == 3


async def test_what_is_typed_while_the_gateway_is_away_is_sent_later(claw, chat, model):
    claw.configure(model.config)
    daemon, terminal = await claw.up(), await chat()
    await daemon.stop()
    await terminal.shows("Reconnecting")

    terminal.type("one\r")
    await terminal.shows("> one")
    model.add("Here again.")
    await claw.up()

    await terminal.settles_on("Here again.")


async def test_a_message_typed_just_before_leaving_is_not_lost(host, chat, model):
    terminal = await chat()

    terminal.type("last words\r" + CTRL_D)

    assert await terminal.process.wait() == 0
    assert "last words" in (await model.wait_for(1)).last


async def test_a_long_reply_is_written_once(host, chat, model):
    lines = [f"line_{number} = {number}" for number in range(1500)]
    reply = "```\n" + "\n".join(lines) + "\n```\nThe end."
    model.add(reply)
    terminal = await chat()

    terminal.type("go\r")
    await terminal.settles_on("The end.")

    assert "\n".join(lines) in terminal.text
    assert len(terminal.raw) < 3 * len(reply)


async def test_a_reply_cannot_steer_the_terminal(host, chat, model):
    model.add("a\x1b]0;title\x07b\rc\u202ed [red]e[/red]")
    terminal = await chat()

    terminal.type("go\r")

    await terminal.settles_on(r"a\u001b]0;title\u0007b\u000dc\u202ed [red]e[/red]")
