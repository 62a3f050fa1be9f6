"""The interface between `ChannelContract` and a channel's fake platform."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from openclaw import Upload

ABILITIES = ("groups", "files", "code", "pings", "edits", "rate limits", "reconnection", "quotes")


@dataclass(frozen=True)
class Said:
    """A person's message. The same `number` again is the platform delivering it again."""

    number: int
    sender: str
    text: str
    in_group: bool = False
    mentions_bot: bool = False
    file: Upload | None = None
    is_unknown_kind: bool = False
    """It has no text, and is of a kind that the platform may add and the channel cannot know."""
    replies_to: Said | None = None
    """An earlier message of the same chat, which has been delivered."""


@dataclass(frozen=True)
class Posted:
    """One of the bot's messages, as it stands now."""

    chat: str
    """`Driver.group`, or `Driver.chat_of(person)`."""
    text: str = ""
    """What a reader sees, once the platform has read the markup and the escapes."""
    code: str = ""
    """The part of `text` that is shown as a code block."""
    file: Upload | None = None
    pings: bool = False
    """It would notify a person, a role or everyone."""


class Driver(ABC):
    """Lets the contract suite operate a fake of a channel's platform.

    The fake refuses what the platform would, such as a message over the limit.
    """

    channel: str
    limit: int
    """The most UTF-16 units that a reader can be shown in one message."""
    owner: str
    stranger: str
    """Two people's ids, as `allowFrom` takes them."""
    group: str = ""
    secrets: Sequence[str] = ()
    ping: str = "@everyone"
    """Text that would notify people if it were passed on as it is."""
    cuts_at: int | None = None
    """If the app sends a long paste as several messages, the length of each but the last."""
    lacks: Mapping[str, str] = MappingProxyType({})
    """Those of `ABILITIES` that the platform or channel does not have, each with the reason."""

    @property
    @abstractmethod
    def config(self) -> dict[str, Any]:
        """The keys of `channels.<name>` that reach the fake, also from another process."""

    @abstractmethod
    async def deliver(self, message: Said) -> None:
        """Hand a message to the connected channel. There is no need to wait for its handling."""

    @abstractmethod
    def posts(self) -> Sequence[Posted]:
        """Oldest first, with edits applied and without what was deleted."""

    @abstractmethod
    def refuse_next_send(self, retry_after: float | None) -> None:
        """Answer the next send with a rate limit or, given None, with a passing server error."""

    def chat_of(self, person: str) -> str:
        """Return the id of the direct chat with a person, as `send` takes it."""
        return person

    async def drop(self) -> None:
        """Break the channel's connection, and accept its next one."""
        raise NotImplementedError("implement `drop`, or name `reconnection` in `lacks`")
