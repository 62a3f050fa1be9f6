"""The approval prompt in `claw chat`."""

import asyncio

import pytest

from openclaw_testkit import Answer

TOUCH = Answer(calls=[("exec", {"command": "touch made"})])


@pytest.fixture
async def client(claw, model):
    await claw.start(model.config)
    return await claw.connect()


async def answer(terminal, word, outcome):
    """As a person does: again, if told that it came too soon to be an answer."""
    while outcome not in terminal.text:
        refusals = terminal.text.count("typed ahead")
        terminal.type(f"{word}\r")
        await terminal.until(
            lambda shown, before=refusals: outcome in shown or shown.count("typed ahead") > before
        )


@pytest.mark.parametrize(
    ("word", "outcome", "runs", "grants"),
    [
        ("o", "Allowed once.", True, 0),
        ("always", "Allowed always.", True, 1),
        ("d", "Denied.", False, 0),
    ],
)
async def test_each_answer(client, claw, chat, model, word, outcome, runs, grants):
    model.add(TOUCH, "All done.")
    terminal = await chat()

    terminal.type("make it\r")
    await terminal.shows("│ touch made")
    await terminal.shows("[o]nce, [a]lways, [d]eny")
    await answer(terminal, word, outcome)
    await terminal.settles_on("All done.")

    assert (claw.workspace / "made").exists() == runs
    assert len(await client.call("exec.approval.grants")) == grants


async def test_only_what_may_be_answered_is_offered(claw, chat, model):
    await claw.start(model.config, {"tools": {"exec": {"ask": "always"}}})
    model.add(TOUCH)
    terminal = await chat()

    terminal.type("make it\r")
    await terminal.shows("Allow this? [o]nce, [d]eny")
    await answer(terminal, "a", "asked about every time")

    assert not (claw.workspace / "made").exists()
    await answer(terminal, "d", "Denied.")  # A gateway's stop would wait for the run.


async def test_a_line_begun_before_the_question_does_not_answer_it(client, chat, model):
    hold = asyncio.Event()
    model.add(Answer("Wait.", TOUCH.calls, hold=hold))
    terminal = await chat()
    terminal.type("make it\ry")
    await terminal.until(lambda shown: "Wait." in shown and shown.endswith("> y"))

    hold.set()
    await terminal.shows("Allow this?")
    terminal.type("es\r")

    await terminal.shows("'yes' was typed ahead")
    assert len(await client.call("exec.approval.list")) == 1
    await client.call("chat.abort", sessionKey="main")


async def test_one_that_was_waiting_is_asked_and_goes_when_answered_elsewhere(client, chat, model):
    model.add(TOUCH, TOUCH, "Left alone.")
    await client.send("elsewhere", sessionKey="other")
    other = await client.next_event("exec.approval.requested")
    await client.send("make it")
    approval = await client.next_event("exec.approval.requested")

    terminal = await chat(typed_ahead="y\n")
    await terminal.shows("'y' was typed ahead")
    await terminal.shows("Allow this?")
    await client.call("exec.approval.resolve", id=approval["id"], decision="deny")
    await terminal.settles_on("Left alone.")

    assert "Denied." in terminal.text and "Allow this?" not in terminal.text
    assert approval["id"] in terminal.text and other["id"] not in terminal.text
    await client.call("chat.abort", sessionKey="other")


async def test_a_sub_agent_asks_here_and_its_report_is_shown(client, claw, chat, model):
    def respond(request):
        if "has finished" in request.last:
            return "The helper is back."
        if request.messages[-1].role == "tool":
            return "ok"
        spawn = Answer(calls=[("sessions_spawn", {"task": "an errand"})])
        return TOUCH if "an errand" in request.last else spawn

    model.respond = respond
    terminal = await chat()

    terminal.type("delegate\r")
    await terminal.shows("A sub-agent asks")
    await answer(terminal, "once", "Allowed once.")
    await terminal.settles_on("The helper is back.")

    assert (claw.workspace / "made").exists()


async def test_the_whole_command_is_shown_as_text(client, chat, model):
    command = "rm -r x #\r\x1b[2Kls \u202e[b]\n" + "\n" * 40 + "echo " + "y" * 200
    model.add(Answer(calls=[("exec", {"command": command})]))
    terminal = await chat()

    terminal.type("go\r")
    await terminal.shows("Allow all 42 lines?")

    assert r"│ rm -r x #\u000d\u001b[2Kls \u202e[b]" in terminal.text
    assert "echo " + "y" * 200 in terminal.text.replace("\n┆ ", "")
    terminal.type("\x03")
    await terminal.settles_on("Stopped.")
    assert "no longer stands" in terminal.text
