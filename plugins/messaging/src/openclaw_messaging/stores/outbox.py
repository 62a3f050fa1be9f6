"""The outbox on disk."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from openclaw import Address, Delivery, RpcError, Upload, Value
from openclaw_messaging.outbound.message import OutboxMessage, RenderedMessage
from openclaw_messaging.stores.schema import MessagingStore

log = logging.getLogger(__name__)

ChatKey = tuple[str, str, str]

UNDELIVERED = ("failed", "expired")


@dataclass
class OutboxEntry:
    """A waiting message, and how far its delivery has got."""

    seq: int
    key: str
    to: Address
    queued_at: float
    message: OutboxMessage
    file_names: dict[int, str]
    """By the ids that `OutboxStore.file` takes."""
    rendered: RenderedMessage | None
    posts_sent: int
    message_id: str | None
    """The platform's id for the first post."""


class Undelivered(Value):
    """A message that failed or expired, as `channels.undelivered` lists it."""

    id: int
    to: Address
    state: str
    error: str
    at: int
    text: str
    files: list[str]


class OutboxStore(MessagingStore):
    """Outgoing messages and their files. A key is only ever added once."""

    def add(
        self,
        key: str,
        to: Address,
        message: OutboxMessage,
        files: Sequence[Upload],
        max_waiting: int | None,
    ) -> asyncio.Future[None]:
        now = self._clock.now()

        def add(connection: sqlite3.Connection) -> None:
            count = "SELECT count(*) FROM outbox WHERE state = 'waiting' AND key != ?"
            if max_waiting and connection.execute(count, (key,)).fetchone()[0] >= max_waiting:
                raise RpcError("the outbox is full; see `claw channels status`", code="UNAVAILABLE")
            insert_message(connection, now, key, to, message, files)

        return self._database.write(add)

    async def waiting_chats(self) -> list[Address]:
        query = "SELECT DISTINCT channel, account, chat, thread FROM outbox WHERE state = 'waiting'"
        return list(map(_address, await self._database.query(query)))

    async def oldest_waiting(self, chat: ChatKey) -> tuple[OutboxEntry | None, bool]:
        """Return a chat's next message, and whether more wait behind it."""

        def read(connection: sqlite3.Connection) -> tuple[OutboxEntry | None, bool]:
            rows = connection.execute(
                "SELECT * FROM outbox WHERE state = 'waiting' AND channel = ? AND account = ?"
                " AND chat = ? ORDER BY seq LIMIT 2",
                chat,
            ).fetchall()
            return _entry(connection, rows[0]) if rows else None, len(rows) > 1

        return await self._database.read(read)

    async def file(self, id: int) -> Upload:
        query = "SELECT name, mime_type, data FROM files WHERE rowid = ?"
        [row] = await self._database.query(query, id)
        return Upload(*row)

    async def save_progress(self, entry: OutboxEntry) -> None:
        assert entry.rendered
        await self._database.execute(
            "UPDATE outbox SET pieces = ?, done = ?, message_id = ? WHERE seq = ?",
            *(entry.rendered.model_dump_json(), entry.posts_sent, entry.message_id, entry.seq),
        )

    async def finish(self, entry: OutboxEntry, state: str, reason: str | None) -> None:
        """Only an undelivered message keeps its text and files."""

        def finish(connection: sqlite3.Connection) -> None:
            connection.execute(
                "UPDATE outbox SET state = ?, error = ?, message_id = ?"
                " WHERE seq = ? AND state = 'waiting'",  # It may have been cancelled meanwhile.
                (state, reason, entry.message_id, entry.seq),
            )
            if state not in UNDELIVERED:
                clear = "UPDATE outbox SET letter = NULL, pieces = NULL WHERE seq = ?"
                connection.execute(clear, (entry.seq,))
                connection.execute("DELETE FROM files WHERE seq = ?", (entry.seq,))

        await self._database.write(finish)

    def cancel(self, key_prefix: str) -> None:
        cancel = (
            "UPDATE outbox SET state = 'cancelled', letter = NULL"
            " WHERE state = 'waiting' AND instr(key, ?) = 1"
        )
        self._database.execute(cancel, key_prefix).add_done_callback(log_failure)

    async def requeue(self, seq: int) -> bool:
        requeue = (
            "UPDATE outbox SET state = 'waiting', error = NULL, at = ?"
            f" WHERE seq = ? AND state IN {UNDELIVERED}"
        )
        return bool(await self._database.execute(requeue, self._clock.now(), seq))

    async def delivery(self, key: str) -> Delivery:
        [row] = await self._database.query("SELECT * FROM outbox WHERE key = ?", key)
        return Delivery(to=_address(row), **row)  # Its other fields are named as the columns.

    async def counts(self) -> dict[tuple[str, str], tuple[int, int]]:
        """Return how many messages wait and how many are undelivered, by channel and account."""
        rows = await self._database.query(
            "SELECT channel, account, sum(state = 'waiting'), sum(state != 'waiting') FROM outbox"
            " WHERE state IN ('waiting', 'failed', 'expired') GROUP BY channel, account"
        )
        return {(row[0], row[1]): (row[2], row[3]) for row in rows}

    async def undelivered(self, limit: int) -> list[Undelivered]:
        """Return the latest, oldest first."""
        rows = await self._database.query(
            "SELECT *, (SELECT group_concat(name, '/') FROM files WHERE seq = outbox.seq) AS names"
            f" FROM outbox WHERE state IN {UNDELIVERED} ORDER BY seq DESC LIMIT ?",
            limit,
        )
        return [
            Undelivered(
                id=row["seq"],
                to=_address(row),
                state=row["state"],
                error=row["error"],
                at=int(row["at"] * 1000),
                text=OutboxMessage.model_validate_json(row["letter"]).text,
                files=row["names"].split("/") if row["names"] else [],
            )
            for row in reversed(rows)
        ]


def insert_message(
    connection: sqlite3.Connection,
    now: float,
    key: str,
    to: Address,
    message: OutboxMessage,
    files: Sequence[Upload] = (),
) -> bool:
    """Queue a message within any store's transaction. Return False if its key is known."""
    added = connection.execute(
        "INSERT OR IGNORE INTO outbox (key, channel, account, chat, thread, at, letter)"
        " VALUES (?,?,?,?,?,?,?)",
        (key, *chat_key(to), to.thread_id, now, message.model_dump_json()),
    )
    if added.rowcount:
        rows = [(added.lastrowid, *each) for each in files]
        connection.executemany("INSERT INTO files VALUES (?,?,?,?)", rows)
    return bool(added.rowcount)


def chat_key(to: Address) -> ChatKey:
    return to.channel, to.account_id, to.to


def log_failure(write: asyncio.Future[Any]) -> None:
    """The done callback of a write that nobody waits for."""
    if not write.cancelled() and (error := write.exception()):
        log.error("%s", error)


def _entry(connection: sqlite3.Connection, row: sqlite3.Row) -> OutboxEntry:
    files = "SELECT rowid, name FROM files WHERE seq = ? ORDER BY rowid"
    return OutboxEntry(
        seq=row["seq"],
        key=row["key"],
        to=_address(row),
        queued_at=row["at"],
        message=OutboxMessage.model_validate_json(row["letter"]),
        file_names=dict(connection.execute(files, (row["seq"],))),
        rendered=RenderedMessage.model_validate_json(row["pieces"]) if row["pieces"] else None,
        posts_sent=row["done"],
        message_id=row["message_id"],
    )


def _address(row: sqlite3.Row) -> Address:
    return Address(
        channel=row["channel"], account_id=row["account"], to=row["chat"], thread_id=row["thread"]
    )
