"""Models whose replies begin inside reasoning, since their template holds the opening tag."""

import re
from collections.abc import Sequence

from openclaw import AssistantMessage, ModelInfo
from openclaw_agent.replies.filter import ReplyFilter
from openclaw_agent.sessions.entries import MessageEntry

_BY_NAME = re.compile(r"\br1\b|qwq|think", re.IGNORECASE)


class ImplicitReasoningModels:
    """Learns whose text must be held back until `</think>`. Any other's can only be withdrawn."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def observe(self, message: AssistantMessage) -> None:
        if "think" in message.text.lower() and ReplyFilter.of(message).lacked_opener:
            self._seen.add((message.provider, message.model))

    def observe_latest(self, conversation: Sequence[MessageEntry]) -> None:
        """Learn from a conversation's last reply, which may be from before a restart."""
        messages = (entry.message for entry in reversed(conversation))
        if last := next((each for each in messages if isinstance(each, AssistantMessage)), None):
            self.observe(last)

    def includes(self, model: ModelInfo) -> bool:
        return (model.provider, model.id) in self._seen or bool(_BY_NAME.search(model.id))
