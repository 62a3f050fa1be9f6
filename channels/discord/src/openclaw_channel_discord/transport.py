"""The Discord transport: where a bot's messages come in and its replies go out."""

import hashlib
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import aiohttp
import discord

from openclaw import Address, Button, ChannelError, Post, Transport, Upload
from openclaw_channel_discord import formatting
from openclaw_channel_discord.client import as_channel_errors
from openclaw_channel_discord.listener import DiscordListener

MAX_NONCE = 25
MAX_LABEL = 80


class DiscordTransport(Transport):
    """Connects one Discord bot."""

    _listener: DiscordListener

    async def listen(self) -> None:
        proxy = self.link.settings.proxy
        async with aiohttp.ClientSession(
            proxy=proxy.get_secret_value() if proxy else None,
            timeout=aiohttp.ClientTimeout(total=60),
        ) as files:
            self._listener = DiscordListener(self.link, files)
            async with self._listener.client:
                with as_channel_errors():
                    await self._listener.run()

    async def send(self, post: Post) -> str:
        text, file = _text_of(post), post.file
        if len(text) > formatting.LIMIT and not file:  # Escaping has made plain text outgrow it.
            text, file = "", Upload("message.txt", "text/plain", post.text.encode())
        with as_channel_errors():
            chat = await self._chat(post.to)
            extras: dict[str, Any] = {"view": _view(post.buttons)}
            if file:
                extras["file"] = discord.File(io.BytesIO(file.data), file.name)
            if post.reply_to_id and post.reply_to_id.isdecimal():
                extras["reference"] = discord.MessageReference(
                    message_id=int(post.reply_to_id), channel_id=chat.id, fail_if_not_exists=False
                )
            message = await chat.send(
                text or None,
                nonce=hashlib.sha256(post.key.encode()).hexdigest()[:MAX_NONCE],
                # An embed has Discord fetch an address that a model chose, with nobody's click.
                suppress_embeds=True,
                **extras,
            )
        return str(message.id)

    async def edit(self, message_id: str, post: Post) -> None:
        with as_channel_errors():
            message = (await self._chat(post.to)).get_partial_message(int(message_id))
            await message.edit(
                content=_text_of(post),
                view=_view(post.buttons),
                allowed_mentions=discord.AllowedMentions.none(),
            )

    async def delete(self, message_id: str, to: Address) -> None:
        with as_channel_errors(), suppress(discord.NotFound):
            await (await self._chat(to)).get_partial_message(int(message_id)).delete()

    async def typing(self, to: Address) -> None:
        with as_channel_errors():
            await (await self._chat(to)).typing()

    async def _chat(self, to: Address) -> discord.PartialMessageable:
        """Find the chat for an address. Only Discord can tell a person's id from a channel's."""
        target = to.thread_id or to.to
        if not re.fullmatch(r"[0-9]{1,20}", target):
            raise ChannelError("permanent", f"{target!r} is not the id of a channel or a person")
        client, positions, chat = self._listener.client, self._listener.positions, int(target)
        if direct := positions.direct_chats().get(chat):
            chat = direct
        elif not to.thread_id and not client.get_channel(chat):
            try:
                await client.fetch_channel(chat)
            except discord.NotFound:
                person, chat = chat, (await client.create_dm(discord.Object(chat))).id
                positions.advance(chat, positions.last_in(chat), person)
        return client.get_partial_messageable(chat)


def _text_of(post: Post) -> str:
    return post.text if post.is_markup else formatting.escape(post.text)


def _view(buttons: Sequence[Button]) -> discord.ui.View | None:
    if not buttons:
        return None
    view = discord.ui.View(timeout=None)
    for label, value in buttons:
        view.add_item(discord.ui.Button(label=label[:MAX_LABEL], custom_id=value))
    view.stop()  # Or the library would keep it for good. Presses are read without it.
    return view
