"""The news that each background job owes its session, kept on disk until it is handed over."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Container
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from openclaw import ClawError, Host, Inbound
from openclaw_router.api import submit

if TYPE_CHECKING:
    from openclaw_commons.database import Database
    from openclaw_tools.job import Job

log = logging.getLogger(__name__)

RETRY_SECONDS = (1, 10, 60, 600)

MIGRATIONS = ("CREATE TABLE reports (job TEXT PRIMARY KEY, message TEXT NOT NULL)",)


class Reports:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._file = host.paths.data / "jobs.sqlite"
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._cleanups = AsyncExitStack()

    async def keep(self, job: Job, text: str) -> Inbound:
        """Store what is to be said of the job, should the gateway get no further than this."""
        message = Inbound(
            id=f"job:{job.id}",
            caller=job.run.caller,
            agent_id=job.run.agent_id,
            session_key=job.run.session_key,
            reply_to=job.run.reply_to,
            from_system=True,
            is_unattended=job.run.is_unattended,
            tools=job.run.tools,
            text=text,
        )
        sql = "INSERT OR REPLACE INTO reports VALUES (?, ?)"
        await self._execute(sql, job.id, message.model_dump_json())
        return message

    async def drop(self, job_id: str) -> None:
        await self._execute("DELETE FROM reports WHERE job = ?", job_id)

    async def deliver(self, job_id: str, message: Inbound) -> None:
        """The message's id makes a second delivery harmless."""
        for delay in (0, *RETRY_SECONDS):
            if delay:
                await self._host.clock.sleep(delay)
            try:
                await submit(self._host, message)
            except ClawError as error:
                log.warning("the result of job %s was not accepted: %s", job_id, error)
            else:
                break
        else:
            log.error("the result of job %s is given up", job_id)
        await self.drop(job_id)

    async def deliver_leftovers(self, current: Container[str]) -> None:
        if not await asyncio.to_thread(self._file.exists):
            return
        for job_id, stored in await (await self._open()).query("SELECT * FROM reports"):
            if job_id not in current:
                message = Inbound.model_validate_json(stored)
                self._host.tasks.spawn(f"report of job {job_id}", self.deliver(job_id, message))

    async def aclose(self) -> None:
        await self._cleanups.aclose()

    async def _execute(self, sql: str, *values: object) -> None:
        try:
            await (await self._open()).execute(sql, *values)
        except ClawError as error:  # The job goes on, and is reported unless we crash as well.
            log.warning("background jobs are not being recorded: %s", error)

    async def _open(self) -> Database:
        """Most gateways never run a background job, so the file is opened on first use."""
        from openclaw_commons.database import Database

        async with self._opening:
            if not self._database:
                opening = Database(self._file, MIGRATIONS)
                self._database = await self._cleanups.enter_async_context(opening)
            return self._database
