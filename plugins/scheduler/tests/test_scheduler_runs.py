"""Jobs through restarts, sleep, clock changes and failures."""

import asyncio
import itertools

import pytest

from openclaw import Block, ClawError
from openclaw_scheduler import store
from openclaw_scheduler.api import import_jobs
from openclaw_testkit import Answer, Failure, plugin

DAILY = "0 7 * * *"
MINUTELY = {"kind": "every", "everyMs": 60_000}
AT_SEVEN = {"kind": "at", "at": "2026-03-02T07:00"}


@pytest.fixture(autouse=True)
def talkative(model):
    model.respond = lambda request: "Good morning."


async def is_waiting_for(bench, id, local):
    state = await bench.state(id)
    return "runningId" not in state and state["nextRunAtMs"] == bench.ms(local)


async def test_with_no_job_nothing_is_opened(bench):
    await bench.start()
    await bench.wake_at("2026-03-02T09:00")

    assert not store.path_of(bench.claw.paths).exists()


async def test_a_daily_job_across_restarts(bench, model):
    id = await (await bench.start()).add(DAILY)

    await bench.wake_at("2026-03-02T07:00")
    await bench.runs(1)
    await bench.restart(at="2026-03-02T07:30")
    assert await is_waiting_for(bench, id, "2026-03-03T07:00")
    await bench.restart(at="2026-03-03T01:00")
    assert await is_waiting_for(bench, id, "2026-03-03T07:00")
    await bench.wake_at("2026-03-03T06:55")
    assert len(model.requests) == 1
    await bench.restart(at="2026-03-03T07:10")
    await model.wait_for(2)  # Before anything asks about jobs.
    runs = await bench.runs(2)

    assert [each["runId"] for each in runs] == [
        f"cron:{id}:{bench.ms(f'2026-03-0{day}T07:00')}" for day in (2, 3)
    ]
    assert await is_waiting_for(bench, id, "2026-03-04T07:00")
    assert "It is late" in model.requests[1].last and "It is late" not in model.requests[0].last
    assert len(model.requests[1].messages) == 1
    assert len(list((bench.claw.paths.state / "agents/main/sessions").iterdir())) == 1


async def test_a_long_sleep_is_made_up_by_one_run(bench, model):
    id = await (await bench.start()).add(DAILY)

    await bench.wake_at("2026-03-30T12:00")
    await bench.runs(1)

    assert await is_waiting_for(bench, id, "2026-03-31T07:00") and len(model.requests) == 1


async def test_a_clock_that_is_set_back(bench, model):
    id = await (await bench.start()).add(DAILY)
    await bench.wake_at("2026-03-02T07:00")
    await bench.runs(1)

    await bench.wake_at("2026-03-02T06:50")
    assert await is_waiting_for(bench, id, "2026-03-03T07:00")

    await bench.wake_at("2036-01-01T12:00")
    await bench.runs(2)
    await bench.wake_at("2026-03-05T12:00")
    assert await is_waiting_for(bench, id, "2026-03-06T07:00")
    assert len(model.requests) == 2


async def test_a_job_follows_the_users_zone_unless_it_names_one(bench):
    await bench.start()
    follows = await bench.add(DAILY)
    fixed = await bench.add({"kind": "cron", "expr": DAILY, "tz": "Europe/Berlin"})

    await bench.configure({"agents": {"defaults": {"userTimezone": "Europe/London"}}})
    await bench.wake_at("2026-03-02T06:05")

    assert await is_waiting_for(bench, follows, "2026-03-02T08:00")
    assert await is_waiting_for(bench, fixed, "2026-03-02T07:00")
    await bench.call("update", id=fixed, patch={"schedule": {"kind": "cron", "expr": "0 9 * * *"}})
    assert await is_waiting_for(bench, fixed, "2026-03-02T09:00")


async def test_a_slow_run_never_overlaps_itself(bench, model):
    model.add(Answer("Slowly.", hold=(release := asyncio.Event())))
    id = await (await bench.start()).add(MINUTELY)

    await bench.wake_at("2026-03-02T06:01:01")
    await model.wait_for(1)
    await bench.wake_at("2026-03-02T06:10:30")
    assert (await bench.call("run", id=id))["reason"] == "already-running"
    release.set()
    await bench.runs(1)

    assert len(model.requests) == 1 and await is_waiting_for(bench, id, "2026-03-02T06:11")


async def test_a_job_that_comes_due_waits_for_its_run_out_of_turn(bench, model):
    model.add(Answer("Slowly.", hold=(release := asyncio.Event())))
    id = await (await bench.start()).add(DAILY)
    started = await bench.call("run", id=id)
    await model.wait_for(1)

    await bench.wake_at("2026-03-02T07:00")

    assert (await bench.state(id))["runningId"] == started["runId"]
    release.set()
    assert [each["status"] for each in await bench.runs(2)] == ["ok", "ok"]


