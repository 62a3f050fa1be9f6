"""Adds, changes and removes jobs, for the `cron` tool and the gateway's methods."""

import secrets
from collections.abc import Awaitable, Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Any, TypeVar

from openclaw import CONVERSATIONS, MESSAGING, Address, Caller, ClawError, Host, did_you_mean
from openclaw_commons.cron import WallClockTimer
from openclaw_commons.per_agent import user_zone
from openclaw_commons.roster import Roster
from openclaw_models.api import MODELS
from openclaw_scheduler.chats import owner_chat
from openclaw_scheduler.durations import MINUTE
from openclaw_scheduler.events import CRON_EVENTS, CronEvent
from openclaw_scheduler.jobs import Job, JobSpec, Payload, patched
from openclaw_scheduler.schedules import At, Every, next_due, show_moment
from openclaw_scheduler.settings import SchedulerSettings
from openclaw_scheduler.store import JobStore

T = TypeVar("T")


class NotStarted(ClawError):
    """Why a job cannot be run now: `already-running` or `not-due`."""


class JobManager:
    """Validates and stores changes to jobs, and works out when and where each one runs."""

    def __init__(self, host: Host, store: JobStore, machine_zone: tzinfo) -> None:
        self.host, self.store = host, store
        self.timer = WallClockTimer(host.clock)
        """The runner's timer, woken whenever a job has changed."""
        self._machine_zone = machine_zone

    @property
    def is_on(self) -> bool:
        return self.host.config.get(SchedulerSettings).cron.enabled

    @property
    def default_agent(self) -> str:
        return self.host.config.get(Roster).home(self.host.paths).id

    def agent_of(self, job: JobSpec) -> str:
        return job.agent_id or self.default_agent

    def zone(self, agent_id: str | None) -> tzinfo:
        return user_zone(self.host.config, agent_id or self.default_agent) or self._machine_zone

    def planned(self, job: Job, after: int) -> Job:
        """Return the job with its next run set to its first due time after `after`."""
        zone = self.zone(job.agent_id)
        return job.with_state(
            next_run_at_ms=next_due(job.schedule, after, zone) if job.enabled else None,
            planned_at_ms=self.host.clock.now_ms(),
            planned_in_zone=str(zone),
        )

    async def destination(self, job: JobSpec, origin: Address | None) -> Address | None:
        delivery, channel = job.delivery, job.delivery.named_channel
        if delivery.mode == "none":
            return None
        if delivery.to:
            return await self.host.services[MESSAGING].address(
                delivery.to, channel, delivery.account_id, delivery.thread_id
            )
        if origin and channel in (None, origin.channel):
            return origin
        chat = await owner_chat(self.host, self.agent_of(job), channel, delivery.account_id)
        if channel and not chat:
            raise ClawError(f"no owner has a chat on {channel}; name the chat to deliver to")
        return chat

    async def add(self, spec: JobSpec, caller: Caller, origin: Address | None = None) -> Job:
        await self._check(spec, origin, before=None)
        now = self.host.clock.now_ms()
        spec = self._resolved(spec, now, is_new_time=True)
        made = {"created_at_ms": now, "updated_at_ms": now, "caller": caller, "origin": origin}
        job = self.planned(
            Job.model_validate({"id": secrets.token_hex(5), **vars(spec), **made}), now
        )
        await self._then_wake(self.store.add(job))
        self.publish(job, "added")
        return job

    async def update(self, id: str, patch: Mapping[str, Any]) -> Job:
        """Whoever edits a job, it keeps the rights of its maker."""
        before = await self.store.get(id)
        spec, now = patched(before, patch), self.host.clock.now_ms()
        is_new_time = spec.schedule != before.schedule or (spec.enabled and not before.enabled)
        if patch.keys() != {"enabled"} or spec.enabled:  # Even a broken job can be switched off.
            await self._check(spec, before.origin, before.payload)
            spec = self._resolved(spec, now, is_new_time=is_new_time)
        changes = {key: value for key, value in vars(spec).items() if value != getattr(before, key)}

        def change(job: Job) -> Job:
            job = job.replace(**changes, updated_at_ms=now)
            if is_new_time or not job.enabled:
                job = self.planned(job, now).with_state(consecutive_errors=0, consecutive_skipped=0)
            return job

        job = await self._then_wake(self.store.update(id, change))
        self.publish(job, "updated")
        return job

    async def remove(self, id: str) -> None:
        """A run that is under way goes on, since it may be the one that asks."""
        job = await self.store.get(id)
        await self._then_wake(self.store.remove(id))
        self.publish(job, "removed")

    async def run(self, id: str, *, only_if_due: bool = False) -> Job:
        """Start a run now, or raise `NotStarted`. An extra run leaves the schedule as it is."""
        now = self.host.clock.now_ms()

        def start(job: Job) -> Job:
            if job.state.running_id:
                raise NotStarted("already-running")
            if only_if_due and not job.is_due(now):
                raise NotStarted("not-due")
            return job.started(now)

        return await self._then_wake(self.store.update(id, start))

    def publish(self, job: Job, action: Any, status: str | None = None) -> None:
        due = job.state.next_run_at_ms
        event = CronEvent(job_id=job.id, action=action, status=status, next_run_at_ms=due)
        self.host.events.publish(CRON_EVENTS, event)

    async def _then_wake(self, write: Awaitable[T]) -> T:
        try:
            return await write
        finally:  # The write goes through even if its caller is cancelled.
            self.timer.wake()

    async def _check(self, spec: JobSpec, origin: Address | None, before: Payload | None) -> None:
        """Refuse a job that would fail later, when nobody is there to see it."""
        host, payload = self.host, spec.payload
        host.config.get(Roster).home(host.paths, spec.agent_id)
        host.services[CONVERSATIONS].full_key(spec.session_name("new"), spec.agent_id)
        await self.destination(spec, origin)
        if payload.model and payload.model != (before and before.model):
            await host.services[MODELS].find(payload.model, self.agent_of(spec))
        if payload.tools_allow and payload.tools_allow != (before and before.tools_allow):
            await _check_tools(host, payload.tools_allow)

    def _resolved(self, spec: JobSpec, now: int, *, is_new_time: bool) -> JobSpec:
        """Resolve what was given relative to now: the anchor, the zone and the name."""
        zone, schedule = self.zone(spec.agent_id), spec.schedule
        if isinstance(schedule, Every) and schedule.anchor_ms is None:
            schedule = schedule.replace(anchor_ms=now)
        elif isinstance(schedule, At):
            if is_new_time and (moment := schedule.moment(zone)) < now - MINUTE:
                raise ClawError(
                    f"{show_moment(moment, zone)} has passed; it is now {show_moment(now, zone)}"
                )
            if not (time := datetime.fromisoformat(schedule.at)).tzinfo:
                schedule = At(at=time.replace(tzinfo=zone).isoformat())
        return spec.replace(name=spec.title, schedule=schedule)


async def _check_tools(host: Host, patterns: Iterable[str]) -> None:
    """Only plain names are judged, and not patterns or groups."""
    known = [name.lower() for name in host.registry.tools]
    for source in list(host.registry.tool_sources.values()):
        known += [tool.name.lower() for tool in await source.list(host)]
    for name in patterns:
        if name.isidentifier() and name.lower() not in known:
            raise ClawError(f"there is no tool {name!r}.{did_you_mean(name, known)}")
