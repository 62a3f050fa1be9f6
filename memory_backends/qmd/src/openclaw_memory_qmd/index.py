"""One memory space, searched by qmd."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from openclaw import Host, MemoryHit, MemoryHits, MemoryIndex, MemoryNote, MemorySpace
from openclaw_commons.damage import clear_if_damaged, noting_damage
from openclaw_memory_qmd.external_files import ExternalFiles
from openclaw_memory_qmd.program import CHUNKS, INDEX, QmdProgram
from openclaw_memory_qmd.semantic import SemanticSearch
from openclaw_memory_qmd.settings import QmdLimits
from openclaw_memory_qmd.store import FILE, QmdStore, open_store

MAX_PROBLEMS_SHOWN = 3


class QmdIndex:
    """Implements `MemoryIndex`."""

    def __init__(self, host: Host, space: MemorySpace, store: QmdStore) -> None:
        self._store, self._cache = store, space.cache
        self._program = QmdProgram(host, space.cache)
        self._is_account = space.scope == "account"
        self._external = ExternalFiles(host, space.agent_id, store)
        self.semantic = SemanticSearch(host, space, self._program, store)
        self._lock = asyncio.Lock()  # So that a burst of searches is no burst of processes.

    async def fingerprints(self) -> Mapping[str, str]:
        async with noting_damage(self._cache):
            return await self._store.fingerprints(is_external=False)

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        """Stage the changes. qmd rereads everything to update, so that waits for a search."""
        async with noting_damage(self._cache):
            await self._store.stage(changed, removed, is_external=False)

    async def settle(self) -> None:
        async with self._lock, noting_damage(self._cache):
            await self._catch_up(force=True)
        await self.semantic.settle()

    async def search(self, query: str, limit: int) -> MemoryHits:
        limits = self._program.settings.limits
        limit = min(limit, limits.max_results or limit)
        async with self._lock, noting_damage(self._cache):
            await self._catch_up(force=False)
            ranking = await self.semantic.search(query, limit)
            chunks = await self._store.look_up(list(ranking.scores))
        hits = [
            MemoryHit(chunks[name][0], score, chunks[name][1])
            for name, score in ranking.scores.items()
            if name in chunks
        ]
        return MemoryHits(list(_truncated(limits, hits[:limit])), self._degraded(ranking.warnings))

    async def read(self, path: str) -> str | None:
        return await self._external.read(path) if self._is_account else None

    async def status(self) -> Mapping[str, Any]:
        async with self._lock, noting_damage(self._cache):
            version = await self._program.version()
            await self._catch_up(force=False)
        return {
            "program": version,
            "searchMode": self.semantic.mode,
            "chunks": await self._store.count(),
            "collections": self._external.collections,
            "degraded": self._degraded(self.semantic.failures),
        }

    async def _catch_up(self, *, force: bool) -> None:
        if self._is_account:
            await self._external.refresh(force=force)
            await self._store.show_notes(self._program.settings.include_default_memory)
        if not await asyncio.to_thread((self._cache / INDEX).exists):
            await self._store.mark_lost()  # qmd would make an empty one, and find nothing.
        progress = await self._store.progress()
        if progress.indexed != progress.staged:
            await self._program.run(self._program.settings.update.update_timeout_ms, "update")
            await self._store.mark_indexed(progress.staged)
        await self.semantic.catch_up()

    def _degraded(self, warnings: Sequence[str]) -> str | None:
        problems = self._external.problems
        causes = [*warnings, *(f"not searched: {p}" for p in problems[:MAX_PROBLEMS_SHOWN])]
        if len(problems) > MAX_PROBLEMS_SHOWN:
            causes.append(f"nor {len(problems) - MAX_PROBLEMS_SHOWN} more")
        return "; ".join(causes) or None


def _truncated(limits: QmdLimits, hits: Sequence[MemoryHit]) -> Iterator[MemoryHit]:
    room = limits.max_injected_chars
    for hit in hits:
        chunk = hit.chunk
        if room is not None and room <= 0:
            return
        size = min(filter(None, (len(chunk.text), limits.max_snippet_chars, room)))
        text = chunk.text[:size]
        if size < len(chunk.text):
            text = text.rpartition("\n")[0] or text
        if room is not None:
            room -= size
        last = chunk.start_line + text.count("\n")
        yield hit._replace(chunk=chunk._replace(text=text, end_line=last))


@asynccontextmanager
async def open_index(host: Host, space: MemorySpace) -> AsyncIterator[MemoryIndex]:
    await asyncio.to_thread(clear_if_damaged, space.cache, FILE, INDEX)
    async with AsyncExitStack() as stack:
        async with noting_damage(space.cache):
            store = await stack.enter_async_context(open_store(space.cache, space.cache / CHUNKS))
        index = QmdIndex(host, space, store)
        stack.push_async_callback(index.semantic.close)
        yield index
