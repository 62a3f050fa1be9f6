"""What other plugins may use of memory: `host.services[MEMORY]`, or `open_memory` in a command.

To add to `claw memory`, register a command with both words as its name:
`Command("memory promote", "Help.", "my_plugin.cli:promote")`.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol, Self

from openclaw import Caller, ClawError, Host, MemoryScope, Run, ServiceKey, Topic, Value


class Reader(Value):
    """Who asks, which decides the scopes that answer. With no agent named, the default one."""

    caller: Caller
    agent_id: str | None = None
    session_key: str | None = None

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(caller=run.caller, agent_id=run.agent_id, session_key=run.session_key)

    @classmethod
    def owner(cls, agent_id: str | None = None) -> Self:
        caller = Caller(user_id="owner", source_channel="cli", is_owner=True)
        return cls(caller=caller, agent_id=agent_id)


class Passage(Value):
    """Lines of a file that a search found."""

    path: str
    """As `get` takes it: `memory/2026-01-31.md`, `orgs/acme/MEMORY.md` or `session/MEMORY.md`."""
    start_line: int
    end_line: int
    text: str
    score: float
    """From 0 to 1. It only orders the passages of one search."""
    scope: MemoryScope
    is_external: bool = False
    """It is from a source of the backend's own, and is no memory file."""


class Results(Value):
    """The answer to one search, best first."""

    results: tuple[Passage, ...]
    backend: str
    """The one that answered."""
    degraded: str | None = None
    """What was missing, if the search was not the one configured."""
    skipped: tuple[str, ...] = ()
    """Each file that could not be searched, and why."""

    def render(self) -> str:
        """Return the text that a model is given."""
        blocks = [f"[Degraded search: {self.degraded}]"] if self.degraded else []
        blocks += (f"[Not searched: {each}]" for each in self.skipped[:3])
        if len(self.skipped) > 3:
            blocks.append(f"[Not searched: {len(self.skipped) - 3} more files]")
        found = [f"{p.path}#L{p.start_line}-L{p.end_line}\n{p.text}" for p in self.results]
        return "\n\n".join([*blocks, *(found or ["Nothing in memory matches."])])


class Recall(Value):
    """What one scope gave to one search. The hits are whole chunks, so their bounds recur."""

    agent_id: str
    caller: Caller
    scope: MemoryScope
    query: str
    hits: tuple[Passage, ...]


class Memory(Protocol):
    """The memory service.

    Every call raises `ClawError` for what it cannot do. Text has `\\n` line ends and no BOM.
    """

    async def search(
        self,
        reader: Reader,
        query: str,
        *,
        scope: MemoryScope | None = None,
        limit: int | None = None,
        is_recall: bool = True,
    ) -> Results:
        """Search the reader's scopes, or one of them. `is_recall` publishes on `RECALLED`."""

    async def get(self, reader: Reader, path: str) -> str:
        """Return the whole of a file that the reader may see."""

    async def save(
        self,
        reader: Reader,
        text: str,
        *,
        scope: MemoryScope | None = None,
        lasting: bool = False,
    ) -> str:
        """Add to today's note, or to MEMORY.md if `lasting`, and return the path and lines."""

    async def index(self, reader: Reader, *, rebuild: bool = False) -> None:
        """Bring the reader's indexes up to date, and wait for their embeddings."""

    async def status(self, reader: Reader) -> Sequence[dict[str, Any]]:
        """Return JSON data for each of the reader's scopes."""

    # The rest act as the owner, on any path within the agent's workspace, `memory/.dreams/` too.

    async def notes(self, agent_id: str | None) -> Sequence[str]:
        """Return the paths of the account scope's notes."""

    async def read(self, agent_id: str, path: str) -> str:
        """Return a file's text, or nothing if there is no such file."""

    async def append(self, agent_id: str, path: str, text: str) -> None:
        """Add lines, under the lock that `save` takes. What was there keeps its bytes."""

    async def rewrite(self, agent_id: str, path: str, change: Callable[[str], str]) -> None:
        """Replace the text with `change(text)`, under the same lock. `change` runs in a thread."""


MEMORY = ServiceKey[Memory]("memory")
RECALLED = Topic("memory.recalled", Recall)


@asynccontextmanager
async def open_memory(host: Host) -> AsyncIterator[Memory]:
    """Open memory for a command, with or without a gateway running beside it.

    Pass a new `Host()`. It is loaded but not started, and is stopped on the way out.
    """
    try:
        await host.load()
        if not (service := host.registry.services.get(MEMORY.name)):
            raise ClawError("the memory-core plugin is switched off")
        async with service.open(host) as memory:
            yield memory
    finally:
        await host.stop()
