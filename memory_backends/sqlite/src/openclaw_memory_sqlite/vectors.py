"""Embedding in the background, and search by meaning."""

import asyncio
from collections.abc import Collection, Sequence

from openclaw import Embedder, Host, MemorySpace
from openclaw_commons.hybrid import CatchUp, parts_of
from openclaw_memory_sqlite import matrix
from openclaw_memory_sqlite.store import ChunkStore, ChunkToEmbed

LOAD_BATCH = 2048
EMBED_BATCH = 32


class VectorSearch:
    """Searches by vector, and fills the matrix in the background.

    A pass walks the chunks by id, and takes each vector from the cache or the embedder.
    """

    def __init__(
        self, host: Host, space: MemorySpace, embedder: Embedder, store: ChunkStore
    ) -> None:
        self.catch_up = CatchUp(host, self._load_next)
        self.matrix = matrix.VectorMatrix()
        self._report, self._embedder, self._store = space.report, embedder, store
        self._last_id = 0
        self._gone_meanwhile: set[int] = set()

    def on_update(self, gone: Collection[int]) -> None:
        self.catch_up.is_behind = True
        if gone:
            self.matrix = self.matrix.without(gone)
            if self.catch_up.is_running:
                self._gone_meanwhile.update(gone)

    async def embed_query(self, query: str) -> matrix.Floats:
        answer = await self.catch_up.embed_query(self._embedder, query)
        vector: matrix.Floats = matrix.normalise([answer])[0]
        return vector

    async def nearest(self, query: matrix.Floats, limit: int) -> list[int]:
        return await asyncio.to_thread(self.matrix.nearest, query, limit)

    async def cosines(self, query: matrix.Floats, ids: Collection[int]) -> dict[int, float]:
        packed = await self._store.vectors(self._embedder.model, ids)
        return await asyncio.to_thread(matrix.cosines_of, query, packed)

    async def _load_next(self) -> bool:
        chunks = await self._store.chunks_after(self._embedder.model, self._last_id, LOAD_BATCH)
        missing = sum(chunk.vector is None for chunk in chunks)
        self.catch_up.has_backlog = missing > 4 * EMBED_BATCH
        total = await self._store.count() if missing else 0
        step = EMBED_BATCH if missing else LOAD_BATCH
        for start in range(0, len(chunks), step):
            batch = chunks[start : start + step]
            if missing:
                self._report("embedding", self.matrix.size, total)
            made = await self._embed([chunk for chunk in batch if chunk.vector is None])
            vectors = {
                chunk.id: chunk.vector or made[chunk.digest]
                for chunk in batch
                if chunk.id not in self._gone_meanwhile
            }
            self.matrix = self.matrix.with_added(vectors) if vectors else self.matrix
            self._last_id, self.catch_up.error = batch[-1].id, None
        self._gone_meanwhile.clear()
        if not chunks:
            self._report("embedding", self.matrix.size, self.matrix.size)
        return bool(chunks)

    async def _embed(self, chunks: Sequence[ChunkToEmbed]) -> dict[bytes, bytes]:
        if not chunks:
            return {}
        parts = {chunk.digest: parts_of(chunk.text) for chunk in chunks}
        texts = list(dict.fromkeys(text for each in parts.values() for text in each))
        answer = await self._embedder.embed(texts, is_query=False)

        def pack() -> dict[bytes, tuple[bytes, bytes]]:
            vectors, place = matrix.normalise(answer), {text: n for n, text in enumerate(texts)}
            return {d: matrix.pack(vectors[[place[t] for t in each]]) for d, each in parts.items()}

        packed = await asyncio.to_thread(pack)
        await self._store.save_vectors(self._embedder.model, packed)
        return {digest: whole for digest, (whole, _) in packed.items()}
