"""What is kept of incoming messages outside the agent's inbox."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from typing import Any

from openclaw import Address, ChannelMessage
from openclaw_messaging.stores.schema import MessagingStore

MARK_SEEN = "INSERT OR IGNORE INTO seen VALUES (?,?)"


class InboundStore(MessagingStore):
    """Groups' recent history, unfinished pastes, and the keys of messages that must not repeat.

    A plain text message needs no key here, since the agent's inbox refuses its repeat.
    """

    async def is_seen(self, key: str) -> bool:
        return bool(await self._database.query("SELECT 1 FROM seen WHERE id = ?", key))

    async def mark_seen(self, key: str) -> None:
        await self._database.execute(MARK_SEEN, key, self._clock.now())

    async def history(self, room: str) -> dict[int, str]:
        """Return the lines overheard in a room by their sequence numbers, oldest first."""
        query = "SELECT seq, line FROM overheard WHERE room = ? ORDER BY seq"
        return {row["seq"]: row["line"] for row in await self._database.query(query, room)}

    async def add_history(self, room: str, key: str, line: str, limit: int) -> None:
        now = self._clock.now()

        def add(connection: sqlite3.Connection) -> None:
            connection.execute(MARK_SEEN, (key, now))
            connection.execute("INSERT INTO overheard VALUES (NULL,?,?,?)", (room, line, now))
            connection.execute(
                "DELETE FROM overheard WHERE seq IN"
                " (SELECT seq FROM overheard WHERE room = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
                (room, limit),
            )

        await self._database.write(add)

    async def delete_history(self, room: str, up_to: int) -> None:
        delete = "DELETE FROM overheard WHERE room = ? AND seq <= ?"
        await self._database.execute(delete, room, up_to)

    async def pastes(self) -> list[tuple[str, Address, ChannelMessage]]:
        return [
            (key, Address.model_validate_json(chat), json.loads(message, object_hook=_message))
            for key, chat, message in await self._database.query("SELECT * FROM pastes")
        ]

    async def save_paste(self, key: str, chat: Address, message: ChannelMessage, seen: str) -> None:
        """Also mark `seen`, the key of the latest piece."""
        # A file cannot be fetched after a restart, so only its name is kept.
        lost = [f"quoted file {each.name}" for each in message.quoted_files]
        fields = vars(replace(message, quoted_files=(), unread=(*message.unread, *lost)))
        row, now = (key, chat.model_dump_json(), json.dumps(fields)), self._clock.now()

        def save(connection: sqlite3.Connection) -> None:
            connection.execute("INSERT OR REPLACE INTO pastes VALUES (?,?,?)", row)
            connection.execute(MARK_SEEN, (seen, now))

        await self._database.write(save)

    async def delete_paste(self, key: str) -> None:
        await self._database.execute("DELETE FROM pastes WHERE id = ?", key)


def _message(fields: dict[str, Any]) -> ChannelMessage:
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return ChannelMessage(**fields)
