"""What memory backends that hold vectors share: embedding in the background, and ranking."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from openclaw import ClawError, Embedder, Host, describe_error
from openclaw_commons.tasks import cancel_and_wait

K = TypeVar("K")

SHORTEST_PART = 60
QUERY_SECONDS = 10.0
CATCH_UP_SECONDS = 3.0


class CatchUp:
    """Runs `advance` in the background until it returns False, whenever the index is behind.

    A pass that fails is taken up by the next search, so nothing polls a server that is down.
    """

    def __init__(self, host: Host, advance: Callable[[], Awaitable[bool]]) -> None:
        self.error: str | None = None
        self.is_behind = True
        self.has_backlog = False
        """So much is left that a search should not wait for it."""
        self._host, self._advance = host, advance
        self._pass: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._pass and not self._pass.done())

    async def settle(self) -> None:
        if task := self._resume():
            await asyncio.wait([task])
        if self.error:
            raise ClawError(self.error)

    async def embed_query(self, embedder: Embedder, query: str) -> Sequence[float]:
        """Embed the query, and give a few new chunks the time to be embedded too."""
        task = self._resume()
        try:
            async with self._host.clock.timeout(QUERY_SECONDS):
                (vector,) = await embedder.embed([query], is_query=True)
        except TimeoutError:
            raise ClawError(f"{embedder.model} is slow to answer") from None
        if task and not self.has_backlog:
            await asyncio.wait([task], timeout=CATCH_UP_SECONDS)
        return vector

    def shortfall(self, done: int, total: int) -> str | None:
        """Return why a search is degraded, if some chunks have no vector."""
        cause = f": {self.error}" if self.error else " so far"
        return f"{done:,} of {total:,} chunks are embedded{cause}" if done < total else None

    async def close(self) -> None:
        self.is_behind = False
        await cancel_and_wait(self._pass)

    def _resume(self) -> asyncio.Task[None] | None:
        if not self.is_running:
            spawn = self._host.tasks.spawn
            self._pass = spawn("memory embedding", self._run()) if self.is_behind else None
        return self._pass

    async def _run(self) -> None:
        try:
            while self.is_behind:
                self.is_behind = False
                while await self._advance():
                    self.error = None
            self.error, self.has_backlog = None, False
        except Exception as error:
            self.error, self.is_behind = describe_error(error), True


def blend(
    words: Mapping[K, float], cosines: Mapping[K, float], count: int, weight: float
) -> dict[K, float]:
    """Mix keyword scores, from 0 to 1, with the cosines of those chunks and the `count` nearest."""
    # Each model has its own range of cosines, so the candidates' range is stretched to 0..1.
    ranked = sorted(cosines.values(), reverse=True) or [0]
    low = max(ranked[count - 1] if len(ranked) >= count else 0, 0)
    spread = max(ranked[0] - low, 1e-6)
    meaning = {n: max(cosine - low, 0) / spread for n, cosine in cosines.items()}
    # A chunk that has no vector yet is judged by its words alone.
    return dict(words) | {
        n: (1 - weight) * words.get(n, 0) + weight * each for n, each in meaning.items()
    }


def scaled(scores: Mapping[K, float]) -> dict[K, float]:
    """Scale the best score to 1, since in a small index BM25 may give a true match a millionth."""
    best = max(scores.values(), default=1) or 1
    return {key: score / best for key, score in scores.items()}


def parts_of(text: str) -> list[str]:
    """Split a chunk into lines to embed apart, since one vector blurs unrelated facts.

    A line too short to mean much alone goes with the next.
    """
    parts: list[str] = []
    for line in filter(str.strip, text.split("\n")):
        if parts and len(parts[-1].encode()) < SHORTEST_PART:
            parts[-1] += f"\n{line}"
        else:
            parts.append(line)
    return parts