async def test_recurring_jobs_take_turns_and_hold_up_no_reminder(bench, model):
    release = asyncio.Event()
    model.respond = lambda asked: "Tea!" if "tea" in asked.last else Answer("Long.", hold=release)
    await bench.start({"cron": {"maxConcurrentRuns": 1}})
    for _ in range(3):
        await bench.add(DAILY)
    await bench.add(AT_SEVEN, "Remind me of tea")

    await bench.wake_at("2026-03-02T07:00")

    assert (await bench.runs(1))[0]["summary"] == "Tea!"
    assert sum("runningId" in job["state"] for job in await bench.jobs()) == 1
    release.set()
    await bench.runs(4)


async def test_a_run_that_a_restart_cuts_off_is_finished_once(bench, model):
    model.add(Answer("Half", hold=asyncio.Event()))
    await bench.start({"agents": {"defaults": {"shutdownGraceSeconds": 0}}})
    await bench.add(AT_SEVEN)
    await bench.wake_at("2026-03-02T07:00")
    await model.wait_for(1)

    await bench.restart()
    (run,) = await bench.runs(1)

    assert run["summary"] == "Good morning." and await bench.jobs() == []
    assert len(model.requests) == 2 and len(model.requests[1].messages) == 1


async def test_an_edit_during_a_run_stands(bench, model):
    model.add(Answer("Slowly.", hold=(release := asyncio.Event())))
    id = await (await bench.start()).add(AT_SEVEN)
    await bench.wake_at("2026-03-02T07:00")
    await model.wait_for(1)

    await bench.call("update", id=id, patch={"schedule": {"kind": "at", "at": "2026-03-02T09:00"}})
    release.set()
    await bench.runs(1)

    assert await is_waiting_for(bench, id, "2026-03-02T09:00")


async def test_a_new_interval_does_not_begin_with_a_run(bench, monkeypatch):
    id = await (await bench.start()).add(DAILY)
    ticks = itertools.count(bench.clock.now_ms())
    monkeypatch.setattr(bench.clock, "now_ms", lambda: next(ticks))  # No two readings agree.

    job = await bench.call("update", id=id, patch={"schedule": MINUTELY})

    assert job["state"]["nextRunAtMs"] == job["updatedAtMs"] + 60_000


async def test_switching_off_and_running_out_of_turn(bench, model):
    id = await (await bench.start()).add(DAILY, payload={"toolsAllow": ["read"]})
    await bench.call("update", id=id, patch={"enabled": False})
    await bench.wake_at("2026-03-02T08:00")
    await bench.call("update", jobId=id, patch={"enabled": True})

    assert (await bench.call("run", id=id, mode="due"))["reason"] == "not-due"
    started = await bench.call("run", id=id)

    assert [each["runId"] for each in await bench.runs(1)] == [started["runId"]]
    assert await is_waiting_for(bench, id, "2026-03-03T07:00")
    assert [each.tools for each in model.requests] == [["read"]]


async def test_the_config_can_hold_all_jobs(bench):
    id = await (await bench.start({"cron": {"enabled": False}})).add(DAILY)
    await bench.wake_at("2026-03-02T08:00")
    assert await is_waiting_for(bench, id, "2026-03-02T07:00")

    await bench.configure({"cron": {"enabled": True}})

    await bench.runs(1)


async def test_a_failing_job_backs_off_and_says_so_once(bench, model):
    model.respond = lambda request: Failure(400, "no such thing")
    id = await (await bench.with_telegram().start()).add(MINUTELY, name="news")

    for count, minute in enumerate(("01", "02", "04"), 1):
        await bench.wake_at(f"2026-03-02T06:{minute}:01")
        await bench.runs(count)
    assert await is_waiting_for(bench, id, "2026-03-02T06:10")
    model.add("All well.")
    await bench.wake_at("2026-03-02T06:10:01")
    await bench.runs(4)

    notice, result = await bench.texts(2)
    assert '"news" could not run' in notice[1] and "no such thing" in notice[1]
    assert result == (bench.OWNER, "All well.")
    assert await is_waiting_for(bench, id, "2026-03-02T06:11")


async def test_a_reminder_arrives_with_no_model_and_is_given_up_in_the_end(bench, model):
    model.respond = lambda request: Failure(400, "no such thing")
    await (await bench.with_telegram().start()).add(AT_SEVEN, "Take the pills")

    for count in range(1, 7):
        await bench.wake_at(f"2026-03-02T{5 + 2 * count:02}:01")
        await bench.runs(count)

    ((_, text),) = await bench.texts(1)
    (job,) = await bench.jobs()
    assert "It says: Take the pills" in text
    assert not job["enabled"] and "no such thing" in job["state"]["lastError"]


async def test_a_spent_budget_neither_nags_nor_ends_a_job(bench, model):
    refusals = [Block("the budget is spent")]
    bench.plugins = {"purse": plugin(before_model_call=lambda: refusals[0])}
    await bench.with_telegram().start()
    await bench.add("0 * * * *")
    await bench.add(AT_SEVEN, "Take the pills")

    for count in range(1, 9):
        await bench.wake_at(f"2026-03-02T{5 + 2 * count:02}:01")
        runs = await bench.runs(2 * count)
    assert {each["status"] for each in runs} == {"skipped"} and not model.requests
    refusals[0] = None
    await bench.wake_at("2026-03-03T00:01")
    await bench.runs(18)

    notice, *results = [text for _, text in await bench.texts(3)]
    assert "the budget is spent" in notice and "Take the pills" in notice
    assert results == ["Good morning."] * 2
    assert [job["enabled"] for job in await bench.jobs()] == [True]


