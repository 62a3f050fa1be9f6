"""The messages that wait in one session: which are commands, and which share a turn."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile

from openclaw import ClawError, Forward, Host, Inbound, QueueMode, Run, SlashCommand, ToolCall
from openclaw_agent.gate.policy import may_command
from openclaw_agent.settings import QueueRules

IMMEDIATE_SECONDS = 30

_COMMAND = re.compile(r"\s*/([a-z][\w-]*)(?:@\w+)?(?::\s*|\s+|$)", re.IGNORECASE)


@dataclass(eq=False)
class QueuedMessage:
    """An accepted message that has not ended. Its `session_key` is the full one."""

    message: Inbound
    accepted_at: int
    command: SlashCommand | None = None
    arguments: str = ""
    mode: QueueMode = "followup"
    is_abridged: bool = False
    """It overflowed the queue, so it shares a turn with its like and may be cut short."""

    @classmethod
    def of(
        cls, message: Inbound, accepted_at: int, commands: Mapping[str, SlashCommand]
    ) -> QueuedMessage:
        """Look for a slash command. A slash that names none, as in a path, is ordinary text."""
        found = None if message.from_system else _COMMAND.match(message.text)
        if found and (command := commands.get(found[1].lower())):
            return cls(message, accepted_at, command, message.text[found.end() :].strip())
        return cls(message, accepted_at)

    @property
    def size(self) -> int:
        return len(self.message.text) + sum(len(each.data) for each in self.message.attachments)

    @property
    def is_chat(self) -> bool:
        return self.command is None and not self.message.from_system

    def may_join(self, other: QueuedMessage) -> bool:
        """One run has one set of rights, one budget, one model and one place for its reply."""
        return self.is_chat and other.is_chat and self._run_settings == other._run_settings

    @property
    def _run_settings(self) -> tuple[object, ...]:
        message, caller = self.message, self.message.caller
        rights = caller.is_owner, caller.is_guest, message.is_unattended
        return *rights, message.reply_to, message.model, message.thinking


async def run_command(host: Host, run: Run, queued: QueuedMessage) -> str | Forward | ToolCall:
    """Run a message's slash command, if its sender may."""
    command = queued.command
    assert command
    if not may_command(run.caller, command):
        return f"Only the owner can use /{command.name}."
    if not command.immediate:  # It runs under its turn's deadline, and /stop ends it.
        return await command.run(host, run, queued.arguments)
    try:
        async with host.clock.timeout(IMMEDIATE_SECONDS):
            return await command.run(host, run, queued.arguments)
    except TimeoutError:
        raise ClawError(f"/{command.name} did not finish within {IMMEDIATE_SECONDS} s") from None


class Backlog:
    """A session's waiting messages, oldest first, and which share a turn, steer or are dropped."""

    def __init__(self) -> None:
        self.items: list[QueuedMessage] = []

    def add(self, queued: QueuedMessage, rules: QueueRules) -> QueuedMessage | None:
        """Queue a message that found the session busy, and return any that it pushes out."""
        self.items.append(queued)
        if not queued.is_chat:
            return None
        queued.mode = rules.mode
        counted = [each for each in self.items if each.is_chat and not each.is_abridged]
        if len(counted) <= rules.cap:
            return None
        if rules.drop == "summarize":
            counted[0].is_abridged = True
            return None
        dropped = queued if rules.drop == "new" else counted[0]
        self.items.remove(dropped)
        return dropped

    def next_turn(self) -> list[QueuedMessage]:
        first = self.items.pop(0)

        def belongs(other: QueuedMessage) -> bool:
            together = first.mode == other.mode == "collect"
            return (together or (first.is_abridged and other.is_abridged)) and other.may_join(first)

        return [first, *self.remove({each.message.id for each in takewhile(belongs, self.items)})]

    def steering(self, running: QueuedMessage) -> list[QueuedMessage]:
        """Take the messages that join a running turn. System events wait, but block none."""
        from_people = (each for each in self.items if not each.message.from_system)
        joining = takewhile(
            lambda each: each.mode == "steer" and each.may_join(running), from_people
        )
        return self.remove({each.message.id for each in joining})

    def remove(self, ids: Collection[str | None]) -> list[QueuedMessage]:
        removed = [each for each in self.items if each.message.id in ids]
        self.items = [each for each in self.items if each.message.id not in ids]
        return removed
