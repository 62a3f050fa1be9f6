"""The config keys that this plugin reads."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from openclaw import Settings
from openclaw_commons.per_agent import PerAgent
from openclaw_commons.sections import on_demand

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class QmdCollection(Settings):
    """A folder or file to search besides the notes."""

    path: str = Field(min_length=1)
    name: str | None = None
    pattern: str = "**/*.md"

    @field_validator("pattern")
    @classmethod
    def _stays_inside(cls, pattern: str) -> str:
        parts = pattern.split("/")
        if {"", ".", ".."} & set(parts) or any("**" in part != "**" for part in parts):
            raise ValueError("a pattern matches files below the path, as **/*.md does")
        if "{" in pattern:
            raise ValueError("a pattern has no braces; list the path once for each choice")
        return pattern


class QmdSessions(Settings):
    """Whether past conversations are searched, and how far back."""

    enabled: bool = False
    retention_days: PositiveFloat | None = None


class QmdUpdate(Settings):
    """How often folders are listed, and how long indexing may take."""

    interval: str = "0s"
    update_timeout_ms: PositiveInt = 120_000
    embed_timeout_ms: PositiveInt = 1_800_000

    @field_validator("interval")
    @classmethod
    def _has_unit(cls, interval: str) -> str:
        unit = interval.lstrip("0123456789")
        if unit == interval or unit not in _UNIT_SECONDS:
            raise ValueError("expected a time such as 30s, 5m or 1h")
        return interval

    @property
    def interval_seconds(self) -> float:
        unit = self.interval.lstrip("0123456789")
        return int(self.interval.removesuffix(unit)) * _UNIT_SECONDS[unit]


class QmdLimits(Settings):
    """Bounds on one search."""

    max_results: PositiveInt | None = None
    max_snippet_chars: PositiveInt | None = None
    max_injected_chars: PositiveInt | None = None
    timeout_ms: PositiveInt = 20_000


class QmdOptions(Settings):
    """The `memory.qmd` section."""

    command: str = Field(default="qmd", min_length=1)
    search_mode: Literal["search", "vsearch", "query"] = "search"
    include_default_memory: bool = True
    paths: tuple[QmdCollection, ...] = ()
    sessions: QmdSessions = Field(default_factory=QmdSessions)
    update: QmdUpdate = Field(default_factory=QmdUpdate)
    limits: QmdLimits = Field(default_factory=QmdLimits)


class _Memory(Settings):
    qmd: Annotated[QmdOptions, on_demand(QmdOptions)] | None = None


class _Extras(Settings):
    extra_collections: tuple[QmdCollection, ...] = ()


class _Search(Settings):
    qmd: Annotated[_Extras, on_demand(_Extras)] | None = None


class _Agent(Settings):
    memory_search: _Search | None = None


class QmdSettings(Settings):
    """This plugin's keys."""

    memory: _Memory | None = None
    agents: PerAgent[_Agent, _Agent] = Field(default_factory=PerAgent[_Agent, _Agent])

    @cached_property
    def qmd(self) -> QmdOptions:
        return (self.memory and self.memory.qmd) or QmdOptions()

    def collections(self, agent_id: str) -> list[QmdCollection]:
        """Return the shared collections, the default ones, and then the agent's own."""
        collections = list(self.qmd.paths)
        for each in (self.agents.defaults, self.agents.entries.get(agent_id)):
            if each and each.memory_search and each.memory_search.qmd:
                collections += each.memory_search.qmd.extra_collections
        return collections
