"""The service. Until there is a job, it opens no database and imports next to nothing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from openclaw import CONVERSATIONS, MESSAGING, ClawError, Host, Service, ServiceKey, Topic, Value
from openclaw_gateway.api import HEARTBEATS
from openclaw_scheduler import STORE
from openclaw_scheduler.heartbeat import Heartbeat, intervals

if TYPE_CHECKING:
    from openclaw_scheduler.planner import Planner


class CronEvent(Value):
    job_id: str
    action: Literal["added", "updated", "removed", "started", "finished"]
    status: str | None = None
    next_run_at_ms: int | None = None


CRON_EVENTS = Topic("cron", CronEvent, scope="operator.read")


class Scheduler:
    def __init__(self, host: Host) -> None:
        self.heartbeat = Heartbeat(host)
        self._host = host
        self._planner: Planner | None = None
        self._lock = asyncio.Lock()
        self._undo: AsyncExitStack | None = AsyncExitStack()

    async def planner(self) -> Planner:
        async with self._lock:
            if self._undo is None:
                raise ClawError("the scheduler has stopped")
            if self._planner is None:
                module = await asyncio.to_thread(import_module, "openclaw_scheduler.engine")
                self._planner = await self._undo.enter_async_context(module.running(self._host))
            return self._planner

    async def resume(self) -> None:
        if await asyncio.to_thread((self._host.paths.data / STORE).exists):
            await self._host.ready.wait()
            await self.planner()

    def wake(self) -> None:
        self.heartbeat.timer.wake()
        if self._planner:
            self._planner.timer.wake()

    async def close(self) -> None:
        async with self._lock:
            undo, self._undo = self._undo, None
        if undo:
            await undo.aclose()


@asynccontextmanager
async def _open(host: Host) -> AsyncIterator[Scheduler]:
    scheduler = Scheduler(host)
    async with AsyncExitStack() as undo:
        undo.push_async_callback(scheduler.close)
        if host.services.get(CONVERSATIONS):  # A gateway with no agent has nobody to run a job.
            undo.callback(host.tasks.supervise("scheduler start", scheduler.resume).cancel)
            undo.callback(host.tasks.supervise("heartbeat", scheduler.heartbeat.run).cancel)
        yield scheduler


SCHEDULER = ServiceKey[Scheduler]("scheduler")
SERVICES: tuple[Service[Any], ...] = (
    Service(SCHEDULER, _open, after=(CONVERSATIONS, MESSAGING)),
    Service(HEARTBEATS, lambda host: nullcontext(partial(intervals, host))),
)
