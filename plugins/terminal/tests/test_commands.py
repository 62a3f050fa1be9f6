"""`claw agent`, `claw chat` in a pipe, `claw sessions` and `claw approvals`."""

import asyncio
import base64
import os
import signal

import pytest

from openclaw_testkit import Answer, Failure, picture

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals and commands")


@pytest.fixture
async def client(claw, model):
    await claw.start(model.config, {"agents": {"list": [{"id": "main"}, {"id": "work"}]}})
    return await claw.connect()


async def test_agent_prints_the_reply_as_text(client, claw, model):
    model.add("**Grüße**\x1b[2J\u202e")

    result = await claw.run("agent", "-m", "-", stdin="\ufeffcafé\r\nand more\r\n")

    assert (result.code, result.stdout, result.stderr) == (0, "**Grüße**\\u001b[2J\\u202e\n", "")
    assert "café\nand more" in model.requests[0].last and "\ufeff" not in model.requests[0].last


async def test_agent_passes_on_its_options_and_files(client, claw, model, tmp_path):
    (tmp_path / "a.png").write_bytes(base64.b64decode(picture()))
    (tmp_path / "b.csv").write_bytes(b"x,y")
    model.add("seen \x9b\u202e")
    options = ["--agent", "work", "--session", "notes", "--model", "scripted/other", "--json"]
    options += ["--file", str(tmp_path / "a.png"), "--file", str(tmp_path / "b.csv")]

    result = await claw.run("agent", "-m", "look", "--thinking", "off", *options)

    assert result.stdout.isascii() and result.json()["sessionKey"] == "agent:work:notes"
    assert result.json()["result"]["payloads"][0]["text"] == "seen \x9b\u202e"
    assert model.requests[0].model == "other"
    assert [file.read_bytes() for file in claw.paths.state.rglob("*b.csv")] == [b"x,y"]
    history = await client.call("chat.history", sessionKey="agent:work:notes")
    assert history["messages"][0]["content"][1]["mimeType"] == "image/png"


@pytest.mark.parametrize(
    ("arguments", "step", "reason"),
    [
        ([], Failure(400, "the model says no"), "the model says no"),
        (["--timeout", "0.2"], Answer(hold=asyncio.Event()), "time"),
        (["--agent", "nobody"], "", "nobody"),
        (["--model", "nowhere/x"], "", "nowhere"),
        (["-m", " "], "", "empty"),
    ],
)
async def test_agent_fails_with_the_reason(client, claw, model, arguments, step, reason):
    model.add(step)

    result = await claw.run("agent", "-m", "hi", *arguments)

    assert (result.code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ") and reason in result.stderr


async def test_files_past_the_limit_are_refused(claw, tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(26 << 20)

    result = await claw.run("agent", "-m", "hi", "--file", str(tmp_path / "big"))

    assert result.code == 1 and "25 MiB" in result.stderr


@pytest.mark.parametrize("command", ["chat", "agent -m hi", "sessions", "approvals"])
async def test_with_no_gateway_it_says_how_to_start_one(claw, command):
    result = await claw.run(*command.split())

    assert result.code == 1 and "claw up" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.heavy("kill")
async def test_agent_rides_out_a_restart_and_its_message_runs_once(claw, model):
    claw.configure(model.config)
    daemon = await claw.up()
    model.add(Answer("Half", hold=asyncio.Event()), "Whole.")
    process = await claw.spawn("agent", "-m", "only once")
    await model.wait_for(1)

    await daemon.kill()
    await claw.up()
    stdout, stderr = await process.communicate()

    assert (process.returncode, stdout.strip()) == (0, b"Whole.") and b"was lost" in stderr
    assert len(model.requests) == 2 and model.requests[1].raw.count(b"only once") == 1


@posix
@pytest.mark.parametrize("command", ["agent -m hi", "chat"])
async def test_ctrl_c_stops_the_run(client, claw, model, command):
    model.add(Answer(hold=asyncio.Event()))
    process = await claw.spawn(*command.split())
    process.stdin.write(b"hi\n")
    await model.wait_for(1)

    process.send_signal(signal.SIGINT)

    assert (await process.wait(), await process.stderr.read()) == (130, b"")
    await client.next_event("chat", lambda event: event["state"] == "aborted")


@posix
async def test_ctrl_c_leaves_a_chat_that_waits_for_stdin(client, claw):
    process = await claw.spawn("chat")
    process.stdin.write(b"hi\n")
    await process.stdout.readline()

    process.send_signal(signal.SIGINT)

    assert (await process.wait(), await process.stderr.read()) == (130, b"")


async def test_a_piped_chat_goes_line_by_line(client, claw, model):
    model.add("**one**", Failure(400, "not that"), "three")

    result = await claw.run("chat", stdin="\ufeffa\r\n\r\nb\r\nc\r\n/exit\r\nd\r\n")

    assert (result.code, result.stdout.split()) == (1, ["**one**", "three"])
    assert "not that" in result.stderr and len(model.requests) == 3


@posix
async def test_agent_names_the_command_that_answers_its_approval(client, claw, model):
    call = Answer(calls=[("exec", {"command": "touch made #\r\u200bls"})])
    model.add(call, "Made.")
    process = await claw.spawn("agent", "-m", "make it")
    notice = (await process.stderr.readuntil(b"[--always]")).decode()
    [waiting] = (await claw.run("approvals", "--json")).json()
    quoted = "│ touch made #\\u000d\\u200bls"
    assert f"claw approvals allow {waiting['id']}" in notice and quoted in notice
    assert quoted in (await claw.run("approvals")).stdout

    assert (await claw.run("approvals", "allow", waiting["id"], "--always")).code == 0
    assert (await process.communicate())[0] == b"Made.\n" and (claw.workspace / "made").exists()

    [grant] = (await claw.run("approvals", "--json", "grants")).json()
    assert quoted in (await claw.run("approvals", "grants")).stdout
    assert (await claw.run("approvals", "revoke", grant["id"])).code == 0
    model.add(call, "Refused.")
    run = await client.send("again")
    again = await client.next_event("exec.approval.requested", lambda a: a["id"] != waiting["id"])
    assert (await claw.run("approvals", "deny", again["id"])).code == 0
    await client.final(run)
    assert "denied" in model.requests[-1].last
    late = await claw.run("approvals", "allow", again["id"])
    assert late.code == 1 and "may have been answered" in late.stderr


async def test_sessions_are_listed_read_reset_and_deleted(client, claw, model):
    model.add(Answer("Looking.", [("read", {"path": "gone"})]), "Not\x1b[2J there.")
    await client.ask("find\x1b[2J it", sessionKey="notes")

    listed = (await claw.run("sessions")).stdout
    read = (await claw.run("sessions", "history", "notes")).stdout
    assert "agent:main:notes" in listed and "find" in listed and "\x1b" not in listed + read
    assert all(part in read for part in ("• read gone", "read failed", "Not\\u001b[2J there."))

    assert (await claw.run("sessions", "reset", "notes")).stdout == "Reset agent:main:notes.\n"
    assert (await claw.run("sessions", "history", "notes", "--json")).json()["messages"] == []
    assert (await claw.run("sessions", "delete", "notes")).code == 0
    assert (await claw.run("sessions", "--json")).json()["sessions"] == []


@pytest.mark.parametrize("verb", ["history", "reset", "delete"])
async def test_a_mistyped_session_is_an_error_and_is_not_created(client, claw, verb):
    result = await claw.run("sessions", verb, "ntoes")

    assert result.code == 1 and "agent:main:ntoes" in result.stderr
    assert (await client.call("sessions.list"))["sessions"] == []
