"""discord.py's messages and button presses, read as `ChannelMessage`."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import discord
from yarl import URL

from openclaw import ChannelError, ChannelMessage, RemoteFile
from openclaw_channel_discord import content
from openclaw_channel_discord.settings import DiscordSettings
from openclaw_messaging.api import read_limited

MAX_REMEMBERED = 1000
_FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")
# What Discord itself writes when something happens. A type that is newer than this may be speech.
_NOTICES = {each.value for each in discord.MessageType} - {
    discord.MessageType[name].value
    for name in ("default", "reply", "chat_input_command", "context_menu_command")
}
_MENTION = re.compile(r"<(@[!&]?|#)(\d+)>")


class Reader:
    def __init__(
        self, client: discord.Client, files: aiohttp.ClientSession, settings: DiscordSettings
    ) -> None:
        self._client, self._files, self._settings = client, files, settings
        self._members: dict[tuple[int, int], discord.Member] = {}
        self._opened_threads: set[int] = set()

    async def message(self, message: discord.Message, *, is_backlog: bool) -> ChannelMessage | None:
        """Return None for what is not to be answered: notices, and the words of bots."""
        me, author, guild = self._client.user, message.author, message.guild
        if not me or author.id == me.id or message.type.value in _NOTICES:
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
        others: list[content.Shown] = [*message.message_snapshots]
        if message.reference and isinstance(earlier := message.reference.resolved, discord.Message):
            is_mention = is_mention or earlier.author.id == me.id
            others += [earlier, *earlier.message_snapshots]
        if is_mention and isinstance(message.channel, discord.Thread):
            others[:0] = await self._opening_once(message.channel)
        quotes = [line for each in others for line in _lines(each)] + [*content.embeds(message)]
        return ChannelMessage(
            id=str(message.id),
            text="\n".join([_readable(text, message), *content.extras(message)]).strip(),
            is_mention=is_mention,
            quoted="\n".join(quotes),
            files=tuple(map(self._file, message.attachments)),
            quoted_files=tuple(self._file(file) for each in others for file in each.attachments),
            unread=("an invitation to an activity",) if message.activity else (),
            is_backlog=is_backlog,
            **await self._place(message.channel, author),
        )

    async def press(self, press: discord.Interaction[discord.Client]) -> ChannelMessage:
        data: Any = press.data
        place = await self._place(press.channel, press.user)
        return ChannelMessage(id=str(press.id), text=data["custom_id"], is_mention=True, **place)

    async def _place(self, chat: Any, author: discord.User | discord.Member) -> dict[str, Any]:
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

    async def _opening_once(self, thread: discord.Thread) -> list[discord.Message]:
        """A thread has the id of the message that it hangs from, if there is one."""
        if thread.id in self._opened_threads or not isinstance(thread.parent, discord.TextChannel):
            return []
        if len(self._opened_threads) >= MAX_REMEMBERED:
            self._opened_threads.clear()
        self._opened_threads.add(thread.id)
        try:
            return [await thread.parent.fetch_message(thread.id)]
        except (discord.NotFound, discord.Forbidden):
            return []

    async def _member(
        self, guild: discord.Guild, user: discord.User
    ) -> discord.User | discord.Member:
        """A fetched message lacks its author's roles, and bindings need them."""
        key = (guild.id, user.id)
        if key not in self._members:
            if len(self._members) >= MAX_REMEMBERED:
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
        """The address is signed, so the token stays at home."""
        is_discords = url.scheme == "https" and url.host in _FILE_HOSTS
        if not is_discords and url.origin() != URL(self._settings.api_root).origin():
            raise ChannelError("permanent", "it is not stored in Discord")
        async with self._files.get(url, allow_redirects=False) as response:
            if response.status != 200:
                is_passing = response.status == 429 or response.status >= 500
                why = f"Discord answered {response.status}"
                raise ChannelError("temporary" if is_passing else "permanent", why)
            return await read_limited(response.content.iter_any(), limit)


def is_direct(chat: Any) -> bool:
    return chat.type is discord.ChannelType.private


def _lines(message: content.Shown) -> list[str]:
    text = message.content
    if isinstance(message, discord.Message):
        text = _readable(text, message)
    return [*filter(None, [text]), *content.extras(message), *content.embeds(message)]


def _readable(text: str, message: discord.Message) -> str:
    """`clean_content` would do, but it puts invisible characters into what people wrote."""
    names = {user.id: user.display_name for user in message.mentions}
    names |= {role.id: role.name for role in message.role_mentions}
    names |= {channel.id: channel.name for channel in message.channel_mentions}
    return _MENTION.sub(lambda found: found[1][0] + names.get(int(found[2]), found[2]), text)
