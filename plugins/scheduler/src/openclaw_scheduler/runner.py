"""Starts jobs when they are due, and works out what follows a run.

A run is marked in the job before it is submitted, and the mark is cleared in the transaction that
records it. So whatever a crash leaves marked is taken up again, under the same id.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, tzinfo
from functools import partial
from math import inf

from tzlocal import get_localzone

from openclaw import Host, Outcome, Usage
from openclaw_commons.text import one_line
from openclaw_scheduler.durations import HOUR, MINUTE, SECOND
from openclaw_scheduler.jobs import Job, RunEntry, RunStatus
from openclaw_scheduler.manager import JobManager
from openclaw_scheduler.settings import SchedulerSettings
from openclaw_scheduler.store import open_store
from openclaw_scheduler.turns import run_turn, send_failure_alert

log = logging.getLogger(__name__)

BACK_OFF_MS = (30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR)
CORRECTION_MS = 3 * HOUR
"""A clock set back by more was wrong before. After a smaller step, jobs wait for it to catch up."""


class JobRunner:
    """Starts each job that is due, and records how its run ended."""

    def __init__(self, manager: JobManager) -> None:
        self.runs: dict[str, asyncio.Task[None]] = {}
        self._manager, self._host = manager, manager.host

    async def run(self) -> None:
        await self._host.ready.wait()
        while self._host.ready.is_set():
            await self._manager.timer.sleep_until(await self._start_due())

    async def _start_due(self) -> float:
        """Start the runs that are due or were interrupted, and return when the next is due."""
        # A run that ends during the query may still be marked in the jobs that it returns.
        known, now = set(self.runs), self._host.clock.now_ms()
        jobs = await self._manager.store.update_all(partial(self._mark_due, now))
        for job in jobs:
            if (run_id := job.state.running_id) and run_id not in known:
                self.runs[run_id] = self._host.tasks.supervise(run_id, partial(self._run, job))
                self._manager.publish(job, "started")
        # A job that is due and has not started waits for a run to end, which wakes the timer.
        dues = (job.state.next_run_at_ms or 0 for job in jobs)
        return min((due for due in dues if due > now), default=inf)

    def _mark_due(self, now: int, jobs: list[Job]) -> list[Job]:
        options = self._host.config.get(SchedulerSettings).cron
        room = options.max_concurrent_runs
        room -= sum(1 for job in jobs if job.state.running_id and not job.is_one_off)
        result = []
        for job in sorted(jobs, key=lambda job: job.state.next_run_at_ms or 0):
            changed = self._manager.planned(job, now) if self._needs_plan(job, now) else job
            may_start = options.enabled and not job.state.running_id and changed.is_due(now)
            if may_start and (job.is_one_off or room > 0):  # No reminder waits for a long job.
                changed = changed.started(now)
                room -= not job.is_one_off
            result.append(changed)
        return result

    def _needs_plan(self, job: Job, now: int) -> bool:
        state = job.state
        if state.planned_at_ms is None:
            return True
        if job.is_one_off or state.running_id or job.is_due(now):
            return False
        has_moved = state.planned_in_zone != str(self._manager.zone(job.agent_id))
        return has_moved or state.planned_at_ms - now > CORRECTION_MS

    async def _run(self, job: Job) -> None:
        manager = self._manager
        outcome = await run_turn(manager, job)
        entry = _entry(job, outcome, self._host.clock.now_ms())
        if outcome.error:
            log.warning("job %s (%s) did not run: %s", job.id, job.name, outcome.error)
        await send_failure_alert(manager, job, outcome)
        after = await manager.store.finish_run(entry, partial(self._after_run, entry, outcome))
        del self.runs[entry.run_id]
        manager.timer.wake()
        manager.publish(after or job.with_state(next_run_at_ms=None), "finished", entry.status)

    def _after_run(self, entry: RunEntry, outcome: Outcome, job: Job) -> Job | None:
        """Return the job as a run leaves it, or None if it is done and is to be removed."""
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
        if due is None or due != state.next_run_at_ms:  # An extra run, or rescheduled meanwhile.
            return job
        if job.is_one_off and entry.status == "ok" and job.delete_after_run is not False:
            return None
        return self._rescheduled(job, outcome, max(entry.ts, due))

    def _rescheduled(self, job: Job, outcome: Outcome, now: int) -> Job:
        """Set the next run, or a retry. Due times that have passed meanwhile are skipped."""
        if job.is_one_off and outcome.status == "aborted" and outcome.usage is None:
            # It was waiting its turn, so the stop was meant for what ran ahead of it.
            return job.with_state(next_run_at_ms=now + BACK_OFF_MS[0])
        errors = job.state.consecutive_errors
        failures = errors + job.state.consecutive_skipped if outcome.error else 0
        pause = BACK_OFF_MS[min(failures, len(BACK_OFF_MS)) - 1] if failures else 0
        if not job.is_one_off:
            return self._manager.planned(job, now + pause)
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
async def running_jobs(host: Host) -> AsyncIterator[JobManager]:
    """Open the store, and run its jobs until the block ends."""
    machine_zone = await asyncio.to_thread(_machine_zone)
    async with open_store(host.paths) as store:
        manager = JobManager(host, store, machine_zone)
        runner = JobRunner(manager)
        task = host.tasks.supervise("scheduler", runner.run)
        try:
            yield manager
        finally:
            for each in (task, *runner.runs.values()):
                each.cancel()
