"""How plugins take part in a turn: the prompt, compaction and slash commands."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from openclaw.contracts.base import Value
from openclaw.contracts.messages import Message

if TYPE_CHECKING:
    from openclaw import Host, Run, ToolCall


class PromptPart(Value):
    """A piece of the system prompt. `/context` lists it by name."""

    name: str
    text: str
    raw_chars: int | None = None
    """The size of its source, if that may have been cut to fit."""
    readable: tuple[Path, ...] = ()
    """Folders that the text points the model to, which file tools may therefore read."""


@dataclass(frozen=True)
class PromptSection:
    """Adds to the system prompt, on a session's first turn and after a reset or compaction.

    Sections stand in the prompt by `order`, then name. Guests get only those marked safe.
    """

    name: str
    build: Callable[[Host, Run], Awaitable[Sequence[PromptPart]]]
    order: int = 50
    guest_safe: bool = False


class Prompt(Value):
    """What a run tells its model, besides the conversation."""

    system: str
    context: str = ""
    """Goes before the newest message, and stays with it in the history."""


class CompactionPlan(Value):
    """What is to be summarised, and how."""

    reason: Literal["overflow", "threshold", "manual"]
    messages: tuple[Message, ...]
    """What is about to be summarised."""
    instructions: str = ""


class Compaction(Value):
    """The summary that is to stand in for older messages."""

    summary: str
    instructions: str = ""
    """Used again for a retry."""
    retry: bool = False
    attempt: int = 1


@dataclass(frozen=True)
class Forward:
    """A slash command's way to hand the turn to the model, with this as the message."""

    text: str


@dataclass(frozen=True)
class SlashCommand:
    """A command that people type in a conversation.

    `run` gets the text after `/name`. It answers, forwards, or names a tool call to make.
    An `immediate` command does not wait for the session's queue, so it may only answer.
    """

    name: str
    help: str
    run: Callable[[Host, Run, str], Awaitable[str | Forward | ToolCall]]
    immediate: bool = False
    guest_safe: bool = False
