"""One space's index: keywords, vectors, and how the two are mixed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from openclaw import (
    Host,
    MemoryHit,
    MemoryHits,
    MemoryNote,
    MemorySpace,
    describe_error,
    lazy_imports,
    resolve_lazy,
)
from openclaw_commons.damage import is_damage, noting_damage
from openclaw_commons.database import StorageError
from openclaw_commons.hybrid import blend
from openclaw_memory_sqlite.keyword_store import KeywordMatches
from openclaw_memory_sqlite.store import ChunkStore, open_store

with lazy_imports():  # numpy takes a tenth of a second to import.
    from openclaw_memory_sqlite.vectors import VectorSearch

CANDIDATES = 48


class SqliteIndex:
    """Implements `MemoryIndex`."""

    def __init__(
        self, space: MemorySpace, store: ChunkStore, total: int, vectors: VectorSearch | None
    ) -> None:
        self._space, self._store, self._total, self._vectors = space, store, total, vectors

    async def fingerprints(self) -> Mapping[str, str]:
        async with noting_damage(self._space.cache):
            return await self._store.fingerprints()

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        async with noting_damage(self._space.cache):
            gone = await self._store.update(changed, removed)
            self._total = await self._store.count()
        if self._vectors:
            self._vectors.on_update(gone)

    async def settle(self) -> None:
        if self._vectors:
            await self._vectors.catch_up.settle()

    async def search(self, query: str, limit: int) -> MemoryHits:
        count, scores, degraded = max(CANDIDATES, 2 * limit), None, None
        async with noting_damage(self._space.cache):
            # Not awaited yet: it runs while the query is embedded.
            matches = self._store.keywords.search(query, count, self._total)
            if self._vectors and self._total:
                try:
                    scores, degraded = await self._hybrid(self._vectors, query, matches, count)
                except Exception as error:
                    if isinstance(error, StorageError) and is_damage(error):
                        raise
                    degraded = f"keywords only: {describe_error(error)}"
            if scores is None:
                scores = await self._store.keywords.scores(await matches)
            best = sorted(filter(scores.get, scores), key=lambda n: (-scores[n], -n))[:limit]
            chunks = await self._store.chunks(best)
        return MemoryHits([MemoryHit(chunks[n], scores[n]) for n in best if n in chunks], degraded)

    async def read(self, path: str) -> str | None:
        return None

    async def status(self) -> Mapping[str, Any]:
        status: dict[str, Any] = {"chunks": self._total}
        if self._vectors and self._space.embedder:
            status["embedded"] = await self._store.count_embedded(self._space.embedder.model)
            status["degraded"] = self._vectors.catch_up.error
        return status

    async def _hybrid(
        self, vectors: VectorSearch, query: str, matches: Awaitable[KeywordMatches], count: int
    ) -> tuple[dict[int, float], str | None]:
        vector = await vectors.embed_query(query)
        nearest = await vectors.nearest(vector, count)
        words = await self._store.keywords.scores(await matches, nearest)
        cosines = await vectors.cosines(vector, {*nearest, *words})
        scores = blend(words, cosines, count, self._space.vector_weight)
        return scores, vectors.catch_up.shortfall(vectors.matrix.size, self._total)


@asynccontextmanager
async def open_index(host: Host, space: MemorySpace) -> AsyncIterator[SqliteIndex]:
    async with AsyncExitStack() as stack:
        async with noting_damage(space.cache):
            store = await stack.enter_async_context(open_store(space.cache))
            total = await store.count()
        vectors = None
        if space.embedder and space.vector_weight:
            await asyncio.to_thread(resolve_lazy, VectorSearch)
            vectors = VectorSearch(host, space, space.embedder, store)
            stack.push_async_callback(vectors.catch_up.close)
        yield SqliteIndex(space, store, total, vectors)
