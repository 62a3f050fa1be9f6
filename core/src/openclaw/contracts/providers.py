"""Model APIs."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from openclaw.errors import ClawError

if TYPE_CHECKING:
    from openclaw import AssistantMessage, Caller, Message, Run, TextDelta, ThinkingDelta, Tool

ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max"]

ModelFault = Literal[
    "auth",
    "billing",
    "rate_limit",
    "overloaded",
    "timeout",
    "network",
    "overflow",
    "invalid",
    "refusal",
]


class ModelError(ClawError):
    """A model call failed.

    `overflow` means that the prompt does not fit the model's window, and `refusal` that the
    service declined to answer what it says.
    """

    def __init__(self, kind: ModelFault, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


class ModelRefused(ClawError):
    """A `before_model_call` guard blocked the call. The sender sees the message, even a guest."""


@dataclass(frozen=True)
class Prices:
    """A model's prices, in US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float = 0.0
    cache_write: float = 0.0


@dataclass(frozen=True)
class ModelInfo:
    """A model that a provider serves."""

    id: str
    provider: str = ""
    name: str = ""
    context_window: int | None = None
    max_tokens: int | None = None
    reasoning: bool = False
    images: bool = True
    prices: Prices | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    """Further fields for the request, such as `temperature`."""
    compat: Mapping[str, Any] = field(default_factory=dict)
    """Where this server departs from its API. Each provider documents its keys."""
    small: bool = False
    """It gets a short prompt with few tools, and a grammar holds its calls to their schema."""

    @property
    def ref(self) -> str:
        return f"{self.provider}/{self.id}"


@dataclass(frozen=True)
class Endpoint:
    """A server, and the credential for one call to it."""

    base_url: str
    credential: str | None = field(default=None, repr=False)
    is_bearer: bool = False
    """The credential is an access token rather than an API key."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    idle_seconds: float = 300.0
    """How long the server may stay silent."""


@dataclass(frozen=True)
class Preset:
    """A well-known server that needs no config. With no `env_keys` it needs no key either."""

    id: str
    label: str
    base_url: str
    env_keys: tuple[str, ...] = ()
    url_env: str | None = None
    """A variable that replaces `base_url`."""
    models: tuple[ModelInfo, ...] = ()
    """The first is the default. With none, the server is asked."""
    compat: Mapping[str, Any] = field(default_factory=dict)
    is_last_resort: bool = False
    """It gives the default model only where no other is configured or found."""
    describes_models: bool = False
    """A server of this API is also asked about the models that the config lists."""


@dataclass(frozen=True)
class ModelRequest:
    """What a model is sent. Each tool call is followed by its result, and no message is empty."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    thinking: ThinkingLevel = "off"
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for the reply's text, which a server that has grammars is to enforce."""


class Provider(Protocol):
    """One model API. `name` is what `models.providers.<id>.api` says to choose it."""

    @property
    def name(self) -> str: ...

    @property
    def presets(self) -> Sequence[Preset]: ...

    def stream(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
        """Yield deltas and last the whole message, or raise `ModelError`.

        A stream that breaks off is an error, never a shorter message. An empty delta says that
        the provider is still at work.
        """

    async def list_models(self, endpoint: Endpoint) -> Sequence[ModelInfo]:
        """Ask the server which chat models it has."""


@dataclass(frozen=True)
class ModelUse:
    """A model call that guards may block. `model` and `request` need a chat model on this host."""

    purpose: str
    """As a `ModelCall`'s, or `transcription`, or `node` for work that is handed to a node."""
    caller: Caller | None = None
    """Whom it is for. None is background work, such as a plugin's own."""
    message_id: str | None = None
    run: Run | None = None
    model: ModelInfo | None = None
    request: ModelRequest | None = None


@dataclass(frozen=True)
class ModelCall:
    """One attempt at a model request. When it has ended it has a `reply` or an `error`."""

    id: str
    model: ModelInfo
    request: ModelRequest
    purpose: str
    """`reply`, `compaction` and so on."""
    run: Run | None
    started_at: int
    ended_at: int | None = None
    reply: AssistantMessage | None = None
    error: str | None = None
    caller: Caller | None = None
    """Whom it is for, also where there is no run."""
    draft: str = ""
    """With an `error`: the text and thinking that had come by then, and so were paid for."""
