"""Long texts that an app sends as several messages, kept on disk until they are whole."""

from __future__ import annotations

import asyncio
import json
import sqlite3
from dataclasses import replace
from typing import Any, NamedTuple

from openclaw import Address, ChannelMessage, Clock
from openclaw_commons.database import Database
from openclaw_messaging.accounts import Account
from openclaw_messaging.inbound.keys import message_key

WAIT_SECONDS = 1.5
MAX_CHARS = 200_000


class Paste(NamedTuple):
    key: str
    """That of its first piece."""
    place: Address
    message: ChannelMessage
    due: float

    @property
    def is_open(self) -> bool:
        return self.message.continues_with is not None


class Pastes:
    """A sender has at most one in each chat or thread."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._held: dict[tuple[Address, str], Paste] = {}
        self._news = asyncio.Event()

    async def load(self) -> None:
        for key, place, fields in await self._database.query("SELECT * FROM pastes"):
            self._hold(key, Address.model_validate_json(place), _message_of(fields))

    def of(self, place: Address, sender_id: str) -> Paste | None:
        return self._held.get((place, sender_id))

    def all_in(self, place: Address) -> list[Paste]:
        return [each for each in self._held.values() if each.place == place]

    async def add(self, account: Account, piece: ChannelMessage) -> Paste:
        """Begin a paste with this piece, or add it to its sender's, which must be open."""
        place = account.address(piece.chat_id, piece.thread_id)
        key = message_key(account, piece)
        if held := self.of(place, piece.sender_id):
            return await self._save(held.key, place, _joined(held.message, piece), key)
        return await self._save(key, place, piece, key)

    async def close(self, paste: Paste) -> None:
        """Do this before handing it on, or a piece added after a crash would pass for a repeat."""
        if paste.is_open:
            whole = replace(paste.message, continues_with=None)
            await self._save(paste.key, paste.place, whole, paste.key)

    async def remove(self, paste: Paste) -> None:
        await self._database.execute("DELETE FROM pastes WHERE id = ?", paste.key)
        del self._held[paste.place, paste.message.sender_id]

    async def next_due(self) -> Paste:
        """Wait until a paste has stopped growing."""
        while True:
            if not (paste := min(self._held.values(), key=lambda each: each.due, default=None)):
                self._news.clear()
                await self._news.wait()
            elif (left := paste.due - self._clock.monotonic()) > 0:
                await self._clock.sleep(left)
            else:
                return paste

    async def _save(self, key: str, place: Address, message: ChannelMessage, seen: str) -> Paste:
        row, now = (key, place.model_dump_json(), _stored(message)), self._clock.now()

        def save(connection: sqlite3.Connection) -> None:
            connection.execute("INSERT OR REPLACE INTO pastes VALUES (?,?,?)", row)
            connection.execute("INSERT OR IGNORE INTO seen VALUES (?,?)", (seen, now))

        await self._database.write(save)
        return self._hold(key, place, message)

    def _hold(self, key: str, place: Address, message: ChannelMessage) -> Paste:
        paste = Paste(key, place, message, self._clock.monotonic() + WAIT_SECONDS)
        self._held[place, message.sender_id] = paste
        self._news.set()
        return paste


def _joined(start: ChannelMessage, piece: ChannelMessage) -> ChannelMessage:
    text = f"{start.text}{start.continues_with}{piece.text}"
    return replace(
        start,
        text=text,
        is_mention=start.is_mention or piece.is_mention,
        quoted=start.quoted or piece.quoted,
        quoted_files=start.quoted_files or piece.quoted_files,
        unread=start.unread + piece.unread,
        continues_with=piece.continues_with if len(text) < MAX_CHARS else None,
    )


def _stored(message: ChannelMessage) -> str:
    """A file cannot be fetched after a restart, so only its name is kept."""
    lost = [f"quoted file {each.name}" for each in message.quoted_files]
    return json.dumps(vars(replace(message, quoted_files=(), unread=(*message.unread, *lost))))


def _message_of(stored: str) -> ChannelMessage:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in json.loads(stored).items()
    }
    return ChannelMessage(**fields)
