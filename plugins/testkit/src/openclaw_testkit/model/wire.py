"""The interface through which the scripted server speaks one model API."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from openclaw_testkit.model.script import Answer, Failure, Message, Request

ARGUMENT_PIECE = 16


class Malformed(Exception):
    """The real service would answer 400 with this message."""


class Reply:
    """An answer, cut into the pieces in which it is streamed."""

    def __init__(self, answer: Answer, request: Request, number: int) -> None:
        self.answer, self.request, self.number = answer, request, number
        words = re.findall(r"\S+\s*|\s+", answer.text)
        self.chunks = words if answer.chunks is None else list(answer.chunks)
        self.calls = [
            ScriptedCall(
                answer.call_ids[index] if answer.call_ids else f"call_{number}_{index}",
                name,
                arguments if isinstance(arguments, str) else json.dumps(arguments),
            )
            for index, (name, arguments) in enumerate(answer.calls)
        ]
        written = "".join([answer.thinking, *self.chunks, *(each.arguments for each in self.calls)])
        self.output_tokens = len(written.encode(errors="replace")) // 4 + 1


class ScriptedCall(NamedTuple):
    """A tool call as it is streamed, with its arguments as text."""

    id: str
    name: str
    arguments: str

    def pieces(self, *, cut: bool) -> list[str]:
        text = self.arguments[: len(self.arguments) // 2] if cut else self.arguments
        return [text[at : at + ARGUMENT_PIECE] for at in range(0, len(text), ARGUMENT_PIECE)]


class Wire(Protocol):
    """The server's side of one model API: it parses requests and writes stream frames."""

    api: str
    content_type: str
    key_header: str | None
    """Where the key comes, if not only as a bearer token."""

    def read(self, request: Request) -> None:
        """Fill in the request from its body, or raise `Malformed`."""

    def overflow(self, request: Request, window: int) -> Failure | None: ...

    def unauthorised(self, key: str) -> Failure: ...

    def error_body(self, failure: Failure) -> dict[str, Any]: ...

    def error_frame(self, failure: Failure) -> str: ...

    def text_frames(self, reply: Reply) -> Iterator[str]: ...

    def call_frames(self, reply: Reply) -> Iterator[str]: ...

    def end_frames(self, reply: Reply) -> Iterator[str]: ...


def require(condition: object, message: str) -> None:
    if not condition:
        raise Malformed(message)


def check_pairs(messages: Sequence[Message], *, unanswered: str, unasked: str) -> None:
    """Each call must be followed at once by its one result. The messages are given the ids."""
    waiting: list[str] = []
    for message in messages:
        if message.role == "tool":
            require(message.call_id in waiting, unasked.format(message.call_id))
            waiting.remove(str(message.call_id))
        else:
            require(not waiting, unanswered.format(", ".join(waiting)))
            waiting = [call.id for call in message.calls]
    require(not waiting, unanswered.format(", ".join(waiting)))
