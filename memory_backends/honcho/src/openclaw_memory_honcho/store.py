"""What Honcho holds of ours, what is yet to be sent, and what is yet to be deleted there."""

from __future__ import annotations

import asyncio
import sqlite3
from functools import partial
from pathlib import Path

from openclaw import Host
from openclaw_commons.database import Database
from openclaw_memory_honcho.client import SHARED_WORKSPACE, Client, HonchoFailure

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


def open_store(host: Host) -> Database:
    return Database(host.paths.data / "honcho.sqlite", MIGRATIONS)


def give_up(connection: sqlite3.Connection, table: str, where: str, *values: object) -> None:
    """Forget the sessions of `notes` or `chats` that match, and have them deleted."""
    sessions = f"SELECT session FROM {table} WHERE {where}"
    connection.execute(f"INSERT OR IGNORE INTO unwanted {sessions}", values)
    connection.execute(f"DELETE FROM outbox WHERE session IN ({sessions})", values)
    connection.execute(f"DELETE FROM {table} WHERE {where}", values)


async def give_up_lost_indexes(store: Database) -> None:
    """An index's folder holds a stamp. If that is gone, so is the index, or its whole scope."""
    stamps = [stamp for (stamp,) in await store.query("SELECT DISTINCT stamp FROM notes")]
    for stamp in await asyncio.to_thread(lambda: [s for s in stamps if not Path(s).exists()]):
        await store.write(partial(_give_up_notes, stamp))


def _give_up_notes(stamp: str, connection: sqlite3.Connection) -> None:
    give_up(connection, "notes", "stamp = ?", stamp)


async def delete_unwanted(store: Database, client: Client, limit: int) -> bool:
    """Return whether there were any."""
    rows = await store.query("SELECT session FROM unwanted ORDER BY rowid DESC LIMIT ?", limit)
    for (session,) in rows:
        await _delete(client, session)
        if await store.query("SELECT 1 FROM shared WHERE session = ?", session):
            if not client.settings.workspace_id:
                await _delete(client, session, SHARED_WORKSPACE)
            await store.execute("DELETE FROM shared WHERE session = ?", session)
        await store.execute("DELETE FROM unwanted WHERE session = ?", session)
    return bool(rows)


async def _delete(client: Client, session: str, workspace: str | None = None) -> None:
    try:
        async with client.use(workspace=workspace) as sdk:
            from honcho import Session  # type: ignore[import-untyped]

            await Session(session, sdk).aio.delete()
    except HonchoFailure as failure:
        if failure.status != 404:
            raise
