"""Converts discord.py's messages and button presses to `ChannelMessage`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import discord
from yarl import URL

from openclaw import ChannelError, ChannelMessage, RemoteFile
from openclaw_channel_discord.settings import DiscordSettings
from openclaw_messaging.api import http_error, read_limited

MAX_CACHED = 1000
_FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")
# What Discord itself writes when something happens. A type that is newer than this may be speech.
_SERVICE_TYPES = {each.value for each in discord.MessageType} - {
    discord.MessageType[name].value
    for name in ("default", "reply", "chat_input_command", "context_menu_command")
}
_AnyMessage = discord.Message | discord.MessageSnapshot
_MENTION = re.compile(r"<(@[!&]?|#)(\d+)>")


class DiscordMessageParser:
    """Parses what one bot receives, and fetches the members and files that it refers to."""

    def __init__(
        self, client: discord.Client, files: aiohttp.ClientSession, settings: DiscordSettings
    ) -> None:
        self._client, self._files, self._settings = client, files, settings
        self._members: dict[tuple[int, int], discord.Member] = {}
        self._quoted_threads: set[int] = set()

    async def parse_message(
        self, message: discord.Message, *, is_backlog: bool
    ) -> ChannelMessage | None:
        """Return None for what gets no answer: service messages, and those of bots."""
        me, author, guild = self._client.user, message.author, message.guild
        if not me or author.id == me.id or message.type.value in _SERVICE_TYPES:
            return None
        if author.bot and not self._settings.allow_bots:
            return None
        if guild and not isinstance(author, discord.Member) and not message.webhook_id:
            author = await self._member(guild, author)
        # Discord gives a bot a role of the same name, and people pick that one as often.
        mine = {me.id, *([guild.self_role.id] if guild and guild.self_role else [])}
        text = message.content.strip()
        is_mention = any(int(found[2]) in mine for found in _MENTION.finditer(text))
        if (leading := _MENTION.match(text)) and int(leading[2]) in mine:
            text = text[leading.end() :].lstrip(":, \n")
        others: list[_AnyMessage] = [*message.message_snapshots]
        if message.reference and isinstance(earlier := message.reference.resolved, discord.Message):
            is_mention = is_mention or earlier.author.id == me.id
            others += [earlier, *earlier.message_snapshots]
        if is_mention and isinstance(message.channel, discord.Thread):
            others[:0] = await self._thread_root_once(message.channel)
        quotes = [line for each in others for line in _lines(each)] + [*_embed_lines(message)]
        return ChannelMessage(
            id=str(message.id),
            text="\n".join([_decode_mentions(text, message), *_extra_lines(message)]).strip(),
            is_mention=is_mention,
            quoted="\n".join(quotes),
            files=tuple(map(self._file, message.attachments)),
            quoted_files=tuple(self._file(file) for each in others for file in each.attachments),
            unread=("an invitation to an activity",) if message.activity else (),
            is_backlog=is_backlog,
            **await self._origin(message.channel, author),
        )

    async def parse_button_press(
        self, interaction: discord.Interaction[discord.Client]
    ) -> ChannelMessage:
        data: Any = interaction.data
        origin = await self._origin(interaction.channel, interaction.user)
        return ChannelMessage(
            id=str(interaction.id), text=data["custom_id"], is_mention=True, **origin
        )

    async def _origin(self, chat: Any, author: discord.User | discord.Member) -> dict[str, Any]:
        sender = {"sender_id": str(author.id), "sender_name": author.display_name}
        if is_direct(chat):
            return {**sender, "chat_id": str(author.id)}
        if isinstance(chat, discord.PartialMessageable):  # A thread that has only just woken.
            chat = await self._client.fetch_channel(chat.id)
        is_thread = isinstance(chat, discord.Thread)
        roles = author.roles if isinstance(author, discord.Member) else ()
        return {
            **sender,
            "kind": "channel",
            "chat_id": str(chat.parent_id if is_thread else chat.id),
            "thread_id": str(chat.id) if is_thread else None,
            "chat_name": chat.name,
            "guild_id": str(chat.guild.id),
            "roles": tuple(str(role.id) for role in roles if not role.is_default()),
        }

    async def _thread_root_once(self, thread: discord.Thread) -> list[discord.Message]:
        """Fetch the message that a thread started from, which has the thread's id, once."""
        if thread.id in self._quoted_threads or not isinstance(thread.parent, discord.TextChannel):
            return []
        if len(self._quoted_threads) >= MAX_CACHED:
            self._quoted_threads.clear()
        self._quoted_threads.add(thread.id)
        try:
            return [await thread.parent.fetch_message(thread.id)]
        except (discord.NotFound, discord.Forbidden):
            return []

    async def _member(
        self, guild: discord.Guild, user: discord.User
    ) -> discord.User | discord.Member:
        """Fetch a server's member, since a fetched message lacks the roles that bindings need."""
        key = (guild.id, user.id)
        if key not in self._members:
            if len(self._members) >= MAX_CACHED:
                self._members.clear()
            with suppress(discord.NotFound):  # They have left since.
                self._members[key] = await guild.fetch_member(user.id)
        return self._members.get(key, user)

    def _file(self, file: discord.Attachment) -> RemoteFile:
        return RemoteFile(
            name=file.filename,
            mime_type=(file.content_type or "application/octet-stream").partition(";")[0],
            fetch=partial(self._download, URL(file.url)),
            size=file.size,
            is_voice=file.is_voice_message(),
        )

    async def _download(self, url: URL, limit: int) -> bytes:
        """Download an attachment. Its address is signed, so the token is not sent."""
        is_discord_url = url.scheme == "https" and url.host in _FILE_HOSTS
        if not is_discord_url and url.origin() != URL(self._settings.api_root).origin():
            raise ChannelError("permanent", "it is not stored in Discord")
        async with self._files.get(url, allow_redirects=False) as response:
            if response.status != 200:
                raise http_error("Discord", response.status)
            return await read_limited(response.content.iter_any(), limit)


