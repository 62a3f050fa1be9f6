"""Groups that have become supergroups, which Telegram gives a new id.

The host goes on knowing such a group by its first id, so that its entry in the config, its
conversation and its jobs all stay as they are.
"""

import logging
from contextlib import suppress

from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Forbidden

from openclaw import ChannelLink
from openclaw_channel_telegram.content import Json
from openclaw_channel_telegram.settings import normalise
from openclaw_messaging.api import read_state, write_state

log = logging.getLogger(__name__)

MAX_KEPT = 10_000
SUPERGROUPS_BELOW = -(10**12)


class SupergroupIds:
    """Maps between a group's first id and the id of the supergroup that it became."""

    def __init__(self, link: ChannelLink) -> None:
        self._link, self._path = link, link.folder / "supergroups.json"
        self._first_ids: dict[str, str] = {}
        self._new_ids: dict[str, str] = {}
        self._has_probed = False

    async def load(self) -> None:
        if stored := await read_state(self._path):
            self._first_ids = stored["firstIds"]
            self._new_ids = {first: new for new, first in self._first_ids.items()}

    def first_id(self, chat: str) -> str:
        return self._first_ids.get(chat, chat)

    def current_id(self, chat: str) -> str:
        return self._new_ids.get(chat, chat)

    def redirect(self, chat: str, new: int) -> None:
        """Use the new id for sends only: the supergroup may have a conversation of its own."""
        self._new_ids[chat] = str(new)

    async def track_migration(self, message: Json, bot: Bot) -> None:
        """Record a migration that this message announces, or that may have been missed."""
        match message:
            case {"chat": {"id": new}, "migrate_from_chat_id": first}:
                await self._record(str(first), str(new))
            case {"chat": {"id": first}, "migrate_to_chat_id": new}:
                await self._record(str(first), str(new))
            case {"chat": {"id": chat, "type": "supergroup"}} if not self._has_probed:
                listed = set(map(normalise, self._link.settings.groups))
                if not (str(chat) in listed or str(chat) in self._first_ids):
                    await self._probe_listed_groups(listed, bot)

    async def _probe_listed_groups(self, listed: set[str], bot: Bot) -> None:
        """Find missed migrations. Only an attempt to write to the old group gives the new id."""
        for chat in listed - set(self._first_ids.values()):
            if chat.startswith("-") and chat[1:].isdecimal() and int(chat) > SUPERGROUPS_BELOW:
                try:
                    with suppress(BadRequest, Forbidden):
                        await bot.send_chat_action(chat, "typing")
                except ChatMigrated as moved:
                    if str(moved.new_chat_id) not in listed:
                        await self._record(chat, str(moved.new_chat_id))
        self._has_probed = True

    async def _record(self, first: str, new: str) -> None:
        if new in self._first_ids:
            return
        ids = dict([*self._first_ids.items(), (new, first)][-MAX_KEPT:])
        await write_state(self._path, {"firstIds": ids})
        self._first_ids, self._new_ids[first] = ids, new
        log.info("the group %s is now the supergroup %s; the config may name either", first, new)
