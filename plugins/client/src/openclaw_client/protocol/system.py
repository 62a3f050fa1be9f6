"""The gateway's own state: health, status, presence and plugins."""

from typing import Any, Literal

from pydantic import Field

from openclaw import Value


class Tick(Value):
    ts: int


class Shutdown(Value):
    reason: str
    restart_expected_ms: int | None = None


class PresenceEntry(Value):
    ts: int
    host: str | None = None
    ip: str | None = None
    version: str | None = None
    platform: str | None = None
    device_family: str | None = None
    mode: str | None = None
    reason: str | None = None
    """`self` for the gateway, else `connect` or `disconnect`."""
    text: str | None = None
    device_id: str | None = None
    instance_id: str | None = None
    roles: tuple[str, ...] | None = None
    scopes: tuple[str, ...] | None = None


class PresenceEvent(Value):
    presence: tuple[PresenceEntry, ...]


class SessionTally(Value):
    path: str = ""
    count: int = 0
    recent: tuple[Any, ...] = ()


class Heartbeat(Value):
    enabled: bool = False
    every: str = "disabled"
    every_ms: int | None = None


class AgentHealth(Value):
    agent_id: str
    is_default: bool
    heartbeat: Heartbeat = Field(default_factory=Heartbeat)
    sessions: SessionTally


class ChannelHealth(Value):
    """Upstream's gateway sends only the fields that a channel knows of."""

    state: str = "unknown"
    configured: bool = False
    running: bool = False
    connected: bool = False


class Health(Value):
    """Every connection may read it, so it names no session."""

    ok: bool = True
    ts: int = 0
    duration_ms: int = 0
    channels: dict[str, ChannelHealth] = Field(default_factory=dict)
    channel_order: tuple[str, ...] = ()
    channel_labels: dict[str, str] = Field(default_factory=dict)
    heartbeat_seconds: int = 0
    default_agent_id: str | None = None
    agents: tuple[AgentHealth, ...] = ()
    sessions: SessionTally = Field(default_factory=SessionTally)


class AgentModel(Value):
    primary: str | None = None
    fallbacks: tuple[str, ...] = ()


class AgentRow(Value):
    id: str
    name: str | None = None
    workspace: str
    model: AgentModel
    problem: str | None = None
    """Why it has no model to use, and what to do about it."""


class AgentList(Value):
    default_id: str
    main_key: str
    scope: str = "per-sender"
    agents: tuple[AgentRow, ...]


class PluginRow(Value):
    id: str
    state: Literal["enabled", "disabled", "failed"]
    reason: str
    source: str
    hooks: tuple[str, ...]


class PluginList(Value):
    plugins: tuple[PluginRow, ...]


class ConfigState(Value):
    path: str
    error: str | None = None
    """Why the file is not in force. The last good config is."""
    warnings: tuple[str, ...] = ()


class GatewayState(Value):
    urls: tuple[str, ...]
    pid: int
    uptime_ms: int
    auth_mode: str
    tls_fingerprint: str | None = None
    connections: int
    pending_devices: int
    state_dir: str


class ModelDefaults(Value):
    model_provider: str | None = None
    model: str | None = None
    context_tokens: int | None = None


class StatusSessions(Value):
    paths: tuple[str, ...]
    count: int
    defaults: ModelDefaults
    recent: tuple[Any, ...] = ()
    by_agent: tuple[Any, ...] = ()


class Status(Value):
    runtime_version: str
    gateway: GatewayState
    default_agent_id: str | None = None
    agents: tuple[AgentRow, ...]
    sessions: StatusSessions
    plugins: tuple[PluginRow, ...]
    config: ConfigState
    channel_summary: tuple[str, ...] = ()
    queued_system_events: tuple[str, ...] = ()
