"""What is written down. These are made on the event loop, so they are plain and cheap."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from openclaw import Caller

OWNER = "owner"


def reader_of(caller: Caller) -> str:
    """Whose record a message is in. What the owner's own agents take, the owner may see."""
    return caller.user_id if caller.has_account else OWNER


def payer_of(caller: Caller | None) -> str:
    """A chat's guests are on the owner's bill. On a node, another account has its own."""
    return caller.user_id if caller and (caller.has_account or caller.is_remote_session) else OWNER


class Heading(NamedTuple):
    """What a step knows of its message. None leaves a field as it is."""

    channel: str | None = None
    sender: str | None = None
    agent: str | None = None
    session: str | None = None
    text: str | None = None
    from_system: bool | None = None


class Item(NamedTuple):
    """One line of the bill."""

    day: str
    account: str
    agent: str
    channel: str
    model: str
    node: str
    """Empty for a call that this host made."""
    unattended: bool
    until: int = 0
    """When `day` was to end, in epoch seconds, by the time zone of the moment. 0 is not known."""
    at: int = 0
    """The quarter of an hour of the latest call, which lies within one day in every zone."""


@dataclass
class Amount:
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


class Note(NamedTuple):
    """One step of a story."""

    account: str
    message_id: str
    at: int
    stage: str
    text: str
    data: dict[str, Any]
    heading: Heading | None = None
    amount: Amount | None = None
