"""The config keys that this plugin reads."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from openclaw import Settings
from openclaw_commons.per_agent import PerAgent, UserZone, overlay

BUILTIN_BACKEND = "sqlite"
MAX_RESULTS = 50


class RemoteEmbedderSettings(Settings):
    """The embedder's server."""

    base_url: str | None = None
    api_key: SecretStr | None = None


class HybridSettings(Settings):
    """How keyword and vector scores are mixed."""

    vector_weight: float = Field(default=0.3, ge=0, le=1)


class QuerySettings(Settings):
    """How many results a search gives, and how they are ranked."""

    max_results: int = Field(default=12, ge=1, le=MAX_RESULTS)
    hybrid: HybridSettings = Field(default_factory=HybridSettings)


class ChunkSettings(Settings):
    """How notes are cut into chunks."""

    tokens: int = Field(default=200, ge=20, le=2000)
    overlap: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _advances(self) -> Self:
        if (self.overlap or 0) * 2 > self.tokens:
            raise ValueError("overlap may be at most half of tokens")
        return self


class MemorySearchSettings(Settings):
    """The `memorySearch` section."""

    enabled: bool = True
    provider: str = "auto"
    model: str | None = None
    remote: RemoteEmbedderSettings = Field(default_factory=RemoteEmbedderSettings)
    extra_paths: tuple[str, ...] = ()
    query: QuerySettings = Field(default_factory=QuerySettings)
    chunking: ChunkSettings = Field(default_factory=ChunkSettings)


class AgentMemorySettings(UserZone):
    """This plugin's keys in `agents.defaults`, and in an entry of `agents.list`."""

    memory_search: MemorySearchSettings = Field(default_factory=MemorySearchSettings)
    bootstrap_max_chars: int = 12_000


class _Memory(Settings):
    backend: str | None = None


class _Slots(Settings):
    memory: str | None = None


class _Plugins(Settings):
    slots: _Slots = Field(default_factory=_Slots)


class MemorySettings(Settings):
    """This plugin's keys."""

    agents: PerAgent[AgentMemorySettings, AgentMemorySettings] = Field(
        default_factory=PerAgent[AgentMemorySettings, AgentMemorySettings]
    )
    memory: _Memory = Field(default_factory=_Memory)
    plugins: _Plugins = Field(default_factory=_Plugins)

    @property
    def backend(self) -> str:
        name = (self.memory.backend or self.plugins.slots.memory or BUILTIN_BACKEND).lower()
        name = name.removeprefix("openclaw-").removeprefix("memory-")
        return BUILTIN_BACKEND if name in ("builtin", "core", "none") else name

    def of(self, agent_id: str) -> AgentMemorySettings:
        """Return the defaults, with the keys that this agent sets laid over them."""
        options, entry = self.agents.defaults, self.agents.entries.get(agent_id)
        inherited = options.memory_search
        if self.plugins.slots.memory == "none":
            inherited = inherited.replace(enabled=False)
        if (
            entry
            and "provider" in entry.memory_search.model_fields_set
            and inherited.provider not in ("auto", entry.memory_search.provider)
        ):
            # One provider's key must not be sent to another.
            inherited = inherited.replace(model=None, remote=RemoteEmbedderSettings())
        options = options.replace(memory_search=inherited)
        return overlay(options, entry) if entry else options
