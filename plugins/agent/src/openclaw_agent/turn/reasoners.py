"""Models whose replies begin inside reasoning, since their template holds the opening tag."""

from __future__ import annotations

import re
from collections.abc import Sequence

from openclaw import AssistantMessage, ModelInfo
from openclaw_agent.sessions.entries import Said
from openclaw_agent.turn.filters import ReplyFilter

_BY_NAME = re.compile(r"\br1\b|qwq|think", re.IGNORECASE)


class Reasoners:
    """Their text is held back until `</think>`. Any other model's can only be withdrawn."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def note(self, message: AssistantMessage) -> None:
        if "think" in message.text.lower() and ReplyFilter.of(message).lacked_opener:
            self._seen.add((message.provider, message.model))

    def includes(self, model: ModelInfo, conversation: Sequence[Said]) -> bool:
        replies = (said.message for said in reversed(conversation))
        if last := next((each for each in replies if isinstance(each, AssistantMessage)), None):
            self.note(last)  # It may be from before a restart.
        return (model.provider, model.id) in self._seen or bool(_BY_NAME.search(model.id))
