"""The values that the ledger stores. Most are made on the event loop, so they are plain tuples."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from openclaw import Caller

OWNER = "owner"


def reader_of(caller: Caller) -> str:
    """Return the account that may read a message's record: the owner, unless it is an account's."""
    return caller.user_id if caller.has_account else OWNER


def payer_of(caller: Caller | None) -> str:
    """Return the account that is charged: the owner for a chat's guests, else the caller's own."""
    return caller.user_id if caller and (caller.has_account or caller.is_remote_session) else OWNER


class MessageInfo(NamedTuple):
    """What is known about a message. Each field keeps the first value that is not None."""

    channel: str | None = None
    sender: str | None = None
    agent: str | None = None
    session: str | None = None
    text: str | None = None
    from_system: bool | None = None


class SpendKey(NamedTuple):
    """What spend is summed by."""

    day: str
    account: str
    agent: str
    channel: str
    model: str
    node: str
    """Empty for a call that this host made."""
    unattended: bool
    until: int
    """When `day` was to end, in epoch seconds, by the time zone of the moment. 0 is not known."""
    at: int
    """The quarter of an hour of the latest call, which lies within one day in every zone."""


@dataclass
class Amount:
    """Calls, tokens and money spent."""

    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0.0
    """Of the tokens whose price is known."""
    unpriced: int = 0
    """Tokens whose price is not."""

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def add(self, other: Amount) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    @classmethod
    def sum(cls, amounts: Iterable[Amount]) -> Amount:
        total = cls()
        for amount in amounts:
            total.add(amount)
        return total


class RawStep(NamedTuple):
    """One thing that happened to a message, before it is redacted."""

    account: str
    message_id: str
    at: int
    stage: str
    text: str
    data: dict[str, Any]
    info: MessageInfo | None = None
    amount: Amount | None = None


class StoredStep(NamedTuple):
    """A redacted step."""

    number: int
    """From 1. The middle of a long run of steps is dropped, which leaves a gap."""
    at: int
    stage: str
    text: str
    data: dict[str, Any]


class StoredMessage(NamedTuple):
    """A message with its totals and steps, or what one batch adds to it."""

    account: str
    id: str
    at: int
    info: MessageInfo
    tokens: int
    cost: float
    unpriced: int
    steps: list[StoredStep]
