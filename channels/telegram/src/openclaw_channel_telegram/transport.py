"""One bot's connection."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    MessageEntity,
    ReplyParameters,
)
from telegram.error import BadRequest, ChatMigrated, TelegramError

from openclaw import Address, ChannelLink, Post, Transport, Upload, describe_error
from openclaw_channel_telegram.albums import HeldAlbums, RawUpdate
from openclaw_channel_telegram.content import Json
from openclaw_channel_telegram.formatting import names_in
from openclaw_channel_telegram.menu import menu_of, names_of
from openclaw_channel_telegram.polling import Poller
from openclaw_channel_telegram.reading import Reader
from openclaw_channel_telegram.supergroups import Supergroups
from openclaw_channel_telegram.webhook import Webhook
from openclaw_channel_telegram.wire import Wire, as_channel_errors

log = logging.getLogger(__name__)

GENERAL_TOPIC = 1
MAX_PHOTO_BYTES = 10 * 2**20


class Telegram(Transport):
    _bot: Bot
    _reader: Reader

    def __init__(self, link: ChannelLink) -> None:
        super().__init__(link)
        self._webhook = Webhook(link) if link.settings.webhook_url else None
        self._supergroups = Supergroups(link)

    async def listen(self) -> None:
        host = self.link.host
        async with await asyncio.to_thread(Wire, host, self.link.settings) as wire:
            self._bot = wire.bot
            with as_channel_errors():
                me = await self._bot.get_me()
                await self._supergroups.load()
                self._reader = Reader(me, names_of(host), wire.download, self._supergroups)
                await self._set_menu()
                self._warn_of_usernames()
                albums = HeldAlbums(self.link, self._take)
                await albums.load()
                if self._webhook:
                    await self._webhook.run(self._bot, albums)
                else:
                    await albums.drain()  # What a webhook left behind.
                    await Poller(self.link, self._bot, self._take).run()

    async def webhook(self, headers: Mapping[str, str], body: bytes) -> int:
        return await self._webhook.take(headers, body) if self._webhook else 404

    async def send(self, post: Post) -> str:
        place = self._place(post.to)
        if number := self._reader.number_of(post.reply_to_id or ""):
            place["reply_parameters"] = ReplyParameters(number, allow_sending_without_reply=True)
        with self._calling(post.to):
            if post.file:
                return str((await self._send_file(post.file, place)).id)
            return str((await self._bot.send_message(**place, **self._content(post))).id)

    async def edit(self, message_id: str, post: Post) -> None:
        with self._calling(post.to) as chat:
            try:
                await self._bot.edit_message_text(
                    chat_id=chat, message_id=int(message_id), **self._content(post)
                )
            except BadRequest as error:
                if "not modified" not in error.message:
                    raise

    async def delete(self, message_id: str, to: Address) -> None:
        with self._calling(to) as chat:
            await self._bot.delete_message(chat, int(message_id))

    async def typing(self, to: Address) -> None:
        with self._calling(to):
            await self._bot.send_chat_action(action="typing", **self._place(to))

    async def _take(self, raw: Sequence[RawUpdate]) -> None:
        """Hand the host one update, or the parts of one album."""
        messages = [each["message"] for each in raw if "message" in each]
        if messages:
            await self._supergroups.follow(messages[0], self._bot)
        try:
            if query := raw[0].get("callback_query"):
                incoming = self._reader.press(query)
            else:
                incoming = self._reader.message(messages) if messages else None
        except Exception as error:  # It names no sender or chat, and all the rest wait behind it.
            log.error("update %s cannot be read: %s", raw[0]["update_id"], describe_error(error))
            return
        if incoming:
            await self.link.receive(incoming)
        if query:
            await self._acknowledge(query)

    async def _acknowledge(self, query: Json) -> None:
        with suppress(TelegramError):  # An old press can no longer be answered.
            await self._bot.answer_callback_query(query["id"])
            # In a group, the press may have been a bystander's.
            if (message := query.get("message")) and message["chat"]["type"] == "private":
                chat = message["chat"]["id"]
                await self._bot.edit_message_reply_markup(chat, message["message_id"])

    async def _set_menu(self) -> None:
        try:
            await self._bot.set_my_commands(menu_of(self.link.host))
        except TelegramError as error:
            log.warning("Telegram's command menu was not updated: %s", error)

    def _warn_of_usernames(self) -> None:
        settings = self.link.settings
        for entry in (*settings.allow_from, *(settings.group_allow_from or ())):
            if entry != "*" and not entry.strip().rpartition(":")[2].lstrip("-").isdecimal():
                log.warning(
                    "telegram: %r lets nobody in, since a username can change hands. Use the "
                    "person's number, which `claw pairing list` shows once they have written",
                    entry,
                )

    async def _send_file(self, file: Upload, place: dict[str, Any]) -> Message:
        if file.mime_type in ("image/jpeg", "image/png") and len(file.data) <= MAX_PHOTO_BYTES:
            with suppress(BadRequest):  # Photos have limits of shape too, which files have not.
                return await self._bot.send_photo(photo=file.data, filename=file.name, **place)
        return await self._bot.send_document(document=file.data, filename=file.name, **place)

    def _content(self, post: Post) -> dict[str, Any]:
        preview = LinkPreviewOptions(is_disabled=not self.link.settings.link_preview)
        content: dict[str, Any] = {"text": post.text, "link_preview_options": preview}
        if post.is_markup:
            content["parse_mode"] = "HTML"
        else:
            content["entities"] = [MessageEntity("code", *each) for each in names_in(post.text)]
        if post.buttons:
            row = [InlineKeyboardButton(e.label, callback_data=e.value) for e in post.buttons]
            content["reply_markup"] = InlineKeyboardMarkup([row])
        return content

    def _place(self, to: Address) -> dict[str, Any]:
        # Telegram refuses a message that names the General topic.
        thread = None if to.thread_id == str(GENERAL_TOPIC) else to.thread_id
        return {"chat_id": self._supergroups.current_id(to.to), "message_thread_id": thread}

    @contextmanager
    def _calling(self, to: Address) -> Iterator[str]:
        """Give the chat's present id. If it turns out to have changed, the next try has that."""
        with as_channel_errors():
            try:
                yield self._supergroups.current_id(to.to)
            except ChatMigrated as moved:
                self._supergroups.redirect(to.to, moved.new_chat_id)
                raise
