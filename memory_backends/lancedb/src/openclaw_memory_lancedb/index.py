"""One space's index: keywords, and meaning where there is an embedder."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from openclaw import Host, MemoryHit, MemoryHits, MemoryNote, MemorySpace, describe_error
from openclaw_memory_lancedb.embeddings import LanceEmbeddings
from openclaw_memory_lancedb.store import LanceError, LanceStore

CANDIDATES = 48


class LanceIndex:
    """Implements `MemoryIndex`."""

    def __init__(self, host: Host, space: MemorySpace) -> None:
        embedder = space.embedder if space.vector_weight else None
        self._store = LanceStore(space.cache, embedder.model if embedder else None)
        self._embeddings = LanceEmbeddings(host, space, embedder, self._store) if embedder else None
        self._total = 0

    async def open(self) -> None:
        await self._store.open()
        self._total = await self._store.count()
        if self._embeddings:
            await self._embeddings.open(self._total)

    async def aclose(self) -> None:
        if self._embeddings:
            await self._embeddings.catch_up.close()
        await self._store.close()

    async def fingerprints(self) -> Mapping[str, str]:
        return await self._store.fingerprints()

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        before, after = await self._store.update(changed, removed)
        self._total += len(after) - len(before)
        if self._embeddings:
            await self._embeddings.on_update(before, after, self._total)

    async def settle(self) -> None:
        if self._embeddings:
            await self._embeddings.catch_up.settle()
        await self._store.settle()

    async def search(self, query: str, limit: int) -> MemoryHits:
        count, degraded = max(CANDIDATES, 2 * limit), None
        scores = await self._store.search(query, count)
        if self._embeddings and self._total:
            try:
                scores, degraded = await self._embeddings.blend(query, scores, count)
            except LanceError:
                raise
            except Exception as error:
                degraded = f"keywords only: {describe_error(error)}"
        best = sorted(filter(scores.get, scores), key=lambda c: (scores[c], c), reverse=True)
        return MemoryHits([MemoryHit(chunk, scores[chunk]) for chunk in best[:limit]], degraded)

    async def read(self, path: str) -> str | None:
        return None

    async def status(self) -> Mapping[str, Any]:
        status: dict[str, Any] = {"chunks": self._total}
        if self._embeddings:
            status |= {
                "embedded": self._embeddings.embedded,
                "degraded": self._embeddings.catch_up.error,
            }
        return status
