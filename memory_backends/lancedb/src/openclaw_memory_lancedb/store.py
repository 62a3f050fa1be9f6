"""One space's folder of tables, and the threads that work on it."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import lancedb
from filelock import FileLock, Timeout

from openclaw import ClawError, MemoryChunk, MemoryNote, describe_error
from openclaw_commons.text import one_line
from openclaw_memory_lancedb.note_store import NoteTable
from openclaw_memory_lancedb.tables import key_of
from openclaw_memory_lancedb.vector_store import Vector, VectorTable

log = logging.getLogger(__name__)

T = TypeVar("T")

# The version is in the name: another release builds an index of its own instead of migrating.
FOLDER = "tables-1"
LOCK_SECONDS = 60
MAX_COPIES = 3
INDEX_CACHE_BYTES = 256 * 2**20
METADATA_CACHE_BYTES = 16 * 2**20


class LanceStore:
    """One space's tables. Reads run side by side; writes take turns, also across processes."""

    _notes: NoteTable
    _vectors: VectorTable

    def __init__(self, cache: Path, model: str | None) -> None:
        self._cache, self._model = cache, model
        self._failure_mark = cache / "suspect"
        self._writer = ThreadPoolExecutor(1, "lancedb-writer")

    async def open(self) -> None:
        await self._write(self._open)

    async def close(self) -> None:
        await asyncio.to_thread(self._writer.shutdown)

    async def settle(self) -> None:
        """Wait for all queued writes and compactions."""
        await self._write(lambda: None)

    async def count(self) -> int:
        return await self._read(self._notes.count)

    async def fingerprints(self) -> dict[str, str]:
        return await self._read(self._notes.fingerprints)

    async def update(
        self, changed: Sequence[MemoryNote], removed: Collection[str]
    ) -> tuple[list[str], list[str]]:
        """Apply the changes, and return the digests of these files' chunks, before and after."""
        digests = await self._write(lambda: self._notes.update(changed, removed))
        self._maintain_later(self._notes.maintain)
        return digests

    async def search(self, query: str, limit: int) -> dict[MemoryChunk, float]:
        return await self._read(lambda: self._notes.search(query, limit))

    async def digests(self) -> set[str]:
        return await self._read(self._notes.digests)

    async def embedded_digests(self, only: Collection[str] | None = None) -> set[str]:
        return await self._read(lambda: self._vectors.digests(only))

    async def texts(self, digests: Collection[str]) -> dict[str, str]:
        return await self._read(lambda: self._notes.texts(digests))

    async def add_vectors(self, parts: Mapping[str, Sequence[Vector]]) -> None:
        await self._write(lambda: self._vectors.add(parts))
        self._maintain_later(self._vectors.maintain)

    async def prune_vectors(self, digests: set[str]) -> None:
        """Remove the vectors of those of these texts that no chunk has."""
        await self._write(lambda: self._vectors.remove(digests - self._notes.digests(digests)))
        self._maintain_later(self._vectors.maintain)

    async def cosines(
        self, query: Vector, count: int, also: Collection[MemoryChunk]
    ) -> dict[MemoryChunk, float]:
        """Score the `count` nearest chunks, and `also`."""

        def work() -> dict[MemoryChunk, float]:
            digests = {chunk: key_of(chunk.text) for chunk in also}
            near = self._vectors.cosines(query, count, digests.values())
            digests |= self._notes.chunks(near.keys() - digests.values(), MAX_COPIES)
            return {chunk: near[key] for chunk, key in digests.items() if key in near}

        return await self._read(work)

    async def _read(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(self._translating_errors, work)

    async def _write(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._writer.submit(self._locked, work))

    def _maintain_later(self, maintain: Callable[[], None]) -> None:
        def work() -> None:
            try:
                self._locked(maintain)
            except ClawError as error:
                log.warning("the memory index was not compacted: %s", error)

        self._writer.submit(work)

    def _open(self) -> None:
        """Connect. After any failure everything is read once, and rebuilt if it is unreadable."""
        try:
            self._connect()
            if self._failure_mark.exists():
                self._notes.read_all()
                if self._model:
                    self._vectors.read_all()
        except Exception as error:
            log.warning("the LanceDB index is damaged, and is rebuilt: %s", describe_error(error))
            shutil.rmtree(self._cache / FOLDER, ignore_errors=True)
            self._connect()
        self._failure_mark.unlink(missing_ok=True)

    def _connect(self) -> None:
        session = lancedb.Session(INDEX_CACHE_BYTES, METADATA_CACHE_BYTES)
        # Each read looks for the newest version, since another process may have removed ours.
        database = lancedb.connect(
            self._cache / FOLDER, read_consistency_interval=timedelta(0), session=session
        )
        self._notes = NoteTable(database)
        if self._model:
            self._vectors = VectorTable(database, self._model)

    def _locked(self, work: Callable[[], T]) -> T:
        def locked() -> T:
            with FileLock(self._cache / "write.lock", timeout=LOCK_SECONDS, mode=0o600):
                return work()

        return self._translating_errors(locked)

    def _translating_errors(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except ClawError:
            raise
        except Timeout:
            raise ClawError("another process is changing the LanceDB index") from None
        except Exception as error:
            with suppress(OSError):
                self._failure_mark.touch()
            raise LanceError(f"LanceDB failed: {one_line(describe_error(error), 300)}") from error


class LanceError(ClawError):
    """A failure of the index itself, rather than of the embedder."""
