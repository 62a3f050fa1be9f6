"""The scheduler's service. Until there is a job, it opens no database and imports little."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext
from functools import partial
from typing import Any

from openclaw import (
    CONVERSATIONS,
    MESSAGING,
    ClawError,
    Host,
    Service,
    ServiceKey,
    lazy_imports,
    resolve_lazy,
)
from openclaw_gateway.api import HEARTBEATS
from openclaw_scheduler.heartbeat import HeartbeatLoop, heartbeat_intervals
from openclaw_scheduler.settings import STORE_FILE

with lazy_imports():
    from openclaw_scheduler.manager import JobManager
    from openclaw_scheduler.runner import running_jobs


class Scheduler:
    """Holds the heartbeat, and starts the job runner when it is first needed."""

    def __init__(self, host: Host) -> None:
        self.heartbeat = HeartbeatLoop(host)
        self._host = host
        self._manager: JobManager | None = None
        self._lock = asyncio.Lock()
        self._cleanups = AsyncExitStack()
        self._is_closed = False

    async def manager(self) -> JobManager:
        async with self._lock:
            if self._is_closed:
                raise ClawError("the scheduler has stopped")
            if self._manager is None:
                await asyncio.to_thread(resolve_lazy, running_jobs)
                self._manager = await self._cleanups.enter_async_context(running_jobs(self._host))
            return self._manager

    async def resume(self) -> None:
        """Start the runner if there may be stored jobs."""
        if await asyncio.to_thread((self._host.paths.data / STORE_FILE).exists):
            await self._host.ready.wait()
            await self.manager()

    def wake(self) -> None:
        self.heartbeat.timer.wake()
        if self._manager:
            self._manager.timer.wake()

    async def aclose(self) -> None:
        async with self._lock:
            self._is_closed = True
        await self._cleanups.aclose()


@asynccontextmanager
async def _open(host: Host) -> AsyncIterator[Scheduler]:
    async with aclosing(Scheduler(host)) as scheduler, AsyncExitStack() as tasks:
        if host.services.get(CONVERSATIONS):  # A gateway with no agent has nobody to run a job.
            tasks.callback(host.tasks.supervise("scheduler start", scheduler.resume).cancel)
            tasks.callback(host.tasks.supervise("heartbeat", scheduler.heartbeat.run).cancel)
        yield scheduler


SCHEDULER = ServiceKey[Scheduler]("scheduler")
SERVICES: tuple[Service[Any], ...] = (
    Service(SCHEDULER, _open, after=(CONVERSATIONS, MESSAGING)),
    Service(HEARTBEATS, lambda host: nullcontext(partial(heartbeat_intervals, host))),
)
