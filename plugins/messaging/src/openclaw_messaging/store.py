"""The tables of `messaging.sqlite`."""

from __future__ import annotations

import sqlite3
from hashlib import sha256

from openclaw import Paths
from openclaw_commons.database import Database

DAY = 86_400

MIGRATIONS = (
    """
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT,
        state TEXT NOT NULL DEFAULT 'waiting', at REAL NOT NULL,
        letter TEXT, pieces TEXT, done INTEGER NOT NULL DEFAULT 0, message_id TEXT, error TEXT
    );
    CREATE INDEX outbox_by_chat ON outbox (state, channel, account, chat, seq);
    CREATE TABLE files (seq INTEGER NOT NULL, name TEXT, mime_type TEXT, data BLOB);
    CREATE INDEX files_by_letter ON files (seq);

    -- What a chat has seen of a run that has not ended.
    CREATE TABLE shown (run_id TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, at REAL);
    CREATE INDEX shown_by_run ON shown (run_id);
    CREATE TABLE drafts (
        run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, last_seq INTEGER NOT NULL, at REAL
    );

    -- Messages that got no turn, or had files. The agent's inbox remembers all that got one.
    CREATE TABLE seen (id TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE overheard (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, room TEXT NOT NULL, line TEXT NOT NULL, at REAL
    );
    CREATE INDEX overheard_by_room ON overheard (room, seq);
    CREATE TABLE answering (run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, at REAL);

    CREATE TABLE pairings (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, name TEXT NOT NULL,
        chat TEXT NOT NULL, code TEXT UNIQUE, is_owner INTEGER NOT NULL DEFAULT 0, at REAL NOT NULL,
        PRIMARY KEY (channel, account, sender)
    );
    CREATE TABLE owner_chats (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, chat TEXT NOT NULL,
        aliases TEXT NOT NULL, is_self INTEGER NOT NULL, PRIMARY KEY (channel, account, sender)
    );
    """,
    """
    CREATE TABLE senders (
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, user_id TEXT NOT NULL,
        facts TEXT NOT NULL, PRIMARY KEY (channel, account, chat, user_id)
    ) WITHOUT ROWID;
    """,
    "CREATE TABLE pastes (id TEXT PRIMARY KEY, place TEXT NOT NULL, message TEXT NOT NULL);",
)


def open_database(paths: Paths) -> Database:
    return Database(paths.data / "messaging.sqlite", MIGRATIONS)


def sweep(connection: sqlite3.Connection, now: float) -> None:
    for table in ("shown", "drafts", "seen", "overheard", "answering"):
        connection.execute(f"DELETE FROM {table} WHERE at < ?", (now - 7 * DAY,))
    connection.execute(
        "DELETE FROM outbox WHERE state IN ('sent', 'cancelled') AND at < ?"
        " OR state IN ('failed', 'expired') AND at < ?",
        (now - 7 * DAY, now - 30 * DAY),
    )
    connection.execute("DELETE FROM files WHERE seq NOT IN (SELECT seq FROM outbox)")


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which no store would take, however often it came."""
    return text.encode(errors="replace").decode()
