"""Params, results and events of the `sessions.*` methods."""

from typing import Any, Literal

from pydantic import Field

from openclaw import SessionOptions, Value
from openclaw_client.protocol.runs import Key, MessageParams, Milliseconds, RunId
from openclaw_client.protocol.system import ModelDefaults

Change = Literal["start", "end", "create", "patch", "reset", "delete"]


class SessionRow(SessionOptions):
    """`model` is the bare name, with its provider in `modelProvider`."""

    key: str
    kind: str
    session_id: str
    agent_id: str
    channel: str
    source_channel: str
    is_local_initiated: bool
    target_node_id: str | None = None
    origin_kind: Literal["local", "sent", "received", "channel"]
    """What the three fields above come to, for a list's icon."""
    derived_title: str | None = None
    spawned_by: str | None = None
    started_at: int
    updated_at: int
    model_provider: str | None = None
    model_override: str | None = None
    """The model that was chosen for this session, if one was."""
    status: Literal["running", "done"]
    has_active_run: bool
    active_run_id: str | None = None
    input_tokens: int
    output_tokens: int
    total_tokens: int
    """The size of its latest request and reply."""
    context_tokens: int | None = None
    """The context window, when the session uses its agent's model."""
    estimated_cost_usd: float | None = None


class SessionList(Value):
    ts: int
    path: str
    count: int
    total_count: int
    has_more: bool
    defaults: ModelDefaults
    sessions: tuple[SessionRow, ...]


class SessionRef(Value):
    key: Key
    agent_id: str | None = None


class SessionResolveParams(Value):
    key: Key | None = None
    session_id: Key | None = None
    label: Key | None = None
    agent_id: str | None = None


class SessionResolved(Value):
    ok: bool = True
    key: str


class SessionDescribed(Value):
    session: SessionRow | None = None


class SessionPreviewParams(Value):
    keys: tuple[Key, ...] = Field(min_length=1, max_length=64)
    limit: int = Field(default=12, ge=1, le=50)
    max_chars: int = Field(default=240, ge=1, le=2000)


class PreviewItem(Value):
    role: Literal["user", "assistant", "tool"]
    text: str


class Preview(Value):
    key: str
    status: Literal["ok", "empty", "missing"]
    items: tuple[PreviewItem, ...]


class SessionPreviews(Value):
    ts: int
    previews: tuple[Preview, ...]


class SessionCreateParams(SessionOptions):
    key: Key | None = None
    agent_id: str | None = None
    message: str | None = None
    idempotency_key: RunId | None = None


class SessionPatchParams(SessionOptions):
    """An option that is null goes back to the config's value. One left out is kept."""

    key: Key
    agent_id: str | None = None


class SessionResetParams(SessionRef):
    reason: Literal["new", "reset"] = "reset"


class SessionChanged(SessionResolved):
    session_id: str
    entry: SessionRow


class SessionCreated(SessionChanged):
    run_started: bool
    run_id: str | None = None


class SessionDeleteParams(SessionRef):
    delete_transcript: bool = True


class SessionDeleted(SessionResolved):
    deleted: bool
    archived: tuple[str, ...] = ()


class SessionSendParams(MessageParams):
    key: Key
    agent_id: str | None = None
    idempotency_key: RunId | None = None
    timeout_ms: Milliseconds | None = None


class SessionAbortParams(SessionRef):
    run_id: RunId | None = None


class SessionAborted(Value):
    ok: bool = True
    status: Literal["aborted", "no-active-run"]
    aborted_run_id: str | None = None


class SessionCompactParams(SessionRef):
    idempotency_key: RunId | None = None


class SessionCompacted(SessionResolved):
    run_id: str
    text: str
    """What `/compact` answered."""


class Subscription(Value):
    subscribed: bool
    key: str | None = None


class SessionsChanged(Value):
    session_key: str
    reason: Change
    ts: int


class SessionMessage(Value):
    session_key: str
    message: dict[str, Any]
    """As in `chat.history`."""
    message_id: str
    message_seq: int
