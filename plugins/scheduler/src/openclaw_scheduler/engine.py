"""Starts jobs when they are due, and works out what follows a run.

A run is marked in the job before it is submitted, and the mark is cleared in the transaction that
records it. So whatever a crash leaves marked is taken up again, under the same id.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, tzinfo
from functools import partial
from math import inf
from sqlite3 import Connection

from tzlocal import get_localzone

from openclaw import Host, Outcome, Usage
from openclaw_commons.text import one_line
from openclaw_scheduler import store
from openclaw_scheduler.durations import HOUR, MINUTE, SECOND
from openclaw_scheduler.jobs import Job, RunEntry, RunStatus
from openclaw_scheduler.planner import Planner
from openclaw_scheduler.settings import SchedulerSettings
from openclaw_scheduler.turns import take_turn, tell_of_trouble

log = logging.getLogger(__name__)

BACK_OFF_MS = (30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR)
CORRECTION_MS = 3 * HOUR
"""A clock set back by more was wrong before. After a smaller step, jobs wait for it to catch up."""


class Engine:
    def __init__(self, planner: Planner) -> None:
        self.runs: dict[str, asyncio.Task[None]] = {}
        self._planner, self._host = planner, planner.host

    async def run(self) -> None:
        planner = self._planner
        await self._host.ready.wait()
        while self._host.ready.is_set():
            # A run that ends during the look may still be marked in what the look returns.
            known, now = set(self.runs), self._host.clock.now_ms()
            jobs = await planner.database.write(partial(self._begin_due, now))
            for job in jobs:
                if (run_id := job.state.running_id) and run_id not in known:
                    self.runs[run_id] = self._host.tasks.supervise(run_id, partial(self._run, job))
                    planner.announce(job, "started")
            # One that is due and has not begun waits for a run to end, which rings the timer.
            dues = (job.state.next_run_at_ms or 0 for job in jobs)
            await planner.timer.sleep_until(min((due for due in dues if due > now), default=inf))

    def _begin_due(self, now: int, connection: Connection) -> list[Job]:
        options = self._host.config.get(SchedulerSettings).cron
        jobs = store.jobs(connection)
        room = options.max_concurrent_runs
        room -= sum(1 for job in jobs if job.state.running_id and not job.is_one_off)
        looked = []
        for job in sorted(jobs, key=lambda job: job.state.next_run_at_ms or 0):
            changed = self._planner.planned(job, now) if self._needs_plan(job, now) else job
            may_begin = options.enabled and not job.state.running_id and changed.is_due(now)
            if may_begin and (job.is_one_off or room > 0):  # No reminder waits for a long job.
                changed = changed.begun(now)
                room -= not job.is_one_off
            looked.append(job if changed is job else store.save(connection, changed))
        return looked

    def _needs_plan(self, job: Job, now: int) -> bool:
        state = job.state
        if state.planned_at_ms is None:
            return True
        if job.is_one_off or state.running_id or job.is_due(now):
            return False
        has_moved = state.planned_in_zone != str(self._planner.zone(job.agent_id))
        return has_moved or state.planned_at_ms - now > CORRECTION_MS

    async def _run(self, job: Job) -> None:
        planner = self._planner
        outcome = await take_turn(planner, job)
        entry = _entry(job, outcome, self._host.clock.now_ms())
        if outcome.error:
            log.warning("job %s (%s) did not run: %s", job.id, job.name, outcome.error)
        await tell_of_trouble(planner, job, outcome)
        after = await planner.database.write(partial(self._record, job.id, entry, outcome))
        del self.runs[entry.run_id]
        planner.timer.wake()
        planner.announce(after or job.with_state(next_run_at_ms=None), "finished", entry.status)

    def _record(
        self, id: str, entry: RunEntry, outcome: Outcome, connection: Connection
    ) -> Job | None:
        store.add_run(connection, entry)
        if not (job := store.job(connection, id)):
            return None
        state, due = job.state, job.state.running_due_at_ms
        job = job.with_state(
            running_id=None,
            running_at_ms=None,
            running_due_at_ms=None,
            last_run_at_ms=entry.run_at_ms,
            last_run_status=entry.status,
            last_status=entry.status,
            last_error=entry.error,
            last_duration_ms=entry.duration_ms,
            consecutive_errors=(
                0 if entry.status == "ok" else state.consecutive_errors + (entry.status == "error")
            ),
            consecutive_skipped=state.consecutive_skipped + 1 if outcome.is_refused else 0,
        )
        if due is None or due != state.next_run_at_ms:  # Out of turn, or rescheduled meanwhile.
            return store.save(connection, job)
        if job.is_one_off and entry.status == "ok" and job.delete_after_run is not False:
            store.delete(connection, id)
            return None
        return store.save(connection, self._moved_on(job, outcome, max(entry.ts, due)))

    def _moved_on(self, job: Job, outcome: Outcome, now: int) -> Job:
        """Times that passed during the run, or before it, are not made up one by one."""
        if job.is_one_off and outcome.status == "aborted" and outcome.usage is None:
            # It was waiting its turn, so the stop was meant for what ran ahead of it.
            return job.with_state(next_run_at_ms=now + BACK_OFF_MS[0])
        errors = job.state.consecutive_errors
        failures = errors + job.state.consecutive_skipped if outcome.error else 0
        pause = BACK_OFF_MS[min(failures, len(BACK_OFF_MS)) - 1] if failures else 0
        if not job.is_one_off:
            return self._planner.planned(job, now + pause)
        if pause and errors <= len(BACK_OFF_MS):
            return job.with_state(next_run_at_ms=now + pause)
        return job.replace(enabled=False).with_state(next_run_at_ms=None)


def _entry(job: Job, outcome: Outcome, now: int) -> RunEntry:
    status: RunStatus = "skipped"
    if outcome.status != "aborted" and not outcome.is_refused:
        status = outcome.status
    began = job.state.running_at_ms or now
    return RunEntry(
        ts=now,
        job_id=job.id,
        job_name=job.name,
        run_id=outcome.run_id,
        status=status,
        error="it was stopped" if outcome.status == "aborted" else outcome.error,
        summary=one_line(outcome.text, 1000) or None,
        run_at_ms=began,
        duration_ms=max(now - began, 0),
        session_key=outcome.session_key or None,
        session_id=outcome.session_id or None,
        provider=outcome.provider or None,
        model=outcome.model or None,
        usage=_tokens(outcome.usage) if outcome.usage else None,
    )


def _tokens(usage: Usage) -> dict[str, int]:
    return {"input_tokens": usage.input, "output_tokens": usage.output, "total_tokens": usage.total}


def _machine_zone() -> tzinfo:
    try:
        return get_localzone()
    except (LookupError, ValueError) as error:  # TZ may hold a rule, such as CST-8, and no name.
        log.warning("%s Set agents.defaults.userTimezone, or jobs miss daylight saving.", error)
        return datetime.now().astimezone().tzinfo or UTC


@asynccontextmanager
async def running(host: Host) -> AsyncIterator[Planner]:
    machine_zone = await asyncio.to_thread(_machine_zone)
    async with store.open_database(host.paths) as database:
        planner = Planner(host, database, machine_zone)
        engine = Engine(planner)
        task = host.tasks.supervise("scheduler", engine.run)
        try:
            yield planner
        finally:
            for each in (task, *engine.runs.values()):
                each.cancel()