def is_direct(chat: Any) -> bool:
    return chat.type is discord.ChannelType.private


def _lines(message: _AnyMessage) -> list[str]:
    text = message.content
    if isinstance(message, discord.Message):
        text = _decode_mentions(text, message)
    return [*filter(None, [text]), *_extra_lines(message), *_embed_lines(message)]


def _decode_mentions(text: str, message: discord.Message) -> str:
    """Replace mentions with names. `clean_content` would also insert invisible characters."""
    names = {user.id: user.display_name for user in message.mentions}
    names |= {role.id: role.name for role in message.role_mentions}
    names |= {channel.id: channel.name for channel in message.channel_mentions}
    return _MENTION.sub(lambda found: found[1][0] + names.get(int(found[2]), found[2]), text)


def _extra_lines(message: _AnyMessage) -> Iterator[str]:
    """Yield lines of text for its stickers, poll and layout components."""
    for sticker in message.stickers:
        yield f"[sticker: {sticker.name}]"
    if poll := getattr(message, "poll", None):
        yield f"[Poll: {poll.question} {' / '.join(each.text for each in poll.answers)}]"
    yield from _texts(getattr(message, "components", ()))  # Unset if Discord sent none.


def _embed_lines(message: _AnyMessage) -> Iterator[str]:
    """Yield the lines of a bot's cards, and of the previews of links."""
    for embed in message.embeds:
        fields = [f"{each.name}: {each.value}" for each in embed.fields]
        lines = (embed.author.name, embed.title, embed.description, *fields, embed.footer.text)
        yield from filter(None, lines)


def _texts(components: Sequence[Any]) -> Iterator[str]:
    for each in components:
        if isinstance(each, discord.TextDisplay):
            yield each.content
        yield from _texts(getattr(each, "children", ()))
