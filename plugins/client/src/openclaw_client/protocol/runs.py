"""Params, results and events of the `agent` and `chat.*` methods."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_serializer, model_validator

from openclaw import Routing, ThinkingLevel, Value

Key = Annotated[str, StringConstraints(min_length=1, max_length=512)]
RunId = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Milliseconds = Annotated[int, Field(ge=0, le=2**53)]


class WireAttachment(Value):
    type: str | None = None
    mime_type: str | None = None
    file_name: str | None = None
    content: str = Field(default="", repr=False)
    """Base64."""
    blob_id: str | None = Field(default=None, max_length=64)
    """In place of all else, the id from `attachments.upload`."""

    @model_validator(mode="after")
    def _has_a_body(self) -> Self:
        if not self.blob_id and "content" not in self.model_fields_set:
            raise ValueError("an attachment needs `content` or `blobId`")
        return self


class MessageParams(Value):
    message: str
    attachments: tuple[WireAttachment, ...] = Field(default=(), max_length=100)
    thinking: ThinkingLevel | None = None
    target_node_id: str | None = Field(default=None, max_length=256)
    """A node's id or name, or `gateway` for the gateway's own agent."""


class AgentParams(MessageParams):
    idempotency_key: RunId
    agent_id: str | None = None
    session_key: str | None = Field(default=None, max_length=512)
    session_id: str | None = Field(default=None, max_length=256)
    provider: str | None = None
    model: str | None = None
    extra_system_prompt: str | None = None
    label: str | None = Field(default=None, max_length=200)
    deliver: bool = False
    """Send the reply to the chat that `to` names, as well."""
    to: str | None = Field(default=None, max_length=256)
    channel: str | None = None
    account_id: str | None = None
    thread_id: str | None = None
    timeout: float | None = Field(default=None, ge=0, le=2**53)
    """Seconds. With 0 or nothing, the request sets no limit of its own."""


class AgentAccepted(Value):
    run_id: str
    status: Literal["accepted", "in_flight"]
    accepted_at: int
    agent_id: str
    session_key: str
    duplicate: bool | None = None
    """The key was seen before and its run has not ended. No second response follows."""
    routing: Routing | None = None


class ReplyPayload(Value):
    text: str
    media_url: str | None = None

    @model_serializer
    def _keep_null(self) -> dict[str, str | None]:
        return {"text": self.text, "mediaUrl": self.media_url}


class TokenUsage(Value):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    total: int = 0
    cost: float | None = None


class AgentMeta(Value):
    session_id: str
    provider: str
    model: str
    usage: TokenUsage | None = None


class RunMeta(Value):
    duration_ms: int
    aborted: bool
    agent_meta: AgentMeta


class RunResult(Value):
    payloads: tuple[ReplyPayload, ...]
    meta: RunMeta


class AgentFinal(Value):
    run_id: str
    status: str
    summary: str
    session_key: str | None = None
    merged_into: str | None = None
    result: RunResult

    @property
    def text(self) -> str:
        return "\n\n".join(payload.text for payload in self.result.payloads)


class AgentWaitParams(Value):
    run_id: RunId
    timeout_ms: Milliseconds = 30_000


class AgentWaited(Value):
    run_id: str
    status: Literal["ok", "error", "timeout"]
    started_at: int | None = None
    ended_at: int | None = None
    error: str | None = None


class ChatSendParams(MessageParams):
    session_key: Key
    idempotency_key: RunId
    agent_id: str | None = None
    timeout_ms: Milliseconds | None = None


class ChatStarted(Value):
    run_id: str
    status: Literal["started", "in_flight", "ok", "error", "aborted"]
    """Anything but `started` answers a key that was seen before."""
    routing: Routing | None = None


class ChatAbortParams(Value):
    session_key: Key
    agent_id: str | None = None
    run_id: RunId | None = None


class ChatAborted(Value):
    ok: bool = True
    aborted: bool
    run_ids: tuple[str, ...]


class ChatHistoryParams(Value):
    session_key: Key
    agent_id: str | None = None
    limit: int = Field(default=200, ge=1, le=1000)
    before: int | None = Field(default=None, ge=0)
    """Give the messages that come before this `seq`."""
    max_chars: int | None = Field(default=None, ge=1)


class StreamSoFar(Value):
    text: str
    """As in the stream's last event."""
    before: str
    """The part of it that came before the latest tool call, and so is in the history."""


class RunProgress(Value):
    stream: str
    data: dict[str, Any]


class RunInFlight(Value):
    run_id: str
    assistant: StreamSoFar
    thinking: StreamSoFar
    progress: RunProgress | None = None
    """What it last said on a side stream, such as `approval`, unless it has since gone on."""


class ChatHistory(Value):
    session_key: str
    session_id: str | None = None
    messages: tuple[dict[str, Any], ...]
    """Oldest first, each with `__openclaw: {id, seq, runId?}`."""
    has_more: bool = False
    in_flight: tuple[RunInFlight, ...] = ()
    """The runs under way, as their events up to this response have told them."""
    thinking_level: str | None = None


class AgentEvent(Value):
    run_id: str
    session_key: str
    agent_id: str | None = None
    stream: str
    data: dict[str, Any]
    seq: int
    ts: int


class ChatText(Value):
    type: Literal["text"] = "text"
    text: str


class ChatMessage(Value):
    role: Literal["assistant"] = "assistant"
    content: tuple[ChatText, ...]
    timestamp: int


class ChatEvent(Value):
    run_id: str
    session_key: str
    agent_id: str | None = None
    seq: int
    state: Literal["delta", "final", "aborted", "error"]
    message: ChatMessage | None = None
    """The whole text so far. A `final` without one is a silent reply."""
    delta_text: str | None = None
    is_rewrite: bool | None = Field(default=None, alias="replace")
    """`deltaText` takes the place of all that came before."""
    stop_reason: str | None = None
    error_message: str | None = None
    merged_into: str | None = None

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.message.content) if self.message else ""
