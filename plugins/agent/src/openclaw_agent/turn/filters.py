"""What people are to see of a model's message, as it streams or once it is whole."""

from __future__ import annotations

from openclaw import AssistantMessage, Text
from openclaw_agent.turn.scanner import Answer, Scanner


class ReplyFilter:
    """Feed it one message's chunks. What it returns, joined, is the visible text.

    The exception: when `lacked_opener` turns true, what it had returned before was reasoning.
    """

    def __init__(self) -> None:
        self._scanner = Scanner()
        self._answer, self._returned = self._scanner.answer, 0

    @classmethod
    def of(cls, message: AssistantMessage) -> ReplyFilter:
        reply = cls()
        reply.finish(written_text(message))
        return reply

    @property
    def answer(self) -> Answer:
        return self._scanner.answer

    @property
    def text(self) -> str:
        return "".join(self.answer.lines.shown)

    @property
    def lacked_opener(self) -> bool:
        return self._scanner.lacked_opener

    @property
    def has_thought(self) -> bool:
        return self._scanner.has_thought

    def feed(self, chunk: str) -> str:
        self._scanner.feed(chunk)
        return self._take_text()

    def finish(self, chunk: str = "") -> str:
        self._scanner.feed(chunk, is_last=True)
        self.answer.lines.finish()
        return self._take_text()

    def take_thoughts(self) -> str:
        thoughts = "".join(self._scanner.thoughts)
        self._scanner.thoughts.clear()
        return thoughts

    def _take_text(self) -> str:
        shown, start = self.answer.lines.shown, self._returned if self._answer is self.answer else 0
        self._answer, self._returned = self.answer, len(shown)
        return "".join(shown[start:])


def written_text(message: AssistantMessage) -> str:
    """Return a message's text as its deltas made it up."""
    return "".join(block.text for block in message.content if isinstance(block, Text))
