"""The plugin's SQLite file, which a gateway that has never used a node does not have."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from openclaw import Host
from openclaw_commons.database import Database

FILE = "nodes.sqlite"
SWEEP_SECONDS = 3600

MIGRATIONS = [
    """
    CREATE TABLE placements (
        account TEXT NOT NULL,
        key TEXT NOT NULL,
        conversation TEXT NOT NULL,
        updated_at INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (account, key)
    );
    CREATE INDEX placements_by_use ON placements (account, updated_at);
    CREATE INDEX placements_by_conversation ON placements (conversation);
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY,
        account TEXT NOT NULL,
        id TEXT NOT NULL,
        session_key TEXT NOT NULL,
        receipt TEXT NOT NULL,
        ticket TEXT,
        outcome TEXT,
        ended_at INTEGER,
        UNIQUE (account, id)
    );
    CREATE INDEX runs_by_end ON runs (ended_at);
    CREATE TABLE blobs (
        id TEXT PRIMARY KEY,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        mime_type TEXT NOT NULL,
        size INTEGER NOT NULL,
        store TEXT NOT NULL,
        is_stored INTEGER NOT NULL,
        expires_at INTEGER NOT NULL
    );
    CREATE INDEX blobs_by_account ON blobs (account);
    CREATE TABLE signing_key (key BLOB NOT NULL);
    INSERT INTO signing_key VALUES (randomblob(32))
    """,
    """
    CREATE TABLE consents (
        account TEXT NOT NULL,
        node_id TEXT NOT NULL,
        display_name TEXT NOT NULL,
        description TEXT NOT NULL,
        user_id TEXT NOT NULL,
        granted_at_ms INTEGER NOT NULL,
        PRIMARY KEY (account, node_id)
    );
    CREATE TABLE verdicts (
        conversation TEXT NOT NULL,
        subject TEXT NOT NULL,
        instead TEXT,
        at INTEGER NOT NULL,
        PRIMARY KEY (conversation, subject)
    )
    """,
    """
    CREATE TABLE blob_uses (conversation TEXT, id TEXT, PRIMARY KEY (conversation, id))
        WITHOUT ROWID;
    CREATE INDEX blob_uses_by_id ON blob_uses (id)
    """,
]


class Records:
    def __init__(self, host: Host) -> None:
        self.sweeps: list[Callable[[], Awaitable[object]]] = []
        """Each is run hourly, once there is a file."""
        self._host = host
        self._path = host.paths.data / FILE
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._cleanups = AsyncExitStack()

    @property
    def exist(self) -> bool:
        return self._database is not None

    async def open_if_there(self) -> None:
        if await asyncio.to_thread(self._path.exists):
            await self.database()

    async def database(self) -> Database:
        async with self._opening:
            if self._database is None:
                opening = Database(self._path, MIGRATIONS)
                self._database = await self._cleanups.enter_async_context(opening)
                self._cleanups.callback(
                    self._host.tasks.supervise("node sweep", self._sweep).cancel
                )
            return self._database

    async def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return await self._database.query(sql, *values) if self._database else []

    async def execute(self, sql: str, *values: object) -> int:
        return await (await self.database()).execute(sql, *values)

    async def aclose(self) -> None:
        await self._cleanups.aclose()

    async def _sweep(self) -> None:
        while True:
            for sweep in self.sweeps:
                await sweep()
            await self._host.clock.sleep(SWEEP_SECONDS)