async def test_a_reminder_arrives_if_an_error_is_followed_by_a_spent_budget(bench, model):
    refusals = [None]
    bench.plugins = {"purse": plugin(before_model_call=lambda: refusals[0])}
    model.add(Failure(400, "no such thing"))
    await (await bench.with_telegram().start()).add(AT_SEVEN, "Take the pills")
    await bench.wake_at("2026-03-02T07:00")
    await bench.runs(1)

    refusals[0] = Block("the budget is spent")
    await bench.wake_at("2026-03-02T07:01")
    await bench.runs(2)

    assert "It says: Take the pills" in (await bench.texts(1))[0][1]


async def test_the_daily_ceiling_gives_one_notice_and_lifts_at_midnight(bench, model):
    await bench.with_telegram().start({"budgets": {"unattended": {"tokens": 10}}})
    await bench.add("0 * * * *")

    for count, time in enumerate(("02T07", "02T09", "02T11", "02T13", "03T01"), 1):
        await bench.wake_at(f"2026-03-{time}:00:01")
        runs = await bench.runs(count)

    assert [each["status"] for each in runs] == ["ok", "skipped", "skipped", "skipped", "ok"]
    texts = [text for _, text in await bench.texts(3)]
    assert len(model.requests) == 2 and sum("budgets.unattended" in each for each in texts) == 1


async def test_history_is_bounded(bench, monkeypatch):
    monkeypatch.setattr(store, "MAX_RUNS_PER_JOB", 2)
    monkeypatch.setattr(store, "MAX_RUNS", 3)
    await bench.start()
    first, second = await bench.add(DAILY), await bench.add(DAILY)

    async def run(id):
        async def is_recorded():
            return (await bench.call("runs", runId=started["runId"]))["entries"]

        started = await bench.call("run", id=id)
        await bench.until(is_recorded)
        return [each["jobId"] for each in await bench.runs(1)]

    assert [await run(first) for _ in range(3)][-1] == [first, first]
    assert [await run(second) for _ in range(2)][-1] == [first, second, second]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"schedule": {"kind": "at", "at": "2025-03-02T07:00"}}, "has passed; it is now Mon 2026"),
        ({"agentId": "nobody"}, "there is no agent"),
        ({"delivery": {"to": "123"}}, "no channel is set up"),
        ({"delivery": {"channel": "slak"}}, "no owner has a chat on slak"),
        ({"payload": {"model": "nope/x"}}, "no provider 'nope'"),
        ({"payload": {"toolsAllow": ["group:fs", "mem*", "web_fecth"]}}, "mean 'web_fetch'"),
        ({"sessionTarget": "session:agent:"}, "a full session key"),
    ],
)
async def test_what_could_never_run_is_refused_at_once(bench, fields, complaint):
    await bench.start()

    with pytest.raises(ClawError, match=complaint):
        await bench.add(**{"schedule": DAILY} | fields)


async def test_upstreams_jobs_are_imported_once(bench, model):
    event = {"payload": {"kind": "systemEvent", "text": "Tea"}, "sessionTarget": "main"}
    jobs = [
        event | {"id": "daily", "schedule": {"kind": "cron", "expr": DAILY, "staggerMs": 9}},
        event | {"id": "missed", "schedule": {"kind": "at", "at": "2026-03-01T07:00:00.000Z"}},
        event | {"id": "done", "schedule": AT_SEVEN, "state": {"lastRunStatus": "ok"}},
        event | {"id": "hook", "schedule": MINUTELY, "delivery": {"mode": "webhook"}},
    ]
    paths = bench.claw.paths

    planned = await import_jobs(paths, jobs, dry_run=True)
    assert not store.path_of(paths).exists()
    assert await import_jobs(paths, jobs) == planned
    assert [each.status for each in planned] == ["added"] * 3 + ["refused"]
    assert "not to webhooks" in planned[3].reason
    await bench.start()
    (run,) = await bench.runs(1)
    again = await import_jobs(paths, jobs)

    assert (run["jobId"], run["sessionKey"]) == ("missed", "agent:main:main")
    assert [each.status for each in again] == ["exists"] * 3 + ["refused"]
    assert {job["id"]: job["enabled"] for job in await bench.jobs()} == {
        "daily": True,
        "done": False,
    }
    assert await is_waiting_for(bench, "daily", "2026-03-02T07:00")


async def test_an_import_and_its_dry_run_stop_at_the_most_jobs(claw, monkeypatch):
    monkeypatch.setattr(store, "MAX_JOBS", 1)
    jobs = [{"id": id, "schedule": MINUTELY, "payload": {"message": "Tea"}} for id in "ab"]

    planned = await import_jobs(claw.paths, jobs, dry_run=True)

    assert [each.status for each in planned] == ["added", "refused"]
    assert await import_jobs(claw.paths, jobs) == planned
