"""The reports of background jobs, on disk until their sessions have accepted them."""

from __future__ import annotations

import asyncio
import logging
from contextlib import AsyncExitStack
from pathlib import Path

from openclaw import ClawError, Inbound, lazy_imports

with lazy_imports():
    from openclaw_commons.database import Database

log = logging.getLogger(__name__)

MIGRATIONS = ("CREATE TABLE reports (job TEXT PRIMARY KEY, message TEXT NOT NULL)",)


class JobReportStore:
    """One report for each job. Most gateways never have any, so the file opens on first use."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._cleanups = AsyncExitStack()

    async def save(self, job_id: str, report: Inbound) -> None:
        sql = "INSERT OR REPLACE INTO reports VALUES (?, ?)"
        await self._write(sql, job_id, report.model_dump_json())

    async def delete(self, job_id: str) -> None:
        await self._write("DELETE FROM reports WHERE job = ?", job_id)

    async def load(self) -> dict[str, Inbound]:
        if not await asyncio.to_thread(self._file.exists):
            return {}
        rows = await (await self._open()).query("SELECT job, message FROM reports")
        return {job_id: Inbound.model_validate_json(report) for job_id, report in rows}

    async def aclose(self) -> None:
        await self._cleanups.aclose()

    async def _write(self, sql: str, *values: object) -> None:
        try:
            await (await self._open()).execute(sql, *values)
        except ClawError as error:  # The job goes on, and is reported unless we crash as well.
            log.warning("background jobs are not being recorded: %s", error)

    async def _open(self) -> Database:
        async with self._opening:
            if not self._database:
                opening = Database(self._file, MIGRATIONS)
                self._database = await self._cleanups.enter_async_context(opening)
            return self._database
