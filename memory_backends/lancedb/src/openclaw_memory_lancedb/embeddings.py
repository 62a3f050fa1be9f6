"""Keeps the table of vectors in step with the notes, in the background."""

from collections.abc import Iterable, Mapping
from itertools import islice

from openclaw import Embedder, Host, MemoryChunk, MemorySpace
from openclaw_commons.hybrid import CatchUp, blend, parts_of
from openclaw_memory_lancedb.store import LanceStore

EMBED_BATCH = 64


class LanceEmbeddings:
    """Embeds new chunks, prunes unused vectors, and blends vector scores into a search."""

    def __init__(
        self, host: Host, space: MemorySpace, embedder: Embedder, store: LanceStore
    ) -> None:
        self.catch_up = CatchUp(host, self._do_next_batch)
        self._space, self._embedder, self._store = space, embedder, store
        self._missing: set[str] = set()
        self._unused: set[str] = set()
        """Texts that a file has lost. Another may still have them."""
        self._total = 0

    @property
    def embedded(self) -> int:
        return max(self._total - len(self._missing), 0)

    async def open(self, total: int) -> None:
        have, wanted = await self._store.embedded_digests(), await self._store.digests()
        self._queue(have - wanted, wanted - have, total)

    async def on_update(self, before: Iterable[str], after: Iterable[str], total: int) -> None:
        old, new = set(before), set(after)
        have = await self._store.embedded_digests(new)
        self._queue(old - new, new - have, total)

    async def blend(
        self, query: str, words: Mapping[MemoryChunk, float], count: int
    ) -> tuple[dict[MemoryChunk, float], str | None]:
        vector = await self.catch_up.embed_query(self._embedder, query)
        shortfall = self.catch_up.shortfall(self.embedded, self._total)
        found = await self._store.cosines(vector, count, words)
        return blend(words, found, count, self._space.vector_weight), shortfall

    def _queue(self, unused: set[str], missing: set[str], total: int) -> None:
        self._unused |= unused
        self._missing |= missing
        self._total = total
        self.catch_up.is_behind = True
        self.catch_up.has_backlog = len(self._missing) > 2 * EMBED_BATCH

    async def _do_next_batch(self) -> bool:
        self._space.report("embedding", self.embedded, self._total)
        if self._unused:
            digests = set(islice(self._unused, 32 * EMBED_BATCH))
            self._unused -= digests
            await self._store.prune_vectors(digests)
        elif self._missing:
            await self._embed(list(islice(self._missing, EMBED_BATCH)))
        else:
            return False
        return True

    async def _embed(self, digests: list[str]) -> None:
        texts = await self._store.texts(digests)
        self._missing -= {*digests} - texts.keys()
        if parts := {key: parts_of(text) for key, text in texts.items()}:
            distinct = list(dict.fromkeys(part for each in parts.values() for part in each))
            answer = await self._embedder.embed(distinct, is_query=False)
            vectors = dict(zip(distinct, answer, strict=True))
            made = {key: [vectors[part] for part in each] for key, each in parts.items()}
            await self._store.add_vectors(made)
            self._missing -= parts.keys()
