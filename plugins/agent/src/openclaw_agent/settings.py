"""The config keys that this plugin reads."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from openclaw import QueueMode, Settings, ThinkingLevel, Verbosity
from openclaw_agent.setting_names import SourceName, agents
from openclaw_commons.names import Names
from openclaw_commons.roster import RosterDefaults, RosterEntry, RosterSection
from openclaw_commons.zones import ZoneName


class ModelChoice(Settings):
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
    allow_agents: tuple[Annotated[str, Names("agent", agents, ("*",), any_case=True)], ...] = ()


class ToolPolicy(Settings):
    profile: Literal["minimal", "coding", "messaging", "full"] | None = None
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    guest_allow: tuple[str, ...] = ()


class AgentOptions(Settings):
    """Set in `agents.defaults`, and key by key for one agent in `agents.list`."""

    model: str | ModelChoice | None = None
    model_policy: ModelPolicy = Field(default_factory=ModelPolicy)
    timeout_seconds: PositiveFloat = 48 * 3600
    max_tool_rounds: PositiveInt = 100
    context_tokens: PositiveInt | None = None
    thinking_default: ThinkingLevel = "off"
    verbose_default: Verbosity = "off"
    trace_default: Literal["off", "on"] = "off"
    reasoning_default: Literal["off", "on"] = "off"
    user_timezone: ZoneName | None = None
    skip_bootstrap: bool = False
    bootstrap_max_chars: int = Field(default=12_000, ge=100)
    bootstrap_total_max_chars: int = Field(default=60_000, ge=100)
    compaction: CompactionOptions = Field(default_factory=CompactionOptions)
    subagents: SubagentOptions = Field(default_factory=SubagentOptions)


class AgentDefaults(AgentOptions, RosterDefaults):
    max_concurrent: PositiveInt = 4
    # The hook that waits this long has ten seconds itself.
    shutdown_grace_seconds: float = Field(default=5, ge=0, le=8)


class AgentEntry(AgentOptions, RosterEntry):
    tools: ToolPolicy = Field(default_factory=ToolPolicy)


class Agents(RosterSection):
    defaults: AgentDefaults = Field(default_factory=AgentDefaults)
    list: tuple[AgentEntry, ...] = ()


class ResetRule(Settings):
    mode: Literal["daily", "idle", "off"] = "daily"
    at_hour: int = Field(default=4, ge=0, le=23)
    idle_minutes: PositiveFloat | None = None


class StorageRules(Settings):
    """For each agent, in MiB."""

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


class Messages(Settings):
    queue: QueueRules = Field(default_factory=QueueRules)


class Commands(Settings):
    text: bool = True
    """Whether slash commands work in chat apps. `/approve` always does."""


class AgentSettings(Settings):
    commands: Commands = Field(default_factory=Commands)
    agents: Agents = Field(default_factory=Agents)
    session: SessionRules = Field(default_factory=SessionRules)
    messages: Messages = Field(default_factory=Messages)
    tools: ToolPolicy = Field(default_factory=ToolPolicy)
