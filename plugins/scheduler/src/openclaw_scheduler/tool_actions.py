"""What the `cron` tool does. No job gets rights or an audience that the asking run lacks."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from openclaw import ClawError, Run
from openclaw_commons.text import one_line
from openclaw_scheduler.durations import MINUTE
from openclaw_scheduler.job_input import JobInput
from openclaw_scheduler.jobs import Job, JobSpec, patched, validated
from openclaw_scheduler.manager import JobManager, NotStarted
from openclaw_scheduler.schedules import next_due, show_moment

MAX_JOBS_PER_GUEST = 20
MIN_GUEST_INTERVAL = 5 * MINUTE

# Of upstream's fields, those that choose no other agent, session, model or chat.
_ALLOWED_FIELDS = ("name", "description", "enabled", "deleteAfterRun", "schedule", "payload")
_ALLOWED_PAYLOAD = ("kind", "message", "text", "toolsAllow")


class CronActions:
    """Carries out one call of the tool, within the rights of the run that makes it."""

    def __init__(self, manager: JobManager, run: Run) -> None:
        self._manager, self._run = manager, run
        self._zone = manager.zone(run.agent_id)
        self._now = manager.host.clock.now_ms()

    async def handle(
        self, action: str, id: str | None, job_input: JobInput, nested: Mapping[str, Any]
    ) -> str:
        all_jobs = await self._manager.store.jobs()
        jobs = list(filter(self._may_access, all_jobs))
        if action in ("list", "status"):
            return "\n".join(map(self._describe, jobs)) or "There are no jobs."
        if action in ("add", "update", "run"):
            self._check_may_start()
        if action == "add":
            self._check_quota(all_jobs)
            return await self._add(self._fields(job_input, nested))
        job = next((each for each in jobs if each.id == id), None)
        if job is None:
            raise ClawError("give the jobId of a job that `list` shows")
        if action == "runs":
            return await self._history(job)
        if action == "remove":
            await self._manager.remove(job.id)
            return f"Removed: {job.name}"
        if action == "run":
            if self._run.tools not in (None, job.payload.tools_allow):
                raise ClawError("that job may use tools that this turn may not")
            try:
                await self._manager.run(job.id)
            except NotStarted:
                return "It is running already."
            return "It runs next."
        patch = self._fields(job_input, nested)
        await asyncio.to_thread(self._check_frequency, patched(job, patch))
        return f"Changed. {self._describe(await self._manager.update(job.id, patch))}"

    async def _add(self, fields: Mapping[str, Any]) -> str:
        run = self._run
        if "schedule" not in fields or "payload" not in fields:
            raise ClawError("to add a job, give message and one of at, every and cron")
        spec = validated(JobSpec, fields)
        await asyncio.to_thread(self._check_frequency, spec)
        # A recurring job starts afresh each time, unless only this session can show its reply.
        is_isolated = run.reply_to and not spec.is_one_off
        spec = spec.replace(
            agent_id=run.agent_id,
            session_key=run.session_key,
            session_target="isolated" if is_isolated else "current",
            delivery={"mode": "announce" if run.reply_to else "none"},
        )
        job = await self._manager.add(spec, run.caller, run.reply_to)
        note = "" if self._manager.is_on else "\nNo job runs while the config has cron.enabled off."
        return f"Added. {self._describe(job)}{note}"

    def _fields(self, job_input: JobInput, nested: Mapping[str, Any]) -> dict[str, Any]:
        fields = {key: nested[key] for key in _ALLOWED_FIELDS if key in nested}
        fields |= job_input.fields(self._now, self._zone)
        asked = fields.pop("payload", None)
        asked = asked if isinstance(asked, Mapping) else {}
        payload = {key: asked[key] for key in _ALLOWED_PAYLOAD if key in asked}
        if self._run.tools is not None:
            payload["toolsAllow"] = self._run.tools
        return fields | {"payload": payload} if payload else fields

    def _may_access(self, job: Job) -> bool:
        run, caller = self._run, self._run.caller
        if self._manager.agent_of(job) != run.agent_id:
            return False
        if caller.is_owner and not (caller.is_guest or caller.in_group):
            return True
        is_here = run.session_key == job.session_key or run.id == job.state.running_id
        return is_here and job.caller == caller

    def _check_may_start(self) -> None:
        if self._run.is_unattended:
            raise ClawError("a scheduled turn may list and remove jobs, but not start more")
        # Such a turn is in no chat, so the job's reply and its creator's rights would be lost.
        if ":subagent:" in self._run.session_key or self._run.id.startswith("relay:"):
            raise ClawError("you cannot schedule work for another agent; tell it what is needed")

    def _check_quota(self, jobs: Iterable[Job]) -> None:
        """Limit a guest's jobs in all conversations together, since they can open more."""
        caller = self._run.caller
        count = sum(job.caller.is_guest and job.caller.user_id == caller.user_id for job in jobs)
        if caller.is_guest and count >= MAX_JOBS_PER_GUEST:
            raise ClawError(f"{MAX_JOBS_PER_GUEST} jobs are the most for a guest; remove one first")

    def _check_frequency(self, spec: JobSpec) -> None:
        """Refuse a guest's job that runs too often. For a rare date this takes half a second."""
        if self._run.caller.is_guest and not spec.is_one_off:
            due = self._now
            for turn in range(60):
                before, due = due, next_due(spec.schedule, due, self._zone) or due
                if turn and due - before < MIN_GUEST_INTERVAL:
                    raise ClawError("a job here may run every five minutes at most")

    def _describe(self, job: Job) -> str:
        due, error = job.state.next_run_at_ms, job.state.last_error
        when = f"next on {show_moment(due, self._zone)}" if due else "switched off"
        failed = f" Its last run failed: {one_line(error, 200)}" if error else ""
        prompt = one_line(job.payload.prompt, 200)
        return f"{job.id}: {job.name} ({job.schedule}; {when}): {prompt}{failed}"

    async def _history(self, job: Job) -> str:
        lines = [
            f"{show_moment(each.run_at_ms, self._zone)}: {each.status}. "
            + one_line(each.error or each.summary or "", 200)
            for each in (await self._manager.store.runs(job.id))[:10]
        ]
        return "\n".join(lines) or "It has not run yet."
