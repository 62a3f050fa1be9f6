"""Groups that have become supergroups, which Telegram gives a new id.

The host goes on knowing such a group by its first id, so that its entry in the config, its
conversation and its jobs all stay as they are.
"""

from __future__ import annotations

import asyncio
import json
import logging
from contextlib import suppress

from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Forbidden

from openclaw import ChannelError, ChannelLink, write_atomically
from openclaw_channel_telegram.channel import normalise
from openclaw_channel_telegram.content import Json

log = logging.getLogger(__name__)

VERSION = 1
MAX_KEPT = 10_000
SUPERGROUPS_BELOW = -(10**12)


class Supergroups:
    def __init__(self, link: ChannelLink) -> None:
        self._link, self._path = link, link.folder / "supergroups.json"
        self._first_ids: dict[str, str] = {}
        self._new_ids: dict[str, str] = {}
        self._has_asked = False

    async def load(self) -> None:
        with suppress(FileNotFoundError):
            stored = json.loads(await asyncio.to_thread(self._path.read_bytes))
            if stored["version"] != VERSION:
                raise ChannelError("permanent", f"{self._path} is a newer release's; upgrade again")
            self._first_ids = stored["firstIds"]
            self._new_ids = {first: new for new, first in self._first_ids.items()}

    def first_id(self, chat: str) -> str:
        return self._first_ids.get(chat, chat)

    def current_id(self, chat: str) -> str:
        return self._new_ids.get(chat, chat)

    def redirect(self, chat: str, new: int) -> None:
        """For sends only, as the supergroup may by now have a conversation under its own id."""
        self._new_ids[chat] = str(new)

    async def follow(self, message: Json, bot: Bot) -> None:
        """Note a change that this message announces, or that may have been missed."""
        match message:
            case {"chat": {"id": new}, "migrate_from_chat_id": first}:
                await self._note(str(first), str(new))
            case {"chat": {"id": first}, "migrate_to_chat_id": new}:
                await self._note(str(first), str(new))
            case {"chat": {"id": chat, "type": "supergroup"}} if not self._has_asked:
                listed = set(map(normalise, self._link.settings.groups))
                if not (str(chat) in listed or str(chat) in self._first_ids):
                    await self._ask_about(listed, bot)

    async def _ask_about(self, listed: set[str], bot: Bot) -> None:
        """Only an attempt to write to the old group gives the new id."""
        for chat in listed - set(self._first_ids.values()):
            if chat.startswith("-") and chat[1:].isdecimal() and int(chat) > SUPERGROUPS_BELOW:
                try:
                    with suppress(BadRequest, Forbidden):
                        await bot.send_chat_action(chat, "typing")
                except ChatMigrated as moved:
                    if str(moved.new_chat_id) not in listed:
                        await self._note(chat, str(moved.new_chat_id))
        self._has_asked = True

    async def _note(self, first: str, new: str) -> None:
        if new in self._first_ids:
            return
        ids = dict([*self._first_ids.items(), (new, first)][-MAX_KEPT:])
        data = json.dumps({"version": VERSION, "firstIds": ids}).encode()
        await asyncio.to_thread(write_atomically, self._path, data)
        self._first_ids, self._new_ids[first] = ids, new
        log.info("the group %s is now the supergroup %s; the config may name either", first, new)
