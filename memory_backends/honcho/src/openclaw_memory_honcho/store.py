"""What Honcho holds of ours, what is yet to be sent, and what is yet to be deleted there."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from openclaw import Paths
from openclaw_commons.database import Database

MIGRATIONS = [
    """
    CREATE TABLE notes (
        session TEXT PRIMARY KEY, stamp TEXT NOT NULL, path TEXT NOT NULL, fingerprint TEXT
    );
    CREATE INDEX notes_by_file ON notes (stamp, path);
    CREATE TABLE chats (session TEXT PRIMARY KEY, key TEXT NOT NULL);
    CREATE TABLE outbox (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        user TEXT NOT NULL,
        agent TEXT NOT NULL,
        speaker TEXT NOT NULL,
        text TEXT NOT NULL,
        said_at INTEGER NOT NULL,
        was_tried INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE unwanted (session TEXT PRIMARY KEY)
    """,
    """
    CREATE TABLE identity (workspace TEXT NOT NULL);
    INSERT INTO identity VALUES ('openclaw-' || lower(hex(randomblob(12))));

    -- Sessions from when all installs had one workspace by default.
    CREATE TABLE shared (session TEXT PRIMARY KEY, is_copied INTEGER NOT NULL DEFAULT 0);
    INSERT INTO shared (session)
        SELECT session FROM chats UNION SELECT session FROM notes UNION SELECT * FROM unwanted
    """,
]


_AMONG = "IN (SELECT value FROM json_each(?))"


class UnsentMessage(NamedTuple):
    """A message of a conversation that is yet to be sent. Its fields are the outbox's columns."""

    id: str
    session: str
    user: str
    agent: str
    speaker: str
    text: str
    said_at: int
    was_tried: bool = False


_COLUMNS = ", ".join(UnsentMessage._fields)


class HonchoStore:
    """The SQLite file. To discard a session is to forget it, and queue its deletion on the server.

    A `stamp` is the path of a file in an index's folder, which identifies that index.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def own_workspace(self) -> str:
        return (await self._column("SELECT workspace FROM identity"))[0]

    async def backlog(self) -> tuple[int, int]:
        """Return how many messages are unsent, and how many sessions are undeleted."""
        sql = "SELECT (SELECT count(*) FROM outbox), (SELECT count(*) FROM unwanted)"
        [(unsent, undeleted)] = await self._database.query(sql)
        return unsent, undeleted

    # Notes

    async def fingerprints(self, stamp: str) -> dict[str, str]:
        sql = "SELECT path, fingerprint FROM notes WHERE stamp = ? AND fingerprint IS NOT NULL"
        return dict(map(tuple, await self._database.query(sql, stamp)))

    async def note_paths(self, stamp: str, sessions: Sequence[str]) -> dict[str, str]:
        """Return the path of each of these sessions that is a current note."""
        rows = await self._database.query(
            "SELECT session, path FROM notes"
            f" WHERE stamp = ? AND fingerprint IS NOT NULL AND session {_AMONG}",
            *(stamp, json.dumps(sessions)),
        )
        return dict(map(tuple, rows))

    async def begin_upload(self, session: str, stamp: str, path: str) -> None:
        sql = "INSERT INTO notes VALUES (?, ?, ?, NULL)"
        await self._database.execute(sql, session, stamp, path)

    async def finish_upload(self, session: str, stamp: str, path: str, fingerprint: str) -> bool:
        """Make this the file's one session. Return False if it was discarded meanwhile."""

        def work(db: sqlite3.Connection) -> bool:
            sql = "UPDATE notes SET fingerprint = ? WHERE session = ?"
            if not db.execute(sql, (fingerprint, session)).rowcount:
                return False
            _discard(db, "notes", "stamp = ? AND path = ? AND session != ?", stamp, path, session)
            return True

        return await self._database.write(work)

    async def discard_notes(self, stamp: str, paths: Sequence[str]) -> None:
        await self._discard("notes", f"stamp = ? AND path {_AMONG}", stamp, json.dumps(paths))

    async def discard_unfinished_uploads(self, stamp: str) -> None:
        await self._discard("notes", "stamp = ? AND fingerprint IS NULL", stamp)

    async def discard_lost_indexes(self) -> None:
        """Discard the notes whose stamp file is gone, with its index or its whole scope."""
        stamps = await self._column("SELECT DISTINCT stamp FROM notes")
        for stamp in await asyncio.to_thread(lambda: [s for s in stamps if not Path(s).exists()]):
            await self._discard("notes", "stamp = ?", stamp)

    # Conversations

    async def enqueue(self, key: str, messages: Sequence[UnsentMessage], limit: int) -> int:
        """Queue messages of one session, and return how many old ones made way for them."""

        def work(db: sqlite3.Connection) -> int:
            db.execute("INSERT OR IGNORE INTO chats VALUES (?, ?)", (messages[0].session, key))
            sql = f"INSERT OR IGNORE INTO outbox ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            db.executemany(sql, messages)
            return db.execute(
                "DELETE FROM outbox WHERE position <="
                " (SELECT position FROM outbox ORDER BY position DESC LIMIT 1 OFFSET ?)",
                (limit,),
            ).rowcount

        return await self._database.write(work)

    async def next_batch(self, limit: int) -> list[UnsentMessage]:
        """Return the oldest message, and the next with the same session, user and `was_tried`."""
        rows = await self._database.query(
            f"SELECT {_COLUMNS} FROM outbox WHERE (session, user, was_tried) ="
            " (SELECT session, user, was_tried FROM outbox ORDER BY position LIMIT 1)"
            " ORDER BY position LIMIT ?",
            limit,
        )
        return [UnsentMessage(*row) for row in rows]

    async def mark_tried(self, batch: Iterable[UnsentMessage]) -> None:
        sql = f"UPDATE outbox SET was_tried = 1 WHERE id {_AMONG}"
        await self._database.execute(sql, json.dumps([each.id for each in batch]))

    async def dequeue(self, batch: Iterable[UnsentMessage]) -> None:
        sql = f"DELETE FROM outbox WHERE id {_AMONG}"
        await self._database.execute(sql, json.dumps([each.id for each in batch]))

    async def discard_conversation(self, key: str) -> None:
        await self._discard("chats", "key = ?", key)

    # Deletions on the server

    async def discarded_sessions(self, limit: int) -> dict[str, bool]:
        """Return the newest, each with whether it is in the shared workspace too."""
        rows = await self._database.query(
            "SELECT session, session IN (SELECT session FROM shared) FROM unwanted"
            " ORDER BY rowid DESC LIMIT ?",
            limit,
        )
        return {session: bool(is_shared) for session, is_shared in rows}

    async def mark_deleted(self, session: str) -> None:
        def work(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM shared WHERE session = ?", (session,))
            db.execute("DELETE FROM unwanted WHERE session = ?", (session,))

        await self._database.write(work)

    # The workspace that all installs of release 0.1.0 shared

    async def has_shared_sessions(self) -> bool:
        return bool(await self._database.query("SELECT 1 FROM shared LIMIT 1"))

    async def discard_shared_notes(self) -> None:
        await self._discard("notes", "session IN (SELECT session FROM shared)")

    async def conversations_to_copy(self) -> list[str]:
        return await self._column(
            "SELECT session FROM chats JOIN shared USING (session) WHERE NOT is_copied"
            " ORDER BY chats.rowid"
        )

    async def mark_copied(self, session: str) -> None:
        await self._database.execute("UPDATE shared SET is_copied = 1 WHERE session = ?", session)

    async def _column(self, sql: str) -> list[str]:
        return [value for (value,) in await self._database.query(sql)]

    async def _discard(self, table: str, where: str, *values: object) -> None:
        await self._database.write(lambda db: _discard(db, table, where, *values))


@asynccontextmanager
async def open_store(paths: Paths) -> AsyncIterator[HonchoStore]:
    async with Database(paths.data / "honcho.sqlite", MIGRATIONS) as database:
        yield HonchoStore(database)


def _discard(db: sqlite3.Connection, table: str, where: str, *values: object) -> None:
    sessions = f"SELECT session FROM {table} WHERE {where}"
    db.execute(f"INSERT OR IGNORE INTO unwanted {sessions}", values)
    db.execute(f"DELETE FROM outbox WHERE session IN ({sessions})", values)
    db.execute(f"DELETE FROM {table} WHERE {where}", values)
