import asyncio
import json
import os
import re
import signal
import sys

import pytest

from openclaw_testkit import eventually


def program(source):
    return {"command": sys.executable, "args": ["-Sc", source]}


MUTE = program("import sys; sys.stdin.read()")
posix = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


async def test_bad_servers_delay_no_start_and_break_no_other(agent, sample, clock):
    await agent.start(good=sample.stdio)
    await agent.say()
    await agent.host.stop()

    # The clock stands still, so a start that waited for a server would never end.
    await agent.start(mute=MUTE, missing={"command": "no-such-program"})
    calling = asyncio.create_task(agent.call("good__add", a=1, b=2))
    await clock.expire(10)
    assert await calling == "3"


async def test_a_server_that_keeps_failing_is_tried_ever_less_often(agent, clock, tmp_path, caplog):
    mark = tmp_path / "mark"
    source = f"import os, sys; open({str(mark)!r}, 'a').write('x'); sys.exit(os.environ['KEY'])"
    await agent.start(s=program(source) | {"env": {"KEY": "a-leaked-secret"}})
    for seconds in (1, 2, 4, 8, 16):
        await clock.expire(seconds)
    await eventually(lambda: mark.read_text() == "x" * 6)
    assert "s is down" in caplog.text and "a-leaked-secret" not in caplog.text


async def test_a_server_that_is_down_at_the_start_works_once_it_is_back(agent, sample):
    await agent.start(s=await sample.start("http"))
    before = await agent.say()
    await agent.host.stop()
    await sample.stop()
    await agent.start()

    assert (await agent.say(key="agent:main:fresh")).body["tools"] == before.body["tools"]
    assert "s is down" in await agent.call("s__add", a=1, b=2)
    await sample.start("http")
    assert await agent.call("s__add", a=1, b=2) == "3"


@pytest.mark.parametrize("kind", ["stdio", "http", "sessions"])
async def test_a_call_that_a_death_cut_off_is_never_repeated(agent, sample, tmp_path, kind, caplog):
    await agent.start(s=await sample.start(kind))

    assert "outcome is unknown" in await agent.call("s__die", path=str(tmp_path / "mark"))

    await sample.start(kind)
    assert await agent.call("s__add", a=1, b=2) == "3"
    assert (tmp_path / "mark").read_text() == "x"
    await agent.host.stop()
    assert not [each for each in caplog.records if each.levelname == "ERROR"]


async def test_an_expired_session_is_renewed_and_the_call_runs_once(agent, sample, tmp_path):
    await agent.start(s=await sample.start("sessions"))
    await agent.say()
    await sample.stop()
    await sample.start("sessions")

    assert await agent.call("s__note", path=str(tmp_path / "mark")) == "noted"
    assert (tmp_path / "mark").read_text() == "x"


async def test_only_the_call_that_was_turned_away_is_sent_again(agent, sample, clock, tmp_path):
    await agent.start(s=await sample.start("sessions") | {"requestTimeoutMs": 7000})
    calling = asyncio.create_task(agent.call("s__hang", path=str(tmp_path / "hung")))
    await eventually((tmp_path / "hung").exists)
    await clock.expire(7)
    await calling
    assert b"refused" in await sample.next_line()

    assert "half done" in await agent.call("s__fail", path=str(tmp_path / "mark"))
    assert (tmp_path / "mark").read_text() == "x"


async def test_a_call_that_hangs_times_out_alone(agent, sample, clock, tmp_path):
    await agent.start(s=sample.stdio | {"requestTimeoutMs": 7000})
    calling = asyncio.create_task(agent.call("s__hang", path=str(tmp_path / "mark")))
    await eventually((tmp_path / "mark").exists)
    await clock.expire(7)
    assert "timed out after 7 s" in await calling
    assert await agent.call("s__add", a=1, b=2) == "3"


@posix
@pytest.mark.heavy("kill")
async def test_the_program_is_restarted_follows_the_config_and_ends_with_us(
    agent, sample, claw, clock, caplog
):
    async def pid():
        return json.loads(await agent.call("s__about"))["pid"]

    await agent.start(s=sample.unforked)
    os.kill(first := await pid(), signal.SIGKILL)
    await clock.expire(1)
    second = await pid()
    claw.configure({"mcp": {"servers": {"s": {"env": {"A": "b"}}}}})
    await agent.host.refresh_config()
    third = await pid()

    assert len({first, second, third}) == 3 and is_gone(second)
    await agent.host.stop()
    assert is_gone(third)
    assert caplog.text.count("the MCP server s was lost") == 1  # Our own closing is no loss.


async def test_the_command_and_the_doctor_say_what_is_wrong(claw, sample):
    servers = {
        "good": sample.stdio,
        "locked": {"url": (await sample.start("http"))["url"] + "?key=a-url-secret"},
        "missing": {"command": "no-such-program --flag"},
        "crashing": program("import sys; sys.exit('set \\x1b[1mNOTES_DIR')"),
        "mute": MUTE | {"connectionTimeoutMs": 200},
        "off": {"enabled": False},
    }
    claw.configure({"mcp": {"servers": servers}})

    listed = await claw.run("mcp", "list")

    assert (listed.code, listed.stderr) == (1, "")
    for pattern in (
        r"good \(stdio\) is up\n  good__add +Add two numbers",
        r"locked \(streamable-http\) is down: .*HTTP 401; check its headers",
        r"missing .* was not found; its arguments go in args",
        r"crashing .*NOTES_DIR",
        r"mute .*within 0.2 s",
        r"off .* is disabled",
    ):
        assert re.search(pattern, listed.stdout), listed.stdout
    assert "\x1b" not in listed.stdout and "a-url-secret" not in listed.stdout
    host = await claw.start()
    findings = await host.registry.checks["mcp"].run(host)
    assert [each.level for each in findings[1:]] == ["warning"] * 4
    assert "was not found" in findings[2].message


async def test_the_doctor_reports_a_misspelt_tool_that_would_never_ask(claw, sample):
    claw.configure({"mcp": {"servers": {"s": sample.stdio | {"ask": ["no-such-tool"]}}}})
    assert "'no-such-tool', which matches none of its tools" in (await claw.run("doctor")).stdout


async def test_a_crashed_servers_last_words_are_waited_for(claw):
    # Its child inherits only the errors, and so writes there after the server has gone.
    late = "import sys, time; time.sleep(0.3); sys.exit('set NOTES_DIR')"
    source = (
        f"import sys, subprocess as s; s.Popen([sys.executable, '-Sc', {late!r}], "
        "stdin=s.DEVNULL, stdout=s.DEVNULL, start_new_session=True)"
    )
    claw.configure({"mcp": {"servers": {"crashing": program(source)}}})
    assert "NOTES_DIR" in (await claw.run("mcp", "list")).stdout
