"""From a transcript's tree of events to the conversation that a model would be sent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from openclaw import (
    AssistantMessage,
    Image,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    UserMessage,
)
from openclaw_agent.api import PastSummary
from openclaw_migrate.upstream.files import Json, as_dict, as_list, parse

_STOP_REASONS = ("stop", "toolUse", "length", "aborted", "error")


@dataclass
class TranscriptHistory:
    """A conversation's messages and summary, with counts of what could not be kept."""

    messages: list[Message] = field(default_factory=list)
    summary: PastSummary | None = None
    lost: Counter[str] = field(default_factory=Counter)


def read_history(lines: Iterable[str | bytes]) -> TranscriptHistory:
    history = TranscriptHistory()
    position: dict[str, int] = {}
    for event in _live_branch(lines, history.lost):
        position[event["id"]] = len(history.messages)
        kept = position.get(str(event.get("firstKeptEntryId")), len(history.messages))
        if event.get("type") == "reset":
            history.lost["messages from before a reset"] += kept
            history.messages, history.summary, position = history.messages[kept:], None, {}
        elif event.get("type") == "compaction":
            history.summary = PastSummary(str(event.get("summary") or ""), replaces=kept)
        else:
            try:
                history.messages += filter(None, [_message(event, history.lost)])
            except ValueError:
                history.lost["damaged entries"] += 1
    return history


def _live_branch(lines: Iterable[str | bytes], lost: Counter[str]) -> list[Json]:
    """Follow the parents back from the last event, past the branches that were given up."""
    events: dict[str, Json] = {}
    leaf: str | None = None
    for number, line in enumerate(lines):
        try:
            event = as_dict(parse(line)) if line.strip() else {}
        except ValueError:
            lost["damaged entries"] += 1
            continue
        if not event or event.get("type") == "session":
            continue
        name = event["id"] = str(event.get("id") or f"line {number}")
        if event.get("type") == "leaf":  # It names the event from which the conversation goes on.
            event["parentId"] = event.get("targetId")
        parent = event.get("parentId", leaf)
        if parent is not None and str(parent) not in events:
            parent = leaf  # A lost line must not end the history.
        events[name] = event | {"parentId": parent}
        if event.get("appendMode") != "side" or event.get("type") == "leaf":
            leaf = name
    branch = []
    while step := events.pop(str(leaf), None):
        branch.append(step)
        leaf = step["parentId"]
    lost["messages on other branches"] += sum(e.get("type") == "message" for e in events.values())
    return branch[::-1]


def _message(event: Json, lost: Counter[str]) -> Message | None:
    match event.get("type"):
        case "message":
            message = as_dict(event.get("message"))
        case "custom_message" if event.get("customType") != "openclaw.runtime-context":
            message = {"role": "user", "content": event.get("content")}
        case "branch_summary":
            message = {"role": "user", "content": event.get("summary")}
        case _:
            return None
    # Upstream notes what it delivered as a message from a model of this name, and replays none.
    if message.get("excludeFromContext") or message.get("model") == "delivery-mirror":
        return None
    content = message.get("content")
    given = [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)
    blocks: Any = tuple(filter(None, (_block(as_dict(each), lost) for each in given)))
    at = message["timestamp"] if isinstance(message.get("timestamp"), int) else 0
    match message.get("role"):
        case "user":
            return UserMessage(content=blocks, timestamp=at) if blocks else None
        case "toolResult":
            return ToolResult.model_validate(message | {"content": blocks, "timestamp": at})
        case "assistant":
            ending: Any = message.get("stopReason")
            if ending in ("aborted", "error"):  # Its calls never ran.
                blocks = tuple(each for each in blocks if not isinstance(each, ToolCall))
            # Usage is left behind: it counted upstream's prompt, and would mislead compaction.
            return AssistantMessage(
                content=blocks,
                timestamp=at,
                stop_reason=ending if ending in _STOP_REASONS else "stop",
                api=message.get("api") or "",
                provider=message.get("provider") or "",
                model=message.get("model") or "",
            )
    lost["messages of other kinds"] += 1
    return None


def _block(block: Json, lost: Counter[str]) -> Text | Image | Thinking | ToolCall | None:
    match block.get("type"):
        case "text":
            return Text.model_validate(block) if block.get("text") else None
        case "thinking":
            return Thinking(thinking=block["thinking"]) if block.get("thinking") else None
        case "toolCall":
            return ToolCall.model_validate(block | {"arguments": as_dict(block.get("arguments"))})
        case "image" if block.get("data"):
            return Image.model_validate(block)
    lost["attachments"] += 1
    return None
