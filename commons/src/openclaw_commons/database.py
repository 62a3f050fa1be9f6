"""SQLite off the event loop, with versioned schemas and one sync for many writers."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from filelock import FileLock

from openclaw import ClawError
from openclaw_commons.batches import BatchThread
from openclaw_commons.private import make_folder

T = TypeVar("T")

BUSY_SECONDS = 10.0
NEARLY_FULL_BYTES = 2**16


class StorageError(ClawError):
    """A database cannot be read or written: the disk is full, say, or the file is damaged."""


class _Job(NamedTuple):
    work: Callable[[sqlite3.Connection], Any]
    writes: bool


class Database:
    """An SQLite file, served by one thread. Use it as `async with Database(...) as database`.

    `migrations[n]` is the SQL script that takes the file from version n to n + 1. Never change
    one that has been released. Work is done in the order in which it was queued, even if
    its caller is cancelled meanwhile.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._migrations = migrations
        self._thread: BatchThread[_Job] | None = None

    async def __aenter__(self) -> Self:
        connection = await asyncio.to_thread(self._connect)
        self._thread = BatchThread(partial(self._transact, connection), connection.close)
        return self

    async def __aexit__(self, *_: object) -> None:
        thread, self._thread = self._thread, None
        if thread:
            await thread.close()

    def read(self, work: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        return self._submit(work, writes=False)

    def write(self, work: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        """Do `work`, which must not commit, atomically. The result comes once it is synced."""
        return self._submit(work, writes=True)

    def query(self, sql: str, *values: object) -> asyncio.Future[list[sqlite3.Row]]:
        return self.read(lambda connection: connection.execute(sql, values).fetchall())

    def execute(self, sql: str, *values: object) -> asyncio.Future[int]:
        """Write with one statement, and return how many rows it changed."""
        return self.write(lambda connection: connection.execute(sql, values).rowcount)

    def _submit(self, work: Callable[..., T], *, writes: bool) -> asyncio.Future[T]:
        if not self._thread:
            raise StorageError(f"{self.path} is closed")
        return self._thread.hand_in(_Job(work, writes))

    def _connect(self) -> sqlite3.Connection:
        try:
            make_folder(self.path.parent)
            # Two processes may find the file new or outdated at the same moment.
            with FileLock(f"{self.path}.lock", mode=0o600), ExitStack() as on_failure:
                if not self.path.exists():  # Closing a handle would drop this process's locks.
                    self.path.touch(mode=0o600)
                    on_failure.callback(self._remove_if_empty)
                connection = sqlite3.connect(
                    self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                on_failure.callback(connection.close)
                connection.row_factory = sqlite3.Row
                self._migrate(connection)
                on_failure.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise self._storage_error(error) from None
        return connection

    def _remove_if_empty(self) -> None:
        """On a full disk a new file stays empty, and would later seem to have lost its data."""
        if not self.path.stat().st_size:
            self.path.unlink()

    def _migrate(self, connection: sqlite3.Connection) -> None:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise StorageError(f"{self.path} was written by a newer release; upgrade claw")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        for number, script in enumerate(self._migrations[version:], version + 1):
            connection.executescript(
                f"BEGIN IMMEDIATE; {script}\n; PRAGMA user_version = {number}; COMMIT;"
            )

    def _transact(self, connection: sqlite3.Connection, batch: list[_Job]) -> list[Any]:
        results: list[Any] = []
        begin = "BEGIN IMMEDIATE" if any(job.writes for job in batch) else "BEGIN"
        try:
            connection.execute(begin)
            for job in batch:
                if results:  # Each statement costs the loop a turn at the interpreter's lock.
                    connection.execute("SAVEPOINT job")
                try:
                    results.append(job.work(connection))
                except Exception as error:
                    if not connection.in_transaction:  # SQLite gave up the whole batch.
                        raise
                    if results:
                        connection.execute("ROLLBACK TO job")
                    else:
                        connection.rollback()
                        connection.execute(begin)
                    results.append(self._translate(error))
            connection.execute("COMMIT")
        except Exception as error:
            with suppress(sqlite3.Error):
                connection.rollback()
            return [self._translate(error) for _ in batch]
        return results

    def _translate(self, error: Exception) -> Exception:
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
            return self._storage_error(error)
        return error

    def _storage_error(self, error: Exception) -> StorageError:
        # With no room for its shared memory SQLite says "I/O error", as of a dying disk.
        with suppress(OSError):
            if "I/O" in str(error) and shutil.disk_usage(self.path.parent).free < NEARLY_FULL_BYTES:
                return StorageError(f"{self.path}: the disk is full")
        return StorageError(f"{self.path}: {error}")
