"""The config keys that this plugin reads."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from openclaw import Host, QueueMode, Settings, ThinkingLevel, Verbosity
from openclaw_commons.names import Names, channels
from openclaw_commons.per_agent import UserZone
from openclaw_commons.roster import MAIN, Roster, RosterDefaults, RosterEntry, RosterSection

_BUILT_IN_SOURCES = ("webchat", "cli", "gateway", "node", "cron", "heartbeat", "canvas")

SourceName = Annotated[str, Names("channel", channels, _BUILT_IN_SOURCES)]
"""Where a message comes from."""


def _agent_ids(host: Host) -> Iterable[str]:
    return [each.id for each in host.config.get(Roster).list] or [MAIN]


class ModelChain(Settings):
    primary: str | None = None
    fallbacks: tuple[str, ...] = ()


class ModelPolicy(Settings):
    allow: tuple[str, ...] = ()
    """Patterns of `provider/model`. With none, any model may be chosen."""


class MemoryFlush(Settings):
    enabled: bool = True
    soft_threshold_tokens: NonNegativeInt | None = None


class CompactionOptions(Settings):
    reserve_tokens: PositiveInt | None = None
    reserve_tokens_floor: NonNegativeInt = 0
    keep_recent_tokens: NonNegativeInt = 20_000
    timeout_seconds: PositiveFloat = 600
    memory_flush: MemoryFlush = Field(default_factory=MemoryFlush)


class SubagentOptions(Settings):
    max_concurrent: PositiveInt = 8
    max_children_per_agent: PositiveInt = 5
    model: str | None = None
    allow_agents: tuple[Annotated[str, Names("agent", _agent_ids, ("*",), any_case=True)], ...] = ()


class ToolPolicy(Settings):
    profile: Literal["minimal", "coding", "messaging", "full"] | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    guest_allow: tuple[str, ...] = ()


class AgentOptions(UserZone):
    """An agent's options, which `agents.defaults` sets and `agents.list` changes key by key."""

    model: str | ModelChain | None = None
    model_policy: ModelPolicy = Field(default_factory=ModelPolicy)
    timeout_seconds: PositiveFloat = 48 * 3600
    max_tool_rounds: PositiveInt = 100
    context_tokens: PositiveInt | None = None
    thinking_default: ThinkingLevel = "off"
    verbose_default: Verbosity = "off"
    trace_default: Literal["off", "on"] = "off"
    reasoning_default: Literal["off", "on"] = "off"
    skip_bootstrap: bool = False
    bootstrap_max_chars: int = Field(default=12_000, ge=100)
    bootstrap_total_max_chars: int = Field(default=60_000, ge=100)
    compaction: CompactionOptions = Field(default_factory=CompactionOptions)
    subagents: SubagentOptions = Field(default_factory=SubagentOptions)


class AgentDefaults(AgentOptions, RosterDefaults):
    max_concurrent: PositiveInt = 4
    # The hook that waits this long has ten seconds itself.
    shutdown_grace_seconds: float = Field(default=5, ge=0, le=8)


class ListedAgent(AgentOptions, RosterEntry):
    tools: ToolPolicy = Field(default_factory=ToolPolicy)


class AgentsSection(RosterSection):
    defaults: AgentDefaults = Field(default_factory=AgentDefaults)
    list: tuple[ListedAgent, ...] = ()


class ResetRule(Settings):
    mode: Literal["daily", "idle", "off"] = "daily"
    at_hour: int = Field(default=4, ge=0, le=23)
    idle_minutes: PositiveFloat | None = None


class StorageRules(Settings):
    """Each agent's limits on disk use, in MiB."""

    attachments_mb: PositiveFloat = 4096
    guest_attachments_mb: PositiveFloat = 1024
    old_transcripts_mb: PositiveFloat = 1024
    delete_old_transcripts: bool = False


class SessionRules(Settings):
    storage: StorageRules = Field(default_factory=StorageRules)
    main_key: str = Field(default="main", pattern=r"^[A-Za-z0-9_-]+$")
    reset: ResetRule = Field(default_factory=ResetRule)
    reset_by_type: dict[Literal["direct", "group", "thread"], ResetRule] = Field(
        default_factory=dict
    )
    reset_by_channel: dict[SourceName, ResetRule] = Field(default_factory=dict)


class QueueRules(Settings):
    mode: QueueMode = "steer"
    debounce_ms: NonNegativeInt = 500
    cap: int = Field(default=20, ge=1, le=1000)
    drop: Literal["summarize", "old", "new"] = "summarize"
    by_channel: dict[SourceName, QueueMode] = Field(default_factory=dict)
    debounce_ms_by_channel: dict[SourceName, NonNegativeInt] = Field(default_factory=dict)


class MessageRules(Settings):
    queue: QueueRules = Field(default_factory=QueueRules)


class SlashCommandRules(Settings):
    text: bool = True
    """Whether slash commands work in chat apps. `/approve` always does."""


class AgentSettings(Settings):
    commands: SlashCommandRules = Field(default_factory=SlashCommandRules)
    agents: AgentsSection = Field(default_factory=AgentsSection)
    session: SessionRules = Field(default_factory=SessionRules)
    messages: MessageRules = Field(default_factory=MessageRules)
    tools: ToolPolicy = Field(default_factory=ToolPolicy)
