"""The files in `memory/.dreams/`: the candidates with their signals, and what was promoted."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable
from datetime import date
from typing import ClassVar, Generic, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, ValidationError

from openclaw import ClawError, Value
from openclaw_dreaming.facts import Fact
from openclaw_memory_core.api import Memory

DAY = 86_400
MAX_CANDIDATES = 2000
MAX_STAGED = 500
MAX_SETTLED = 20_000
MAX_LISTED = 10
"""Of queries, days and notes. No signal grows beyond five."""
IDLE_DAYS = 90

T = TypeVar("T")


class _Mutable(Value):
    model_config = ConfigDict(frozen=False)


class FactCandidate(_Mutable):
    """A fact that may be promoted, and how it has been recalled."""

    text: str
    path: str
    seen_at: float = 0
    """When it was last recalled, or found in a recent note. Never, if it is only staged."""
    recalled_at: float = 0
    recalls: int = 0
    total_score: float = 0
    queries: list[str] = Field(default_factory=list)
    """Digests, so that what was asked is not kept."""
    days: list[date] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    staged: list[str] = Field(default_factory=list)
    """The notes that a backfill found it in, kept apart so that it can be undone."""


class _StateModel(_Mutable):
    path: ClassVar[str]

    version: Literal[1] = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text or "{}")
        except ValidationError:
            fix = "mend it, or delete it to start afresh"
            raise ClawError(f"{cls.path} is damaged or from a newer release; {fix}") from None

    @abstractmethod
    def trim(self) -> None:
        """Keep the file within its bounds."""


class RecallSignals(_StateModel):
    """An agent's candidates, by the keys of their facts."""

    path = "memory/.dreams/claw-signals.json"

    swept_at: float | None = None
    """The last sweep, or else the first recall. The next sweep is reckoned from it."""
    candidates: dict[str, FactCandidate] = Field(default_factory=dict)

    def of(self, fact: Fact, path: str) -> FactCandidate:
        return self.candidates.setdefault(fact.key, FactCandidate(text=fact.text, path=path))

    def recall(
        self, fact: Fact, path: str, query: str, score: float, now: float, day: date
    ) -> None:
        each = self.of(fact, path)
        each.text, each.path, each.seen_at, each.recalled_at = fact.text, path, now, now
        each.recalls += 1
        each.total_score += score
        each.queries, each.days = with_item(each.queries, query), with_item(each.days, day)

    def trim(self) -> None:
        pairs = sorted(self.candidates.items(), key=lambda p: (-p[1].recalled_at, -p[1].seen_at))
        seen = [key for key, each in pairs if each.seen_at][:MAX_CANDIDATES]
        pairs.sort(key=lambda p: (len(p[1].staged), p[1].path), reverse=True)
        staged = [key for key, each in pairs if each.staged][:MAX_STAGED]
        kept = {*seen, *staged}
        self.candidates = {key: each for key, each in self.candidates.items() if key in kept}


class PromotedFacts(_StateModel):
    """Every fact that has been in MEMORY.md. If one is missing there, the owner took it out."""

    path = "memory/.dreams/claw-settled.json"

    texts: dict[str, str] = Field(default_factory=dict)

    def trim(self) -> None:
        self.texts = dict(list(self.texts.items())[-MAX_SETTLED:])


F = TypeVar("F", bound=_StateModel)


class StateFile(Generic[F]):
    """Loads and changes one of these files, under memory's lock, which all processes share."""

    def __init__(self, kind: type[F], memory: Memory, agent_id: str) -> None:
        self._kind, self._memory, self._agent_id = kind, memory, agent_id

    async def load(self) -> F:
        text = await self._memory.read(self._agent_id, self._kind.path)
        return await asyncio.to_thread(self._kind.parse, text)

    async def change(self, edit: Callable[[F], object]) -> None:
        """Apply `edit`, which runs in a thread, and save the result."""

        def rewrite(text: str) -> str:
            content = self._kind.parse(text)
            edit(content)
            content.trim()
            return content.model_dump_json() if text or content != self._kind() else ""

        await self._memory.rewrite(self._agent_id, self._kind.path, rewrite)


def with_item(items: list[T], item: T) -> list[T]:
    return items if item in items else [*items, item][-MAX_LISTED:]
