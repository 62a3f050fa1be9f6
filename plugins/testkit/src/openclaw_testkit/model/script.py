"""The steps that a test scripts, and the requests that the server records."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Failure:
    """An HTTP error, with the body that the request's API would give it."""

    status: int
    message: str = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str | None = None
    """The error's type or code, where the one usual for the status will not do."""


@dataclass(frozen=True)
class Answer:
    """A scripted reply: text, tool calls, and how its stream behaves."""

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Names and arguments. A string is sent as it is, so it can be malformed."""
    _: KW_ONLY
    thinking: str = ""
    chunks: Sequence[str] | None = None
    """The exact pieces of the text. Without them it is sent word by word."""
    hold: asyncio.Event | None = None
    """Awaited after the text, and before the calls and the end."""
    break_off: bool = False
    """Cut the connection before the end, in the middle of the arguments if there is a call."""
    error: Failure | None = None
    """Sent inside the stream, after the text, in place of the end."""
    truncated: bool = False
    """End as a reply does that has used up its output tokens."""
    call_ids: Sequence[str] = ()
    """Ids for the calls, in place of fresh ones."""
    cached: int = 0
    """How many of the prompt's tokens are reported as read from the cache."""
    refusal: str | None = None
    """End as the API does when the service declines, with this explanation. Ollama never does."""


@dataclass(frozen=True)
class Raw:
    """A 200 response of exactly these pieces, for the habits of one particular server."""

    pieces: Sequence[bytes | str]
    content_type: str | None = None


Step = str | Answer | Failure | Raw


class Call(NamedTuple):
    """A tool call in a recorded request."""

    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Message:
    """A message in a recorded request."""

    role: str
    """`user`, `assistant` or `tool`."""
    text: str
    calls: list[Call] = field(default_factory=list)
    call_id: str | None = None
    thinking: str = ""
    images: list[str] = field(default_factory=list)
    """Base64."""


@dataclass
class Request:
    """A request that the scripted server received."""

    raw: bytes = field(repr=False)
    body: dict[str, Any] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    api: str
    model: str = ""
    system: str = field(default="", repr=False)
    tools: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    """The same for every API, and without the system prompt."""

    @property
    def last(self) -> str:
        return self.messages[-1].text

    @property
    def tokens(self) -> int:
        return len(self.raw) // 4
