"""Search over memory. The Markdown files are the truth; a backend only indexes and searches."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from openclaw import Host

MemoryScope = Literal["account", "enterprise", "session"]


class Embedder(Protocol):
    """Turns texts into vectors."""

    @property
    def model(self) -> str:
        """Names the provider and model. Vectors of different models are never compared."""

    async def embed(self, texts: Sequence[str], *, is_query: bool) -> Sequence[Sequence[float]]:
        """Return a vector for each text, batching as limits need, or raise `ClawError`."""


@dataclass(frozen=True, kw_only=True)
class EmbedderOptions:
    """The config's settings for the embedder."""

    model: str | None = None
    base_url: str | None = None
    credential: str | None = None


@dataclass(frozen=True)
class EmbedderSource:
    """A named way to create an `Embedder`. `create` does no I/O.

    With none named in the config, the first that is detected is used, by `detect` order.
    One is detected if it has a `detect` order, and either no `env_keys` or one that is set.
    If a chat provider has its name or one of those keys, the agent's model must be there too.
    """

    name: str
    create: Callable[[Host, EmbedderOptions], Embedder]
    env_keys: tuple[str, ...] = ()
    detect: int | None = None


class MemoryChunk(NamedTuple):
    """Whole lines of one file, counted from 1, or a piece of one very long line.

    The file is `root / path`: the path is relative to the space's root, or absolute if outside it.
    """

    path: str
    start_line: int
    end_line: int
    text: str


class MemoryNote(NamedTuple):
    """A memory file's current chunks. The fingerprint changes whenever its chunks may have."""

    path: str
    fingerprint: str
    chunks: Sequence[MemoryChunk]


class MemoryHit(NamedTuple):
    """One search result. Scores run from 0 to 1, and only order the hits of one search."""

    chunk: MemoryChunk
    score: float
    is_external: bool = False
    """It is from a source of the backend's own rather than a note; `read` gives its text."""


class MemoryHits(NamedTuple):
    """The answer to one search."""

    hits: Sequence[MemoryHit]
    degraded: str | None = None
    """What was missing, if the search was not the one configured."""


@dataclass(frozen=True, kw_only=True)
class MemorySpace:
    """One agent's memory in one scope. Each has its own index, so no backend can mix up two."""

    id: str
    agent_id: str
    scope: MemoryScope
    root: Path
    cache: Path
    """A folder for this index. Deleting it must lose nothing."""
    embedder: Embedder | None
    vector_weight: float
    report: Callable[[str, int, int], None]
    """Report background work: what it is, how much is done, and of how much."""


class MemoryIndex(Protocol):
    """One space's search index. No call blocks the loop, and one that fails raises `ClawError`."""

    async def fingerprints(self) -> Mapping[str, str]:
        """Return what is indexed, by path."""

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        """Index these changes, and return once keywords find them. Embedding may go on."""

    async def settle(self) -> None:
        """Wait until background work is done, or raise why it cannot be."""

    async def search(self, query: str, limit: int) -> MemoryHits: ...

    async def read(self, path: str) -> str | None:
        """Return the text behind an external hit."""

    async def status(self) -> Mapping[str, Any]:
        """Return facts for `claw memory status`, as JSON data."""


@dataclass(frozen=True)
class MemoryBackend:
    """A way to index and search. `open` is entered once for each space."""

    name: str
    open: Callable[[Host, MemorySpace], AbstractAsyncContextManager[MemoryIndex]]
