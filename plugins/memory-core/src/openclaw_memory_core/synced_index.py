"""Keeps a backend's index of one area equal to the files on disk."""

import asyncio
import os
import shutil
from collections import deque
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from zlib import crc32

from openclaw import ClawError, Host, MemoryBackend, MemoryIndex, MemoryNote, MemorySpace
from openclaw_commons.chunks import chunks_of
from openclaw_commons.private import make_folder
from openclaw_memory_core.scanner import FileStamp, NoteScan, NoteScanner, is_stable
from openclaw_memory_core.scopes import MemoryArea
from openclaw_memory_core.settings import ChunkSettings

BATCH_BYTES = 1024 * 1024
BYTES_PER_TOKEN = 4
CHUNKER_VERSION = 1


@dataclass
class _Batch:
    changed: list[MemoryNote] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    stable: dict[str, FileStamp] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


class SyncedIndex:
    """A backend's index, which `refresh` opens and brings up to date.

    Its caller must let only one of `refresh`, `wipe` and `close` run at a time.
    """

    def __init__(
        self,
        host: Host,
        backend: MemoryBackend,
        space: MemorySpace,
        area: MemoryArea,
        chunking: ChunkSettings,
    ) -> None:
        self.name = backend.name
        self.fingerprints: dict[str, str] = {}
        self.skipped: list[str] = []
        self._host, self._backend, self._space, self._area = host, backend, space, area
        self._chunking = chunking
        self._scanner = NoteScanner(area)
        self._stack = AsyncExitStack()
        self.index: MemoryIndex | None = None
        self._stamps: dict[str, FileStamp] = {}
        """The files that are known to be indexed in their current state."""
        # Every change of the index changes this file. If it is not as we left it, another
        # process has written to the index, or the folder was deleted, and it is reopened.
        self._revision_file = space.cache / ".revision"
        self._revision = b""

    async def refresh(self) -> MemoryIndex:
        scan, revision = await asyncio.to_thread(self._scan)
        if not self.index or revision != self._revision:
            await self.close()
            self._revision = revision or await asyncio.to_thread(self._write_revision)
            index = await self._stack.enter_async_context(
                self._backend.open(self._host, self._space)
            )
            self.fingerprints = dict(await index.fingerprints())
            self._stamps = {
                path: stamp
                for path, stamp in scan.stamps.items()
                if self.fingerprints.get(path, "").startswith(self._fingerprint_prefix(stamp))
            }
            self.index = index
        self.skipped = scan.problems
        if scan.stamps != self._stamps or len(self.fingerprints) != len(self._stamps):
            await self._sync(self.index, scan.stamps)
        return self.index

    async def close(self) -> None:
        self.index = None
        await self._stack.aclose()

    async def wipe(self) -> None:
        await self.close()
        await asyncio.to_thread(shutil.rmtree, self._space.cache, ignore_errors=True)

    async def _sync(self, index: MemoryIndex, stamps: dict[str, FileStamp]) -> None:
        stale = deque(each for each in stamps.items() if self._stamps.get(each[0]) != each[1])
        batch, total = _Batch(removed=list(self.fingerprints.keys() - stamps.keys())), len(stale)
        for path in (*batch.removed, *(path for path, _ in stale)):
            self._stamps.pop(path, None)
        while True:
            await asyncio.to_thread(self._fill_batch, stale, batch)
            if batch.changed or batch.removed:
                # If the update is cut short, the index is reopened to see what it holds.
                self.index = None
                await index.update(batch.changed, batch.removed)
                found = await asyncio.to_thread(self._read_revision)
                written = await asyncio.to_thread(self._write_revision)
                self.index, self._revision = index, written if found == self._revision else b"?"
                self._space.report("indexing", total - len(stale), total)
            self.fingerprints |= {note.path: note.fingerprint for note in batch.changed}
            for path in batch.removed:
                del self.fingerprints[path]
            self._stamps |= batch.stable
            self.skipped += batch.unreadable.values()
            if not stale:
                return
            batch = _Batch()

    def _fill_batch(self, stale: deque[tuple[str, FileStamp]], batch: _Batch) -> None:
        size = 0
        while stale and size < BATCH_BYTES:
            path, stamp = stale.popleft()
            was_stable, text = is_stable(stamp), None
            try:
                if _has_bad_name(path):
                    raise ClawError(
                        f"{path!a} has a line break or bad bytes in its name; rename it"
                    )
                text = self._area.read(path)
            except ClawError as error:
                batch.unreadable[path] = str(error)
            if text is None:
                batch.removed += [path] if path in self.fingerprints else []
                continue
            size += len(text)
            fingerprint = f"{self._fingerprint_prefix(stamp)}{crc32(text.encode()):08x}"
            if fingerprint != self.fingerprints.get(path):
                batch.changed.append(self._chunked(path, fingerprint, text))
            if was_stable:
                batch.stable[path] = stamp

    def _chunked(self, path: str, fingerprint: str, text: str) -> MemoryNote:
        limit, tokens = self._chunking.tokens * BYTES_PER_TOKEN, self._chunking.overlap
        overlap = limit // 4 if tokens is None else tokens * BYTES_PER_TOKEN
        return MemoryNote(path, fingerprint, chunks_of(path, text, limit, overlap))

    def _fingerprint_prefix(self, stamp: FileStamp) -> str:
        parts = (CHUNKER_VERSION, self._chunking.tokens, self._chunking.overlap, *stamp)
        return "".join(f"{each}:" for each in parts)

    def _scan(self) -> tuple[NoteScan, bytes]:
        return self._scanner.scan(), self._read_revision()

    def _read_revision(self) -> bytes:
        try:
            return self._revision_file.read_bytes()
        except OSError:
            return b""

    def _write_revision(self) -> bytes:
        revision = os.urandom(8).hex().encode()
        try:
            make_folder(self._space.cache)
            self._revision_file.touch(mode=0o600)
            self._revision_file.write_bytes(revision)
        except OSError as error:
            raise ClawError(f"{self._space.cache} cannot be written: {error.strerror}") from None
        return revision


def _has_bad_name(path: str) -> bool:
    return any(each < " " or "\ud800" <= each <= "\udfff" for each in path)
