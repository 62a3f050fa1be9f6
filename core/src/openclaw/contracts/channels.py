"""Chat apps. A channel is transport and formatting; the messaging plugin does all the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from openclaw.errors import ClawError

if TYPE_CHECKING:
    from openclaw import Address, Host, Settings


class ChannelError(ClawError):
    """A transport's failure, whose `kind` says what happens next.

    `temporary`: it is tried again with back-off. Any other exception counts as this.
    `markup`: the platform cannot parse the post, so it is sent again as plain text.
    `permanent`: this post, or from `listen` this account, fails until the owner does something.
    """

    def __init__(
        self,
        kind: Literal["temporary", "markup", "permanent"],
        message: str,
        *,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after


class Span(NamedTuple):
    """A formatted range of a `RichText`. Spans nest and never overlap."""

    kind: Literal["bold", "italic", "strike", "code", "block", "link", "quote"]
    start: int
    end: int
    detail: str = ""
    """A link's address, or a code block's language."""


class RichText(NamedTuple):
    """Markdown, parsed: plain text, and its spans with the outer ones first."""

    text: str
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class RemoteFile:
    """A message's attachment that is still on the platform."""

    name: str
    mime_type: str
    fetch: Callable[[int], Awaitable[bytes]]
    """Downloads it, up to the given byte limit. Called only once the sender is admitted."""
    size: int | None = None
    is_voice: bool = False


@dataclass(frozen=True, kw_only=True)
class ChannelMessage:
    """A message from a platform. Its `id` is unique within its chat."""

    id: str
    chat_id: str
    sender_id: str
    text: str
    """Without a leading mention of the bot, so that `@bot /new` is a command."""
    kind: Literal["direct", "group", "channel"] = "direct"
    sender_name: str = ""
    sender_aliases: tuple[str, ...] = ()
    """Other ids, vouched for by the platform, by which an allow-list may name the sender."""
    chat_name: str = ""
    thread_id: str | None = None
    """With one, `chat_id` is still the chat that the thread belongs to."""
    guild_id: str | None = None
    team_id: str | None = None
    roles: tuple[str, ...] = ()
    is_mention: bool = False
    """It names the bot, replies to it, or is a press of one of its buttons."""
    quoted: str = ""
    files: tuple[RemoteFile, ...] = ()
    is_self: bool = False
    """The linked account's holder wrote it to themselves, so it is the owner's."""
    is_backlog: bool = False
    """It was replayed after a gap, so a stranger gets no pairing code for it."""
    quoted_files: tuple[RemoteFile, ...] = ()
    """Those of the message that it replies to or shares."""
    unread: tuple[str, ...] = ()
    """A few words for each part that the channel cannot read, such as `story`, for the model."""
    continues_with: str | None = None
    """If the app may have cut it from a longer text: what goes between it and the next piece."""
    chat_aliases: tuple[str, ...] = ()
    """Other ids of the same chat, by which the config may name it."""


class Upload(NamedTuple):
    """A file for a chat."""

    name: str
    mime_type: str
    data: bytes


class Button(NamedTuple):
    """A choice under a post."""

    label: str
    value: str
    """At most 64 bytes. A press comes back as a `ChannelMessage` with this as its text."""


@dataclass(frozen=True, kw_only=True)
class Post:
    """One message to a platform: text that fits its limit, or a file."""

    to: Address
    key: str
    """The same for each try, for platforms that can drop a repeat."""
    text: str = ""
    is_markup: bool = True
    """The text comes from `Channel.render`. Otherwise it is to be shown just as it is."""
    plain: str = ""
    """The same text with no markup, for platforms that want both."""
    file: Upload | None = None
    buttons: Sequence[Button] = ()
    reply_to_id: str | None = None


class ChannelLink(Protocol):
    """What a transport is given: one account's settings, and where to report messages."""

    host: Host
    account_id: str
    settings: Any
    """The channel's own model, with this account's keys over the channel's."""
    folder: Path
    """A private folder for the account's own state."""

    async def receive(self, message: ChannelMessage) -> None:
        """Submit a message. It is on disk or refused on return: only then acknowledge it."""

    def alive(self) -> None:
        """Report that messages can come in: on connecting, and on each poll or heartbeat."""

    def needs_login(self, detail: str, *, qr: str | None = None, code: str | None = None) -> None:
        """Report that the owner must link the account, with a QR or a pairing code."""

    def paused(self, detail: str) -> None:
        """Report why the transport stays disconnected on purpose, so it is not seen as stalled."""


class Transport(ABC):
    """One account's connection to a platform. After a failure a new one is made."""

    def __init__(self, link: ChannelLink) -> None:
        self.link = link

    @abstractmethod
    async def listen(self) -> None:
        """Connect and receive until cancelled, then clean up. Raise if the connection is lost."""

    @abstractmethod
    async def send(self, post: Post) -> str:
        """Try once to send a post, while `listen` runs, and return the platform's id for it."""

    async def edit(self, message_id: str, post: Post) -> None:
        """Replace a message's text. An edit that changes nothing is a success."""
        raise ChannelError("permanent", "this channel cannot edit messages")

    async def delete(self, message_id: str, to: Address) -> None:
        raise ChannelError("permanent", "this channel cannot delete messages")

    async def typing(self, to: Address) -> None:  # noqa: B027
        """Show that a reply is being written. It is called again every few seconds."""

    async def webhook(self, headers: Mapping[str, str], body: bytes) -> int:
        """Authenticate a POST to `/channels/<name>/<account>`, take it in, and return a status."""
        return 404

    async def login(self, phone: str | None) -> None:
        """Begin linking, by QR code or with a phone number by pairing code."""
        raise ChannelError("permanent", "this channel needs no login; use `claw channels add`")

    async def logout(self) -> None:
        raise ChannelError("permanent", "this channel has no login; remove it from the config")


@dataclass(frozen=True, kw_only=True)
class Channel:
    """A chat app. A `transport` from `lazy_imports`, or `"module:Class"`, loads once set up."""

    name: str
    settings: type[Settings]
    """A subclass of messaging's `ChannelSettings`, with the channel's own keys."""
    transport: type[Transport] | str
    limit: int = 4000
    render: Callable[[RichText], str] = lambda rich: rich.text
    measure: Callable[[RichText], int] | None = None
    """A text's size as `limit` counts it, if not its rendering's length in UTF-16 units."""
    normalise: Callable[[str], str] = str.strip
    """Turn an id as people type it into the form that `ChannelMessage` and `Address` use."""
    thread_word: Literal["thread", "topic"] = "thread"
    has_buttons: bool = False
    previews: bool = False
    """By default, show a reply as it is written, by editing one message."""
    streams_blocks: bool = False
    """`blockStreamingDefault` applies without the channel's own `blockStreaming`."""
    stall_seconds: float | None = None
    """Restart a transport that has not called `alive` for this long."""
    credentials: Mapping[str, str] = field(default_factory=dict)
    """The secret keys that an account needs, such as `botToken`, and the words to ask for each."""
    guide: str = ""
    """The steps on the platform's side, for `claw channels add`."""
