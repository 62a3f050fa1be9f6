"""Frames and the handshake. Times are epoch milliseconds."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from openclaw import Value
from openclaw_client.protocol.system import Health, PresenceEntry

PROTOCOLS = (3, 4)
MAX_HANDSHAKE_BYTES = 64 * 1024
MAX_FRAME_BYTES = 25 * 1024 * 1024
MAX_FRAME_VALUES = 200_000
MAX_UNSENT_BYTES = 50 * 1024 * 1024
TICK_MS = 30_000
TOOL_EVENTS = "tool-events"

Name = Annotated[str, StringConstraints(max_length=256)]
Role = Literal["operator", "node"]


class RequestFrame(Value):
    type: Literal["req"]
    id: str = Field(min_length=1, max_length=256)
    method: str = Field(min_length=1, max_length=256)
    params: Any = None


class ErrorShape(Value):
    code: str
    message: str
    details: dict[str, Any] | None = None
    retryable: bool | None = None
    retry_after_ms: int | None = None


class ResponseFrame(Value):
    type: Literal["res"]
    id: str
    ok: bool
    payload: Any = None
    error: ErrorShape | None = None


class StateVersion(Value):
    presence: int
    health: int


class EventFrame(Value):
    type: Literal["event"]
    event: str
    payload: Any = None
    seq: int | None = None
    """Counts the broadcasts meant for one connection. A gap means that some were dropped."""
    state_version: StateVersion | None = None


class Challenge(Value):
    nonce: str
    ts: int


class ClientInfo(Value):
    id: Name
    version: Name
    platform: Name
    mode: Name
    display_name: Name | None = None
    device_family: Name | None = None
    model_identifier: Name | None = None
    instance_id: Name | None = None


class Credentials(Value):
    token: str | None = Field(default=None, repr=False)
    password: str | None = Field(default=None, repr=False)
    device_token: str | None = Field(default=None, repr=False)
    bootstrap_token: str | None = Field(default=None, repr=False)
    """A one-time sign-in code."""
    jwt: str | None = Field(default=None, repr=False)
    """An account's token."""


class DeviceProof(Value):
    id: str
    public_key: str
    signature: str
    signed_at: int
    nonce: str = ""


class NodeProfile(Value):
    description: str = Field(default="", max_length=2000)
    scope: Literal["account", "enterprise"] = "account"
    """Who may use it: its own account, or that account's whole organisation."""


class ConnectParams(Value):
    min_protocol: int
    max_protocol: int
    client: ClientInfo
    role: Literal["operator", "client", "node"] = "operator"
    """`client` is another name for `operator`."""
    scopes: tuple[Name, ...] = Field(default=(), max_length=64)
    caps: tuple[Name, ...] = Field(default=(), max_length=256)
    commands: tuple[Name, ...] = Field(default=(), max_length=256)
    node: NodeProfile | None = None
    permissions: dict[str, bool] | None = None
    path_env: str | None = None
    auth: Credentials = Field(default_factory=Credentials)
    device: DeviceProof | None = None
    locale: str | None = None
    user_agent: str | None = None


class ServerInfo(Value):
    version: str
    conn_id: str
    boot_id: str | None = None


class Features(Value):
    methods: tuple[str, ...]
    events: tuple[str, ...]


class SessionDefaults(Value):
    default_agent_id: str
    main_key: str
    main_session_key: str
    scope: str = "per-sender"


class Snapshot(Value):
    presence: tuple[PresenceEntry, ...]
    health: Health
    state_version: StateVersion
    uptime_ms: int
    session_defaults: SessionDefaults | None = None
    config_path: str | None = None
    state_dir: str | None = None
    auth_mode: str | None = None


class HelloAuth(Value):
    role: Role
    scopes: tuple[str, ...]
    """The device token's scopes, which may be more than this connection asked for."""
    method: str | None = None
    user_id: str = "owner"
    org_id: str | None = None
    device_token: str | None = Field(default=None, repr=False)
    issued_at_ms: int | None = None


class Policy(Value):
    max_payload: int = MAX_FRAME_BYTES
    max_buffered_bytes: int = MAX_UNSENT_BYTES
    tick_interval_ms: int = TICK_MS


class HelloOk(Value):
    type: Literal["hello-ok"] = "hello-ok"
    protocol: int
    server: ServerInfo
    features: Features
    snapshot: Snapshot
    auth: HelloAuth
    policy: Policy
    canvas_host_url: str | None = None
    """Protocol 3's name for `pluginSurfaceUrls.canvas`."""
    plugin_surface_urls: dict[str, str] | None = None
