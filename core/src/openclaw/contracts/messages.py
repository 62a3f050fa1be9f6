"""A conversation, in a form that belongs to no provider. Times are epoch milliseconds."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from openclaw.contracts.base import Value


class Text(Value):
    """Words in a message."""

    type: Literal["text"] = "text"
    text: str


class Image(Value):
    """A picture in a message."""

    type: Literal["image"] = "image"
    data: str
    """Base64."""
    mime_type: str
    path: str | None = None
    """For a tool to say that the picture is a file already, so that no copy is saved."""


class Thinking(Value):
    """A model's reasoning."""

    type: Literal["thinking"] = "thinking"
    thinking: str
    replay: dict[str, Any] | None = None
    """What the provider that wrote this must be sent back, such as a signature."""


class ToolCall(Value):
    """A model's request to use a tool."""

    type: Literal["toolCall"] = "toolCall"
    id: str
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    replay: dict[str, Any] | None = None
    """What the provider that wrote this must be sent back, such as a signature."""
    error: str | None = None
    """Why the arguments could not be read. Such a call is never run."""


class Usage(Value):
    """Token counts. `input` leaves out those that were read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None
    """US dollars, where the model's prices are known."""

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: Usage) -> Usage:
        costs = [each.cost for each in (self, other) if each.cost is not None]
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cost=sum(costs) if costs else None,
        )


class _Message(Value):
    content: tuple[Any, ...]
    timestamp: int = 0

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.content if isinstance(block, Text))


class UserMessage(_Message):
    """What a person, or the gateway, says to a model."""

    role: Literal["user"] = "user"
    content: tuple[Annotated[Text | Image, Field(discriminator="type")], ...]


class AssistantMessage(_Message):
    """A model's turn: its words, reasoning and tool calls."""

    role: Literal["assistant"] = "assistant"
    content: tuple[Annotated[Text | Thinking | ToolCall, Field(discriminator="type")], ...]
    api: str = ""
    provider: str = ""
    model: str = ""
    usage: Usage | None = None
    stop_reason: Literal["stop", "toolUse", "length", "aborted", "error"] = "stop"
    error_message: str | None = None

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [block for block in self.content if isinstance(block, ToolCall)]


class ToolResult(_Message):
    """The result of a tool call, as the model gets it."""

    role: Literal["toolResult"] = "toolResult"
    content: tuple[Annotated[Text | Image, Field(discriminator="type")], ...]
    tool_call_id: str
    tool_name: str
    is_error: bool = False

    def with_text(self, text: str) -> ToolResult:
        return self.replace(content=(Text(text=text),))


Message = Annotated[UserMessage | AssistantMessage | ToolResult, Field(discriminator="role")]


class TextDelta(Value):
    """The next piece of a reply."""

    type: Literal["text"] = "text"
    text: str


class ThinkingDelta(Value):
    """The next piece of a model's reasoning."""

    type: Literal["thinking"] = "thinking"
    text: str


class DraftDropped(Value):
    """Says to discard the deltas since the last whole message, because that attempt failed."""

    type: Literal["draftDropped"] = "draftDropped"
