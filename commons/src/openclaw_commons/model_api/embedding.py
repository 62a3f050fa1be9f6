"""What embedders that speak HTTP share: batching, limits, and checking the answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from openclaw import Host, ModelError
from openclaw_commons.model_api import HttpProvider

if TYPE_CHECKING:
    from openclaw_commons.model_api.transport import Target

# Fewer than any service allows, since the answer is parsed on the event loop.
MAX_TEXTS = 64
MARKER_TOKENS = 16  # Room for what a tokenizer or a service puts around each text.
SHORTEST_CUT = 32
RATE_LIMIT_WAITS = (2.0, 10.0, 60.0)
LONGEST_WAIT = 120.0


class Limits(NamedTuple):
    """A server's limits in tokens. Each byte counts as one, which is safe for any tokenizer."""

    text: int
    request: int


class HttpEmbedder(HttpProvider, ABC):
    """A base for an `Embedder` that speaks HTTP."""

    limits: Limits

    def __init__(self, host: Host, provider: str, name: str) -> None:
        super().__init__(host)
        self.name = name
        self.model = f"{provider}/{name}"

    @abstractmethod
    def request(self, texts: list[str], *, is_query: bool) -> tuple[Target, dict[str, Any]]: ...

    @abstractmethod
    def read(self, answer: Any) -> list[list[float]]:
        """Return the vectors in the order of the texts."""

    async def embed(self, texts: Sequence[str], *, is_query: bool) -> Sequence[Sequence[float]]:
        vectors: list[list[float]] = []
        try:
            for batch in _batches(texts, self.limits):
                vectors += await self._fitting(batch, is_query)
        except ModelError as error:
            raise ModelError(error.kind, f"{self.model}: {error}") from None
        return vectors

    async def _fitting(self, texts: list[str], is_query: bool) -> list[list[float]]:
        """Halve what a model's window cannot take, or one text would hold up all the others.

        Even Ollama, which is asked to cut texts itself, refuses some.
        """
        try:
            return await self._patiently(texts, is_query)
        except ModelError as error:
            if error.kind != "overflow" or (len(texts) == 1 and len(texts[0]) < 2 * SHORTEST_CUT):
                raise
        if not (half := len(texts) // 2):
            return await self._fitting([texts[0][: len(texts[0]) // 2]], is_query)
        first = await self._fitting(texts[:half], is_query)
        return first + await self._fitting(texts[half:], is_query)

    async def _patiently(self, texts: list[str], is_query: bool) -> list[list[float]]:
        """Someone is waiting for a query, so only documents sit out a rate limit."""
        for usual in () if is_query else RATE_LIMIT_WAITS:
            try:
                return await self._ask(texts, is_query)
            except ModelError as error:
                wait = error.retry_after or usual
                if error.kind != "rate_limit" or wait > LONGEST_WAIT:
                    raise
            await self._host.clock.sleep(wait)
        return await self._ask(texts, is_query)

    async def _ask(self, texts: list[str], is_query: bool) -> list[list[float]]:
        def checked(answer: Any) -> list[list[float]]:
            vectors = self.read(answer)
            if len(vectors) != len(texts):
                raise ValueError(f"{len(vectors)} vectors for {len(texts)} texts")
            if not all(0 < len(v) == len(vectors[0]) and isfinite(sum(v)) for v in vectors):
                raise ValueError("the vectors are empty, uneven or not numbers")
            return vectors

        target, body = self.request(texts, is_query=is_query)
        return await self.transport.fetch(target, checked, body)


def _batches(texts: Sequence[str], limits: Limits) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        # Services refuse an empty text, and with it the whole request.
        head = text.strip().encode(errors="replace")[: limits.text - MARKER_TOKENS] or b"."
        cost = len(head) + MARKER_TOKENS
        if len(batch) == MAX_TEXTS or size + cost > limits.request:
            yield batch
            batch, size = [], 0
        batch.append(head.decode(errors="ignore"))
        size += cost
    if batch:
        yield batch
