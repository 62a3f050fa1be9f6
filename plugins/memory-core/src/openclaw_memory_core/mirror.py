"""One backend's index of one area, kept equal to the disk."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections import deque
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from openclaw import ClawError, Host, MemoryBackend, MemoryIndex, MemoryNote, MemorySpace
from openclaw_commons.private import make_folder
from openclaw_memory_core import chunking, files
from openclaw_memory_core.scopes import Area
from openclaw_memory_core.settings import Chunking
from openclaw_memory_core.survey import Stamp, Survey, Surveyor, is_settled

BATCH_BYTES = 1024 * 1024


@dataclass
class _Batch:
    changed: list[MemoryNote] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    settled: dict[str, Stamp] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


class Mirror:
    """Its caller must let only one of `refresh`, `wipe` and `close` run at a time."""

    def __init__(
        self, host: Host, backend: MemoryBackend, space: MemorySpace, area: Area, cut: Chunking
    ) -> None:
        self.name = backend.name
        self.fingerprints: dict[str, str] = {}
        self.skipped: list[str] = []
        self._host, self._backend, self._space, self._area = host, backend, space, area
        self._cut = cut
        self._surveyor = Surveyor(area)
        self._stack = AsyncExitStack()
        self.index: MemoryIndex | None = None
        self._stamps: dict[str, Stamp] = {}
        """The files that are known to be indexed as they are."""
        # Every change of the index changes this file. If it is not as we left it, another
        # process has been at work, or the folder was deleted, and the index is opened anew.
        self._marker = space.cache / ".revision"
        self._revision = b""

    async def refresh(self) -> MemoryIndex:
        survey, revision = await asyncio.to_thread(self._look)
        if not self.index or revision != self._revision:
            await self.close()
            self._revision = revision or await asyncio.to_thread(self._mark)
            index = await self._stack.enter_async_context(
                self._backend.open(self._host, self._space)
            )
            self.fingerprints = dict(await index.fingerprints())
            self._stamps = {
                path: stamp
                for path, stamp in survey.stamps.items()
                if self.fingerprints.get(path, "").startswith(self._describe(stamp))
            }
            self.index = index
        self.skipped = survey.problems
        if survey.stamps != self._stamps or len(self.fingerprints) != len(self._stamps):
            await self._catch_up(self.index, survey.stamps)
        return self.index

    async def close(self) -> None:
        self.index = None
        await self._stack.aclose()

    async def wipe(self) -> None:
        await self.close()
        await asyncio.to_thread(shutil.rmtree, self._space.cache, ignore_errors=True)

    async def _catch_up(self, index: MemoryIndex, stamps: dict[str, Stamp]) -> None:
        stale = deque(each for each in stamps.items() if self._stamps.get(each[0]) != each[1])
        batch, total = _Batch(removed=list(self.fingerprints.keys() - stamps.keys())), len(stale)
        for path in (*batch.removed, *(path for path, _ in stale)):
            self._stamps.pop(path, None)
        while True:
            await asyncio.to_thread(self._read, stale, batch)
            if batch.changed or batch.removed:
                # If the update is cut short, the index is opened anew to see what it holds.
                self.index = None
                await index.update(batch.changed, batch.removed)
                is_ours = await asyncio.to_thread(_read_marker, self._marker) == self._revision
                revision = await asyncio.to_thread(self._mark)
                self.index, self._revision = index, revision if is_ours else b"?"
                self._space.report("indexing", total - len(stale), total)
            self.fingerprints |= {note.path: note.fingerprint for note in batch.changed}
            for path in batch.removed:
                del self.fingerprints[path]
            self._stamps |= batch.settled
            self.skipped += batch.unreadable.values()
            if not stale:
                return
            batch = _Batch()

    def _read(self, stale: deque[tuple[str, Stamp]], batch: _Batch) -> None:
        size = 0
        while stale and size < BATCH_BYTES:
            path, stamp = stale.popleft()
            will_show_edits, text = is_settled(stamp), None
            try:
                if _is_garbled(path):
                    raise ClawError(
                        f"{path!a} has a line break or bad bytes in its name; rename it"
                    )
                text = files.read(self._area.locate(path), self._area.prefix + path)
            except ClawError as error:
                batch.unreadable[path] = str(error)
            if text is None:
                batch.removed += [path] if path in self.fingerprints else []
                continue
            size += len(text)
            fingerprint = f"{self._describe(stamp)}{crc32(text.encode()):08x}"
            if fingerprint != self.fingerprints.get(path):
                batch.changed.append(
                    MemoryNote(path, fingerprint, chunking.split(path, text, self._cut))
                )
            if will_show_edits:
                batch.settled[path] = stamp

    def _describe(self, stamp: Stamp) -> str:
        facts = (chunking.VERSION, self._cut.tokens, self._cut.overlap, *stamp)
        return "".join(f"{each}:" for each in facts)

    def _look(self) -> tuple[Survey, bytes]:
        return self._surveyor.survey(), _read_marker(self._marker)

    def _mark(self) -> bytes:
        revision = os.urandom(8).hex().encode()
        try:
            make_folder(self._space.cache)
            self._marker.touch(mode=0o600)
            self._marker.write_bytes(revision)
        except OSError as error:
            raise ClawError(f"{self._space.cache} cannot be written: {error.strerror}") from None
        return revision


def _read_marker(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _is_garbled(path: str) -> bool:
    return any(each < " " or "\ud800" <= each <= "\udfff" for each in path)
