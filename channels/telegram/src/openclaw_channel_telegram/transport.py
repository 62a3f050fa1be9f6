"""The Telegram transport: where a bot's updates come in and its replies go out."""

import asyncio
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from telegram import (
    Bot,
    BotCommand,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    MessageEntity,
    ReplyParameters,
)
from telegram.error import BadRequest, ChatMigrated, TelegramError

from openclaw import Address, ChannelLink, Host, Post, Transport, Upload, describe_error
from openclaw_channel_telegram.albums import AlbumBuffer, RawUpdate
from openclaw_channel_telegram.bot_api import BotApiConnection, as_channel_errors
from openclaw_channel_telegram.content import Json
from openclaw_channel_telegram.formatting import mention_ranges
from openclaw_channel_telegram.inbound import TelegramMessageParser
from openclaw_channel_telegram.polling import UpdatePoller
from openclaw_channel_telegram.supergroups import SupergroupIds
from openclaw_channel_telegram.webhook import WebhookReceiver

log = logging.getLogger(__name__)

GENERAL_TOPIC = 1
MAX_COMMANDS = 100
MAX_DESCRIPTION_CHARS = 256
MAX_PHOTO_BYTES = 10 * 2**20


class TelegramTransport(Transport):
    """Connects one bot, by webhook if it has a `webhookUrl` and otherwise by polling."""

    _bot: Bot
    _parser: TelegramMessageParser

    def __init__(self, link: ChannelLink) -> None:
        super().__init__(link)
        self._webhook = WebhookReceiver(link) if link.settings.webhook_url else None
        self._supergroups = SupergroupIds(link)

    async def listen(self) -> None:
        host, settings = self.link.host, self.link.settings
        async with await asyncio.to_thread(BotApiConnection, host, settings) as connection:
            self._bot = connection.bot
            with as_channel_errors():
                me = await self._bot.get_me()
                await self._supergroups.load()
                self._parser = TelegramMessageParser(
                    me, _menu_names(host), connection.download, self._supergroups
                )
                await self._set_menu()
                self._warn_of_usernames()
                albums = AlbumBuffer(self.link, self._deliver)
                await albums.load()
                if self._webhook:
                    await self._webhook.run(self._bot, albums)
                else:
                    await albums.drain()  # What a webhook left behind.
                    await UpdatePoller(self.link, self._bot, self._deliver).run()

    async def webhook(self, headers: Mapping[str, str], body: bytes) -> int:
        return await self._webhook.handle_post(headers, body) if self._webhook else 404

    async def send(self, post: Post) -> str:
        destination = self._destination(post.to)
        if number := self._parser.message_number(post.reply_to_id or ""):
            destination["reply_parameters"] = ReplyParameters(
                number, allow_sending_without_reply=True
            )
        with self._chat_call(post.to):
            if post.file:
                return str((await self._send_file(post.file, destination)).id)
            return str((await self._bot.send_message(**destination, **self._content(post))).id)

    async def edit(self, message_id: str, post: Post) -> None:
        with self._chat_call(post.to) as chat:
            try:
                await self._bot.edit_message_text(
                    chat_id=chat, message_id=int(message_id), **self._content(post)
                )
            except BadRequest as error:
                if "not modified" not in error.message:
                    raise

    async def delete(self, message_id: str, to: Address) -> None:
        with self._chat_call(to) as chat:
            await self._bot.delete_message(chat, int(message_id))

    async def typing(self, to: Address) -> None:
        with self._chat_call(to):
            await self._bot.send_chat_action(action="typing", **self._destination(to))

    async def _deliver(self, raw: Sequence[RawUpdate]) -> None:
        """Pass one update, or the parts of one album, to messaging."""
        messages = [each["message"] for each in raw if "message" in each]
        if messages:
            await self._supergroups.track_migration(messages[0], self._bot)
        try:
            if query := raw[0].get("callback_query"):
                incoming = self._parser.parse_button_press(query)
            else:
                incoming = self._parser.parse_message(messages) if messages else None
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
            await self._bot.set_my_commands(_menu_commands(self.link.host))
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

    async def _send_file(self, file: Upload, destination: dict[str, Any]) -> Message:
        if file.mime_type in ("image/jpeg", "image/png") and len(file.data) <= MAX_PHOTO_BYTES:
            with suppress(BadRequest):  # Photos have limits of shape too, which files have not.
                return await self._bot.send_photo(
                    photo=file.data, filename=file.name, **destination
                )
        return await self._bot.send_document(document=file.data, filename=file.name, **destination)

    def _content(self, post: Post) -> dict[str, Any]:
        preview = LinkPreviewOptions(is_disabled=not self.link.settings.link_preview)
        content: dict[str, Any] = {"text": post.text, "link_preview_options": preview}
        if post.is_markup:
            content["parse_mode"] = "HTML"
        else:
            content["entities"] = [
                MessageEntity("code", *each) for each in mention_ranges(post.text)
            ]
        if post.buttons:
            row = [InlineKeyboardButton(e.label, callback_data=e.value) for e in post.buttons]
            content["reply_markup"] = InlineKeyboardMarkup([row])
        return content

    def _destination(self, to: Address) -> dict[str, Any]:
        # Telegram refuses a message that names the General topic.
        thread = None if to.thread_id == str(GENERAL_TOPIC) else to.thread_id
        return {"chat_id": self._supergroups.current_id(to.to), "message_thread_id": thread}

    @contextmanager
    def _chat_call(self, to: Address) -> Iterator[str]:
        """Yield the chat's current id and translate errors. A changed id is used on the retry."""
        with as_channel_errors():
            try:
                yield self._supergroups.current_id(to.to)
            except ChatMigrated as moved:
                self._supergroups.redirect(to.to, moved.new_chat_id)
                raise


def _menu_commands(host: Host) -> list[BotCommand]:
    commands = host.registry.slash_commands
    return [
        BotCommand(shown, (commands[name].help.strip() or name)[:MAX_DESCRIPTION_CHARS])
        for shown, name in _menu_names(host).items()
    ][:MAX_COMMANDS]


def _menu_names(host: Host) -> dict[str, str]:
    """Map each name in the menu, where a hyphen cannot stand, to the command's own."""
    names: dict[str, str] = {}
    for name in host.registry.slash_commands:
        shown = name.replace("-", "_")
        if re.fullmatch("[a-z0-9_]{1,32}", shown) and (shown == name or shown not in names):
            names[shown] = name
    return names
