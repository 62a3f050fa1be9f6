"""Starting and stopping the agent."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from openclaw import CONVERSATIONS, Conversations, Host, Service
from openclaw_agent.context import workspace
from openclaw_agent.parts import Parts
from openclaw_agent.runtime import Runtime
from openclaw_agent.sessions.locations import index_path
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.store import MIGRATIONS
from openclaw_agent.subagents import report
from openclaw_approvals.api import APPROVALS
from openclaw_commons.database import Database
from openclaw_models.api import MODELS

log = logging.getLogger(__name__)

REMEMBER_IDS_MS = 7 * 86_400_000
SWEEP_SECONDS = 3600
WIND_DOWN_SECONDS = 1.9


@asynccontextmanager
async def _conversations(host: Host) -> AsyncIterator[Conversations]:
    async with Database(index_path(host.paths), MIGRATIONS) as database:
        runtime = Runtime(Parts(host, database))
        await rebuild_if_new(host, runtime.parts.store)
        runtime.on_outcome(partial(report, runtime))
        await apply_config(runtime)
        await runtime.recover()
        sweeper = host.tasks.supervise("inbox sweep", partial(_sweep, runtime))
        try:
            yield runtime
        finally:
            sweeper.cancel()
            await suspend(runtime, 0)
            await runtime.parts.scribe.aclose()


async def apply_config(runtime: Runtime) -> None:
    runtime.parts.slots.hand_out()
    runtime.parts.subagent_slots.hand_out()
    for profile in runtime.parts.profiles.all().values():
        try:
            await asyncio.to_thread(workspace.prepare, profile)
        except OSError as error:
            log.error("the workspace of agent %s cannot be made: %s", profile.home.id, error)


async def suspend(runtime: Runtime, grace_seconds: float) -> None:
    """Let runs finish for a moment. The rest stay in the inbox, and go on at the next start."""
    runtime.parts.stopping.set()
    workers = [lane.worker for lane in runtime.lanes.by_key.values() if lane.worker]
    if workers and grace_seconds:
        await asyncio.wait(workers, timeout=grace_seconds)
    for worker in workers:
        worker.cancel()
    asides = [task for lane in runtime.lanes.by_key.values() for task in lane.asides]
    if workers or asides:
        await asyncio.wait([*workers, *asides], timeout=WIND_DOWN_SECONDS)


async def _sweep(runtime: Runtime) -> None:
    parts = runtime.parts
    while True:
        runtime.lanes.evict(keep=0)
        await parts.store.forget_before(parts.host.clock.now_ms() - REMEMBER_IDS_MS)
        await parts.cleaner.sweep()
        await parts.host.clock.sleep(SWEEP_SECONDS)


SERVICES = (Service(CONVERSATIONS, _conversations, after=(MODELS, APPROVALS)),)
