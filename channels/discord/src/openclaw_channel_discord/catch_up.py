"""Fetches the messages that were sent while there was no session."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import discord
from discord.utils import time_snowflake

from openclaw_channel_discord.positions import ReadPositions

log = logging.getLogger(__name__)

MAX_AGE = timedelta(hours=24)
MAX_CHATS = 50
"""Of each kind: direct chats, and servers' channels and threads."""
MAX_MESSAGES = 200

_ServerChannel = discord.TextChannel | discord.VoiceChannel | discord.Thread


async def missed_messages(
    client: discord.Client, positions: ReadPositions, people: Sequence[int], now: datetime
) -> AsyncIterator[discord.Message]:
    """Yield each chat's messages, oldest first. `people` are asked even if they never wrote."""
    horizon = time_snowflake(now - MAX_AGE)
    direct = await _direct_chats(client, positions, people)
    for chat in [*direct, *_active_channels(client, positions, horizon)]:
        after = max(positions.last_in(chat.id), horizon)
        if chat.guild and chat.guild.me and chat.guild.me.joined_at:
            after = max(after, time_snowflake(chat.guild.me.joined_at))
        newest_first = chat.history(
            limit=MAX_MESSAGES, after=discord.Object(after), oldest_first=False
        )
        try:
            messages = [message async for message in newest_first]
        except (discord.Forbidden, discord.NotFound) as error:
            log.info("what was missed in chat %s cannot be read: %s", chat.id, error.text)
            continue
        except (KeyError, TypeError, ValueError) as error:  # Or no session could ever get past it.
            log.warning("discord.py cannot read a missed message of chat %s: %r", chat.id, error)
            continue
        if len(messages) == MAX_MESSAGES:
            log.warning("only the last %s missed messages of %s are read", MAX_MESSAGES, chat.id)
        for message in reversed(messages):
            yield message


async def _direct_chats(
    client: discord.Client, positions: ReadPositions, people: Sequence[int]
) -> list[discord.PartialMessageable]:
    """Return the direct chats that we have seen or can open. Discord lists none for a bot."""
    known = positions.direct_chats()
    chats = []
    for person in list(dict.fromkeys([*people, *known]))[:MAX_CHATS]:
        if person in known:
            chats.append(known[person])
            continue
        try:
            chats.append((await client.create_dm(discord.Object(person))).id)
        except discord.HTTPException as error:
            if error.status >= 500:
                raise
            log.info("no direct chat can be opened with %s: %s", person, error.text)
    return [client.get_partial_messageable(id, type=discord.ChannelType.private) for id in chats]


def _active_channels(
    client: discord.Client, positions: ReadPositions, horizon: int
) -> list[_ServerChannel]:
    """Return the channels with unread messages, going by each one's last message id."""
    channels: list[_ServerChannel] = []
    for guild in client.guilds:
        channels += [*guild.text_channels, *guild.voice_channels, *guild.threads]
    channels = [
        channel
        for channel in channels
        if (channel.last_message_id or 0) > max(positions.last_in(channel.id), horizon)
        and _can_read(channel)
    ]
    channels.sort(
        key=lambda channel: (channel.id in positions.chats, channel.last_message_id), reverse=True
    )
    if len(channels) > MAX_CHATS:
        log.warning("%s channels have missed messages; only %s are read", len(channels), MAX_CHATS)
    return channels[:MAX_CHATS]


def _can_read(channel: _ServerChannel) -> bool:
    with suppress(discord.ClientException):  # A thread whose channel is unknown.
        if channel.guild.me:
            return channel.permissions_for(channel.guild.me).read_message_history
    return True
