"""One space's folder of tables, and the threads that work on it."""

from __future__ import annotations

import asyncio
import logging
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import lancedb
from filelock import FileLock, Timeout

from openclaw import ClawError, describe_error
from openclaw_commons.text import one_line
from openclaw_memory_lancedb.notes import Notes
from openclaw_memory_lancedb.vectors import Vectors

log = logging.getLogger(__name__)

T = TypeVar("T")

# The version is in the name: another release builds an index of its own instead of migrating.
FOLDER = "tables-1"
LOCK_SECONDS = 60
INDEX_CACHE_BYTES = 256 * 2**20
METADATA_CACHE_BYTES = 16 * 2**20


class Store:
    """Reads run side by side. Writes take turns, also with other processes."""

    notes: Notes
    vectors: Vectors

    def __init__(self, cache: Path, model: str | None) -> None:
        self._cache, self._model = cache, model
        self._suspect = cache / "suspect"
        self._writer = ThreadPoolExecutor(1, "lancedb-writer")

    async def open(self) -> None:
        await self.write(self._open)

    async def read(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(self._guarded, work)

    async def write(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._writer.submit(self._locked, work))

    def tidy_later(self, tidy: Callable[[], None]) -> None:
        def work() -> None:
            try:
                self._locked(tidy)
            except ClawError as error:
                log.warning("the memory index was not compacted: %s", error)

        self._writer.submit(work)

    async def close(self) -> None:
        await asyncio.to_thread(self._writer.shutdown)

    def _open(self) -> None:
        """After any failure everything is read once, and an index that cannot be is made anew."""
        try:
            self._connect()
            if self._suspect.exists():
                self.notes.read_all()
                if self._model:
                    self.vectors.read_all()
        except Exception as error:
            log.warning("the LanceDB index is damaged, and is rebuilt: %s", describe_error(error))
            shutil.rmtree(self._cache / FOLDER, ignore_errors=True)
            self._connect()
        self._suspect.unlink(missing_ok=True)

    def _connect(self) -> None:
        session = lancedb.Session(INDEX_CACHE_BYTES, METADATA_CACHE_BYTES)
        # Each read looks for the newest version, since another process may have removed ours.
        database = lancedb.connect(
            self._cache / FOLDER, read_consistency_interval=timedelta(0), session=session
        )
        self.notes = Notes(database)
        if self._model:
            self.vectors = Vectors(database, self._model)

    def _locked(self, work: Callable[[], T]) -> T:
        def alone() -> T:
            with FileLock(self._cache / "write.lock", timeout=LOCK_SECONDS, mode=0o600):
                return work()

        return self._guarded(alone)

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except ClawError:
            raise
        except Timeout:
            raise ClawError("another process is changing the LanceDB index") from None
        except Exception as error:
            with suppress(OSError):
                self._suspect.touch()
            raise LanceError(f"LanceDB failed: {one_line(describe_error(error), 300)}") from error


class LanceError(ClawError):
    """The fault is the index's own, rather than the embedder's."""
