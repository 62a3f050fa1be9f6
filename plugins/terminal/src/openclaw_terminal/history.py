"""Reading the messages of `chat.history`."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from openclaw_terminal.console import inert_line

Message = Mapping[str, Any]


def text_of(message: Message) -> str:
    shown = (block for block in message["content"] if block["type"] in ("text", "image"))
    return "\n".join(block.get("text", "[image]") for block in shown)


def calls_of(message: Message) -> list[str]:
    calls = (block for block in message["content"] if block["type"] == "toolCall")
    return [call_line(call["name"], call["arguments"]) for call in calls]


def call_line(name: str, arguments: Mapping[str, Any]) -> str:
    values = (each if isinstance(each, str) else json.dumps(each) for each in arguments.values())
    return inert_line(" ".join([name, *values]), 76)


def replies_of(history: Iterable[Message]) -> dict[str, tuple[str, bool]]:
    """Return, by run, the agent's text and whether it is complete."""
    runs: dict[str, list[Message]] = {}
    for message in history:
        if message["role"] == "assistant":
            runs.setdefault(message["__openclaw"].get("runId", ""), []).append(message)
    return {
        run: ("\n\n".join(filter(None, map(text_of, messages))), not calls_of(messages[-1]))
        for run, messages in runs.items()
    }
