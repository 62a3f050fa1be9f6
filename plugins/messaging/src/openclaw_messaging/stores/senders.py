"""What is known about the people who write to a bot."""

from __future__ import annotations

import json
import sqlite3
from typing import Literal

from openclaw import Address, ChannelMessage, Value
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.stores.inbound import MARK_SEEN
from openclaw_messaging.stores.outbox import chat_key, insert_message
from openclaw_messaging.stores.schema import MessagingStore

CODE_SECONDS = 3600
MAX_PENDING = 3

PairedRole = Literal["owner", "guest"] | None

_UNEXPIRED = f"(code IS NULL OR at > ? - {CODE_SECONDS})"
# What admission reads of a message, apart from its text and its chat.
_FACTS = ("sender_id", "sender_aliases", "kind", "guild_id", "is_self", "chat_aliases")


class Pairing(Value):
    """With a `code` it is a request, and without one it is approved."""

    channel: str
    account_id: str
    sender_id: str
    name: str
    chat_id: str
    code: str | None
    is_owner: bool
    at: int


class SenderStore(MessagingStore):
    """Pairings, owners' direct chats, and what is needed to admit other senders again."""

    async def paired_role(self, account: ChannelAccount, *ids: str) -> PairedRole:
        [(is_owner,)] = await self._database.query(
            "SELECT max(is_owner) FROM pairings WHERE code IS NULL AND channel = ? AND account = ?"
            f" AND sender IN ({','.join('?' * len(ids))})",
            *(*account.key, *ids),
        )
        return None if is_owner is None else "owner" if is_owner else "guest"

    async def pairings(self, channel: str | None = None) -> list[Pairing]:
        rows = await self._database.query(
            "SELECT channel, account AS account_id, sender AS sender_id, name, chat AS chat_id,"
            " code, is_owner, CAST(at * 1000 AS INTEGER) AS at FROM pairings"
            f" WHERE {_UNEXPIRED} AND channel = coalesce(?, channel) ORDER BY pairings.at",
            *(self._clock.now(), channel),
        )
        return [Pairing(**row) for row in rows]

    async def request_pairing(
        self, key: str, chat: Address, message: ChannelMessage, code: str, notice: OutboxMessage
    ) -> None:
        """Save a request and queue its notice, unless the sender has one or too many others do."""
        account, now = (chat.channel, chat.account_id), self._clock.now()
        row = (*account, message.sender_id, message.sender_name[:100], chat.to, code, now)
        count = "SELECT count(code) FROM pairings WHERE channel = ? AND account = ?"
        add = "INSERT OR IGNORE INTO pairings VALUES (?,?,?,?,?,?,0,?)"

        def request(connection: sqlite3.Connection) -> None:
            connection.execute(f"DELETE FROM pairings WHERE NOT {_UNEXPIRED}", (now,))
            has_room = connection.execute(count, account).fetchone()[0] < MAX_PENDING
            if has_room and connection.execute(add, row).rowcount:
                connection.execute(MARK_SEEN, (key, now))
                insert_message(connection, now, f"pairing:{key}", chat, notice)

        await self._database.write(request)

    async def approve(self, code: str, *, as_owner: bool) -> bool:
        change = "UPDATE pairings SET code = NULL, is_owner = ?, at = ? WHERE code = ?"
        return bool(await self._database.execute(change, as_owner, self._clock.now(), code))

    async def add_guest(self, account: ChannelAccount, sender: str) -> None:
        """Pair someone who has made no request."""
        add = "REPLACE INTO pairings VALUES (?1, ?2, ?3, '', ?3, NULL, 0, ?4)"
        await self._database.execute(add, *account.key, sender, self._clock.now())

    async def revoke(self, channel: str, sender: str, account_id: str | None) -> int:
        return await self._database.execute(
            "DELETE FROM pairings WHERE channel = ? AND sender = ?"
            " AND account = coalesce(?, account)",
            *(channel, sender, account_id),
        )

    async def save_owner_chat(self, account: ChannelAccount, message: ChannelMessage) -> None:
        await self._database.execute(
            "INSERT OR REPLACE INTO owner_chats VALUES (?,?,?,?,?,?)",
            *(*account.key, message.sender_id, message.chat_id),
            *(json.dumps(message.sender_aliases), message.is_self),
        )

    async def owner_chats(self, account: ChannelAccount) -> list[tuple[str, list[str], bool]]:
        """Return the chat, the sender's ids and `is_self` for each past or present owner."""
        rows = await self._database.query(
            "SELECT chat, sender, aliases, is_self FROM owner_chats"
            " WHERE channel = ?1 AND account = ?2 UNION ALL SELECT chat, sender, '[]', 0"
            " FROM pairings WHERE channel = ?1 AND account = ?2 AND is_owner",
            *account.key,
        )
        return [(chat, [id, *json.loads(aliases)], bool(own)) for chat, id, aliases, own in rows]

    async def save_sender(self, chat: Address, user_id: str, message: ChannelMessage) -> None:
        await self._database.execute(
            "INSERT INTO senders VALUES (?,?,?,?,?5) ON CONFLICT (channel, account, chat, user_id)"
            " DO UPDATE SET facts = ?5 WHERE facts != ?5",
            *(*chat_key(chat), user_id),
            json.dumps({name: getattr(message, name) for name in _FACTS}),
        )

    async def message_from(self, chat: Address, user_id: str) -> ChannelMessage | None:
        """Return an empty message as a saved sender would send it in this chat."""
        rows = await self._database.query(
            "SELECT facts FROM senders WHERE (channel, account, chat, user_id) = (?,?,?,?)",
            *(*chat_key(chat), user_id),
        )
        if not rows:
            return None
        facts = json.loads(rows[0][0])
        return ChannelMessage(id="", chat_id=chat.to, thread_id=chat.thread_id, text="", **facts)
