"""Keeps the store in step with an agent's folders and transcripts."""

import asyncio
from collections import deque

from openclaw import ClawError, Host, MemoryNote
from openclaw_commons.chunks import chunks_of
from openclaw_memory_qmd import sources
from openclaw_memory_qmd.settings import QmdSettings
from openclaw_memory_qmd.sources import ExternalSource, SourceFile, SourceListing
from openclaw_memory_qmd.store import QmdStore

BATCH_CHARS = 1024 * 1024
CHUNK_BYTES = 800


class ExternalFiles:
    """Lists an agent's external sources, and stages the files that have changed."""

    def __init__(self, host: Host, agent_id: str, store: QmdStore) -> None:
        self.problems: list[str] = []
        self.collections: dict[str, int] = {}
        """How many files each has."""
        self._host, self._agent_id, self._store = host, agent_id, store
        self._listings: dict[ExternalSource, tuple[float, SourceListing]] = {}

    async def refresh(self, *, force: bool) -> None:
        if force:
            self._listings = {}
        files, problems = await asyncio.to_thread(self._list)
        known = await self._store.fingerprints(is_external=True)
        stale = deque(each for each in files.items() if known.get(each[0]) != each[1].fingerprint)
        removed = list(known.keys() - files.keys())
        while stale or removed:
            notes = await asyncio.to_thread(self._read, stale, removed, problems)
            await self._store.stage(notes, removed, is_external=True)
            removed = []
        self.problems = problems

    async def read(self, path: str) -> str | None:
        """Return a cited file's text. The path is looked up in the listing, and never opened."""
        if not path.startswith("qmd/"):
            return None
        file = (await asyncio.to_thread(self._list)).files.get(path)
        try:
            return await asyncio.to_thread(sources.read, self._host, file) if file else None
        except ClawError:  # One bad file is no failure of the backend.
            return None

    def _list(self) -> SourceListing:
        host, now = self._host, self._host.clock.monotonic()
        interval = host.config.get(QmdSettings).qmd.update.interval_seconds
        whole, listings = SourceListing({}, []), {}
        for source in sources.sources_of(host, self._agent_id):
            earlier = self._listings.get(source)
            # A deleted conversation must go at once, whatever the interval.
            if not earlier or source.transcripts_of or now - earlier[0] >= interval:
                earlier = now, sources.list_files(host, source)
            listings[source] = earlier
            whole.files.update(earlier[1].files)
            whole.problems.extend(earlier[1].problems)
        self._listings = listings
        self.collections = {each.name: len(seen.files) for each, (_, seen) in listings.items()}
        return whole

    def _read(
        self, stale: deque[tuple[str, SourceFile]], removed: list[str], problems: list[str]
    ) -> list[MemoryNote]:
        notes, size = [], 0
        while stale and size < BATCH_CHARS:
            path, file = stale.popleft()
            try:
                text = sources.read(self._host, file)
            except ClawError as error:
                problems.append(str(error))
                removed.append(path)
            else:
                notes.append(
                    MemoryNote(path, file.fingerprint, chunks_of(path, text, CHUNK_BYTES, 0))
                )
                size += len(text)
        return notes
