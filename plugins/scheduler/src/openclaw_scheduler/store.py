"""`scheduler.sqlite`, which holds the only copy of the jobs."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from sqlite3 import Connection

from openclaw import ClawError, Paths
from openclaw_commons.database import Database
from openclaw_scheduler.jobs import Job, RunEntry
from openclaw_scheduler.settings import STORE_FILE

MAX_JOBS = 1000
MAX_RUNS_PER_JOB = 100
MAX_RUNS = 5000

MIGRATIONS = (
    """
    CREATE TABLE jobs (id TEXT PRIMARY KEY, job TEXT NOT NULL);
    CREATE TABLE runs (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL UNIQUE,
        job_id TEXT NOT NULL, entry TEXT NOT NULL
    );
    CREATE INDEX runs_by_job ON runs (job_id, seq);

    -- These outlive their jobs, so that a second import brings back none that has gone.
    CREATE TABLE imported (id TEXT PRIMARY KEY) WITHOUT ROWID;
    """,
)
_DELETE = "DELETE FROM jobs WHERE id = ?"


def path_of(paths: Paths) -> Path:
    return paths.data / STORE_FILE


@asynccontextmanager
async def open_store(paths: Paths) -> AsyncIterator[JobStore]:
    async with Database(path_of(paths), MIGRATIONS) as database:
        yield JobStore(database)


class JobStore:
    """Jobs and their run history. Each method is one transaction, and callbacks run in it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def jobs(self) -> list[Job]:
        return await self._database.read(_jobs)

    async def get(self, id: str) -> Job:
        return await self._database.read(lambda connection: _require(connection, id))

    async def runs(self, job_id: str | None) -> list[RunEntry]:
        """Return the runs of one job or of all, newest first."""

        def read(connection: Connection) -> list[RunEntry]:
            sql = "SELECT entry FROM runs WHERE ?1 IS NULL OR job_id = ?1 ORDER BY seq DESC"
            rows = connection.execute(sql, (job_id,))
            return [RunEntry.model_validate_json(entry) for (entry,) in rows]

        return await self._database.read(read)

    async def add(self, job: Job) -> None:
        def write(connection: Connection) -> None:
            check_job_limit(_count(connection))
            _insert(connection, job)

        await self._database.write(write)

    async def add_imported(self, choose: Callable[[set[str], int], list[Job]]) -> None:
        """Add the jobs that `choose` returns, given the ids in use and the number of jobs."""

        def write(connection: Connection) -> None:
            rows = connection.execute("SELECT id FROM imported UNION SELECT id FROM jobs")
            for job in choose({id for (id,) in rows}, _count(connection)):
                _insert(connection, job)
                connection.execute("INSERT INTO imported VALUES (?)", (job.id,))

        await self._database.write(write)

    async def update(self, id: str, change: Callable[[Job], Job]) -> Job:
        return await self._database.write(lambda each: _save(each, change(_require(each, id))))

    async def update_all(self, change: Callable[[list[Job]], list[Job]]) -> list[Job]:
        """Pass every job through `change`, and save those that it replaces."""

        def write(connection: Connection) -> list[Job]:
            before = {job.id: job for job in _jobs(connection)}
            after = change(list(before.values()))
            return [job if job is before[job.id] else _save(connection, job) for job in after]

        return await self._database.write(write)

    async def remove(self, id: str) -> None:
        await self._database.execute(_DELETE, id)

    async def finish_run(self, entry: RunEntry, change: Callable[[Job], Job | None]) -> Job | None:
        """Record a run, and change its job if that still exists. None from `change` removes it."""

        def write(connection: Connection) -> Job | None:
            _add_run(connection, entry)
            if (job := _find(connection, entry.job_id)) and (job := change(job)):
                return _save(connection, job)
            connection.execute(_DELETE, (entry.job_id,))
            return None

        return await self._database.write(write)


def check_job_limit(job_count: int) -> None:
    if job_count >= MAX_JOBS:
        raise ClawError(f"there are {MAX_JOBS} jobs, which is the most; remove some first")


def _count(connection: Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM jobs").fetchone()[0])


def _jobs(connection: Connection) -> list[Job]:
    rows = connection.execute("SELECT job FROM jobs ORDER BY rowid")
    return [Job.model_validate_json(row[0]) for row in rows]


def _find(connection: Connection, id: str) -> Job | None:
    row = connection.execute("SELECT job FROM jobs WHERE id = ?", (id,)).fetchone()
    return Job.model_validate_json(row[0]) if row else None


def _require(connection: Connection, id: str) -> Job:
    if job := _find(connection, id):
        return job
    raise ClawError(f"cron job not found: {id[:128]}")  # Upstream's clients look for these words.


def _insert(connection: Connection, job: Job) -> None:
    connection.execute("INSERT INTO jobs VALUES (?, ?)", (job.id, job.model_dump_json()))


def _save(connection: Connection, job: Job) -> Job:
    connection.execute("UPDATE jobs SET job = ? WHERE id = ?", (job.model_dump_json(), job.id))
    return job


def _add_run(connection: Connection, entry: RunEntry) -> None:
    connection.execute(
        "INSERT OR IGNORE INTO runs (run_id, job_id, entry) VALUES (?, ?, ?)",
        (entry.run_id, entry.job_id, entry.model_dump_json()),
    )
    connection.execute(
        "DELETE FROM runs WHERE job_id = ?1 AND seq <= "
        "(SELECT seq FROM runs WHERE job_id = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
        (entry.job_id, MAX_RUNS_PER_JOB),
    )
    connection.execute(
        "DELETE FROM runs WHERE seq <= (SELECT seq FROM runs ORDER BY seq DESC LIMIT 1 OFFSET ?)",
        (MAX_RUNS,),
    )
