import asyncio
import os
import re
import signal
import sys

import pytest

from openclaw_testkit import Answer

RUN_AND_CRASH = """
import asyncio, os, signal
from openclaw import CONVERSATIONS, Caller, Host, Inbound

async def main():
    async with Host() as host:
        owner = Caller(user_id="owner", source_channel="cli", is_owner=True)
        await host.services[CONVERSATIONS].submit(Inbound(id="1", caller=owner, text="go"))
        await host.services[CONVERSATIONS].wait(owner, "1")
        while not (host.paths.state / "workspace/pid").exists():
            await asyncio.sleep(0.02)
        os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


def job_id(result):
    return re.search(r"sessionId (\w+)", result)[1]


def reports(model):
    """Return the reports of jobs in the conversation as the model last saw it."""
    messages = model.requests[-1].messages
    return [each.text for each in messages if each.role == "user" and "Background job" in each.text]


async def say_more(agent):
    agent.model.add("fine")
    await agent.client.ask("anything else?")


async def test_long_output_keeps_both_ends_and_can_be_paged(agent):
    await agent.start(security="full")
    result = await agent.call("exec", command="seq 500000")
    assert result.startswith("1\n2\n")
    assert "\n500000\n" in result
    assert "characters left out" in result
    assert len(result) < 17_000
    log = {"action": "log", "sessionId": job_id(result)}
    page = await agent.call("process", **log, offset=490_000, limit=2)
    assert page.startswith("490000\n490001\n[Lines 490000-490001 of 500000. Those before")
    assert (await agent.call("process", **log, limit=1)).startswith("500000\n")


async def test_a_cut_does_not_uncover_half_a_secret(agent):
    await agent.start(security="full")
    agent.host.secrets.add("hush-hush-hush-hush")
    command = "printf '%3990s'; printf hush-%s hush-hush-hush; printf '%30000s.'"
    assert "hush" not in await agent.call("exec", command=command)


async def test_a_timeout_ends_the_whole_group(agent, clock, sleeper):
    await agent.start(security="full", timeoutSec=7, clock=clock)
    run_id = await agent.begin("exec", command=f"echo begun; {sleeper.command}")
    await sleeper.started()
    await clock.expire(7)
    assert await agent.result(run_id) == "begun\n[The command timed out after 7 s and was killed.]"
    await sleeper.gone()


async def test_an_abort_ends_the_whole_group(agent, sleeper):
    await agent.start(security="full")
    await agent.begin("exec", command=sleeper.command)
    await sleeper.started()
    await agent.client.call("chat.abort", sessionKey="main")
    await sleeper.gone()


async def test_an_abort_ends_the_runs_background_jobs_unreported(agent, model, sleeper):
    await agent.start(security="full")
    start = Answer(calls=[("exec", {"command": sleeper.command, "background": True})])
    model.add(start, Answer("hm", hold=asyncio.Event()))
    await agent.client.send("go")
    await model.wait_for(2)
    await sleeper.started()
    await agent.client.call("chat.abort", sessionKey="main")
    await sleeper.gone()
    await say_more(agent)
    assert reports(model) == []


async def test_a_reset_ends_the_sessions_jobs(agent, sleeper):
    await agent.start(security="full")
    await agent.call("exec", command=sleeper.command, background=True)
    await sleeper.started()
    await agent.client.call("sessions.reset", key="main")
    await sleeper.gone()


async def test_what_a_command_leaves_behind_is_ended(agent, sleeper):
    await agent.start(security="full")
    command = sleeper.command.replace("wait", "until [ -e pid ]; do sleep 0.01; done")
    assert "what it left running was ended" in await agent.call("exec", command=command)
    await sleeper.gone()


async def test_a_job_is_its_sessions_alone(agent, model, sleeper):
    await agent.start(security="full")
    job = job_id(await agent.call("exec", command=sleeper.command, yieldMs=1))
    await sleeper.started()
    assert await agent.call("process", "other", action="list") == "This session has no jobs."
    assert "no job" in await agent.call("process", "other", action="kill", sessionId=job)
    assert sleeper.alive
    assert job in await agent.call("process", action="list")
    assert "was killed" in await agent.call("process", action="kill", sessionId=job)
    await sleeper.gone()
    await say_more(agent)
    assert reports(model) == []


async def test_a_result_that_was_polled_is_not_reported(agent, model):
    await agent.start(security="full")
    job = job_id(await agent.call("exec", command="tr a-z A-Z", background=True))
    write = {"action": "write", "sessionId": job, "data": "hello\n", "eof": True}
    poll = {"action": "poll", "sessionId": job, "timeout": 30_000}
    model.add(Answer(calls=[("process", write)]), Answer(calls=[("process", poll)]), "done")
    await agent.client.ask("feed it")
    assert model.requests[-1].last == f"HELLO\n[Job {job} exited with code 0.]"
    await say_more(agent)
    assert reports(model) == []


async def test_input_for_an_approved_command_is_asked_about(agent, claw):
    await agent.start()
    job = job_id(await agent.asks("allow-once", "exec", command="sh", background=True))
    result = await agent.asks("deny", "process", action="write", sessionId=job, data="touch b\n")
    assert "Sent" not in result


async def test_a_job_that_ends_while_the_session_is_busy_is_reported_once(agent, claw, model):
    await agent.start(security="full")
    agent.host.secrets.add("hush-hush-hush")
    os.mkfifo(gate := claw.workspace / "gate")
    await agent.call("exec", command="cat gate", background=True)
    busy = asyncio.Event()
    model.add(Answer("thinking", hold=busy), "Your job is done.")
    await agent.client.send("something else")
    await model.wait_for(3)
    await asyncio.to_thread(gate.write_text, "built with hush-hush-hush")
    busy.set()
    await model.wait_for(4)
    await say_more(agent)
    [report] = reports(model)
    assert "exited with code 0" in report
    assert "built with [redacted]" in report


async def test_a_job_cut_off_by_a_stop_is_reported_once(agent, model, sleeper):
    await agent.start(security="full")
    await agent.call("exec", command=sleeper.command, background=True)
    await sleeper.started()
    await agent.host.stop()
    await sleeper.gone()
    model.add("It was cut off.")
    await agent.start()
    assert "cut off when the gateway stopped" in (await model.wait_for(3)).last
    await say_more(agent)
    await agent.host.stop()
    await agent.start()
    await say_more(agent)
    assert len(reports(model)) == 1


@pytest.mark.heavy("kill")
async def test_a_crash_ends_a_job_and_it_is_reported(agent, claw, model, sleeper):
    claw.configure(model.config, {"tools": {"exec": {"security": "full"}}})
    model.add(Answer(calls=[("exec", {"command": sleeper.command, "background": True})]), "done")
    gateway = await asyncio.create_subprocess_exec(
        sys.executable, "-c", RUN_AND_CRASH, env=claw.env
    )
    assert await gateway.wait() == -signal.SIGKILL
    await sleeper.gone()
    model.add("It was cut off.")
    await agent.start()
    assert "cut off when the gateway stopped" in (await model.wait_for(3)).last


async def test_running_jobs_are_limited(agent, model):
    await agent.start(security="full")
    calls = [("exec", {"command": f"sleep 6{n}", "background": True}) for n in range(17)]
    model.add(Answer(calls=calls), "done")
    await agent.client.ask("go")
    *_, sixteenth, seventeenth = model.requests[-1].messages
    assert "Running in the background" in sixteenth.text
    assert "Too many jobs" in seventeenth.text


async def test_finished_jobs_are_forgotten(agent, clock):
    await agent.start(security="full", clock=clock)
    job = job_id(await agent.call("exec", command="seq 10000"))
    assert job in await agent.call("process", action="list")
    await clock.advance(1801)
    agent.client = await agent.claw.connect()
    assert "no jobs" in await agent.call("process", action="list")
