"""Gather a streamed reply into one message."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal

from openclaw import (
    AssistantMessage,
    ModelError,
    ModelInfo,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
)
from openclaw_commons.model_api.codec import mend, mend_all, parse_arguments
from openclaw_commons.model_api.framing import Framer, ServerSentEvents, WholeBody
from openclaw_commons.model_api.options import output_limit

MOST_CALLS = 512


class Prose:
    """Text that arrives in pieces, which may be cut inside a surrogate pair."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._half = ""

    def add(self, piece: str) -> str:
        """Return what can be shown now."""
        piece, self._half = self._half + piece, ""
        if "\ud800" <= piece[-1:] <= "\udbff":
            piece, self._half = piece[:-1], piece[-1]
        self._pieces.append(piece := mend(piece))
        return piece

    def __str__(self) -> str:
        return "".join(self._pieces) + mend(self._half)


@dataclass
class CallDraft:
    """A tool call that is still arriving."""

    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    replay: dict[str, Any] | None = None
    _counted: int = field(default=0, init=False)
    _size: int = field(default=0, init=False)

    def size(self) -> int:
        """Return the length of the arguments so far. Each piece is measured once."""
        self._size += sum(map(len, self.arguments[self._counted :]))
        self._counted = len(self.arguments)
        return self._size

    def finish(self, *, cut_short: bool) -> ToolCall:
        """Return the call. With `cut_short` the output limit hit it, so no arguments means lost."""
        text, arguments, error = "".join(self.arguments), {}, None
        try:
            arguments = parse_arguments(text)
        except ValueError as reason:
            error = f"The arguments are not valid JSON: {reason}."
        if cut_short and (error or not text.strip()):
            error = "The reply reached its output limit before the arguments were complete."
        return ToolCall(
            id=mend(self.id) or f"call_{secrets.token_hex(8)}",
            name=mend(self.name) or "unnamed",
            arguments=arguments,
            replay=mend_all(self.replay),
            error=error,
        )


class ReplyReader(ABC):
    """One API's events in, deltas and a message out."""

    api: str

    def __init__(self, model: ModelInfo) -> None:
        self.model = model
        self._pieces: list[tuple[type[TextDelta | ThinkingDelta], str]] = []
        self._has_begun = False
        self.ended = False
        """The server has said that nothing follows."""
        self.truncated = False
        self.is_cut = False
        """We stopped reading, since the server went on past the model's output limit."""
        self.calls: list[CallDraft] = []

    def framer(self, content_type: str) -> Framer:
        return WholeBody() if content_type == "application/json" else ServerSentEvents()

    @abstractmethod
    def read(self, data: bytes) -> None:
        """Take in one event."""

    @abstractmethod
    def finish(self) -> AssistantMessage:
        """Return the message, or raise `ModelError` if the stream broke off."""

    def add_text(self, prose: Prose, piece: str | None) -> None:
        if piece and (piece := prose.add(piece)):
            self._pieces.append((TextDelta, piece))

    def add_thinking(self, prose: Prose, piece: str | None) -> None:
        if piece and (piece := prose.add(piece)):
            self._pieces.append((ThinkingDelta, piece))

    def take_deltas(self) -> Iterator[TextDelta | ThinkingDelta]:
        """Yield what has been added. After the very first piece, neighbours go as one."""
        pieces, self._pieces = self._pieces, []
        if pieces and not self._has_begun:
            self._has_begun = True
            kind, text = pieces.pop(0)
            yield kind(text=text)
        for kind, neighbours in groupby(pieces, itemgetter(0)):
            yield kind(text="".join(text for _, text in neighbours))

    def cut_endless_calls(self) -> None:
        """Bound the calls' arguments, which give no deltas for the stream's reader to count."""
        if self.calls and sum(call.size() for call in self.calls) > output_limit(self.model):
            self.is_cut, self.ended = not self.ended, True

    def add_call(self, call: CallDraft) -> CallDraft:
        if len(self.calls) == MOST_CALLS:
            raise ModelError("invalid", f"the reply has more than {MOST_CALLS} tool calls")
        self.calls.append(call)
        return call

    def message(
        self, blocks: Iterable[Text | Thinking | CallDraft], usage: Usage | None
    ) -> AssistantMessage:
        content: list[Text | Thinking | ToolCall] = []
        ids: set[str] = set()
        self.truncated = self.truncated or self.is_cut
        for block in blocks:
            if isinstance(block, CallDraft):
                if block.id in ids:  # Results are matched to calls by id.
                    block.id = ""
                ids.add(block.id)
                content.append(block.finish(cut_short=self.truncated and block is self.calls[-1]))
            elif block.text if isinstance(block, Text) else block.thinking or block.replay:
                content.append(block)
        reason: Literal["stop", "toolUse", "length"] = (
            "length" if self.truncated else "toolUse" if self.calls else "stop"
        )
        return AssistantMessage(
            content=tuple(content),
            api=self.api,
            provider=self.model.provider,
            model=self.model.id,
            usage=usage,
            stop_reason=reason,
        )


def broke_off() -> ModelError:
    return ModelError("network", "the reply broke off before its end")
