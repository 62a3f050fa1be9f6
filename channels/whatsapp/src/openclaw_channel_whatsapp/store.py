"""An account's database, beside neonize's own session file."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from openclaw import Clock
from openclaw_commons.database import Database

MAX_SENT = 10_000
RESEND_SECONDS = 15

MIGRATIONS = (
    """
    CREATE TABLE arrived (seq INTEGER PRIMARY KEY, event BLOB NOT NULL, is_backlog INT NOT NULL);
    CREATE TABLE sent (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
    """,
    """
    -- For a message that could not be decrypted: its id, and until when it may yet be sent again.
    ALTER TABLE arrived ADD COLUMN awaits TEXT;
    ALTER TABLE arrived ADD COLUMN due REAL NOT NULL DEFAULT 0;
    CREATE INDEX arrived_by_due ON arrived (due);
    CREATE INDEX arrived_by_awaits ON arrived (awaits);
    """,
)


class StoredEvent(NamedTuple):
    """A received message. `awaits` is its id if it could not be decrypted."""

    seq: int
    event: bytes
    is_backlog: bool
    awaits: str | None


class WhatsAppStore:
    """Keeps received messages until they are delivered, and the ids of those that were sent."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.unsaved: list[tuple[bytes, bool, str | None, float]] = []
        self._database, self._clock = database, clock
        self._added, self._saved, self._saving = asyncio.Event(), asyncio.Event(), asyncio.Lock()
        self._sends: set[asyncio.Event] = set()

    def add(self, event: bytes, *, is_backlog: bool, awaits: str | None = None) -> None:
        """Queue an event. It stays in `unsaved` until `save` succeeds."""
        due = self._clock.now() + RESEND_SECONDS if awaits else 0
        self.unsaved.append((event, is_backlog, awaits, due))
        self._added.set()

    async def save(self) -> None:
        async with self._saving:
            if rows := self.unsaved.copy():
                sql = "INSERT INTO arrived VALUES (NULL,?,?,?,?)"
                await self._database.write(lambda each: each.executemany(sql, rows).rowcount)
                del self.unsaved[: len(rows)]
                self._saved.set()

    async def save_continuously(self) -> None:
        """Save events as they are added. Raise at the first failure."""
        while True:
            await self._added.wait()
            self._added.clear()
            await self.save()

    async def oldest(self) -> StoredEvent:
        """Wait for the next event that is due."""
        while True:
            self._saved.clear()
            wait = None
            query = "SELECT * FROM arrived ORDER BY due, seq LIMIT 1"
            for seq, event, is_backlog, awaits, due in await self._database.query(query):
                if not 0 < (wait := due - self._clock.now()) <= RESEND_SECONDS + 1:
                    return StoredEvent(seq, event, bool(is_backlog), awaits)
            if wait is None:
                await self._saved.wait()
            else:
                with suppress(TimeoutError):
                    async with self._clock.timeout(wait):
                        await self._saved.wait()

    async def remove(self, stored: StoredEvent, read_id: str | None) -> None:
        """Delete an event, and any placeholder that waits for the message `read_id`."""
        sql = "DELETE FROM arrived WHERE seq = ? OR awaits = ?"
        await self._database.execute(sql, stored.seq, read_id)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Make `was_sent` wait for this block, since an echo can arrive before the send's id."""
        self._sends.add(finished := asyncio.Event())
        try:
            yield
        finally:
            finished.set()
            self._sends.discard(finished)

    async def record_sent(self, id: str) -> None:
        def record(connection: sqlite3.Connection) -> None:
            connection.execute("INSERT OR IGNORE INTO sent VALUES (NULL,?)", (id,))
            forget = "DELETE FROM sent WHERE seq <= (SELECT max(seq) FROM sent) - ?"
            connection.execute(forget, (MAX_SENT,))

        await self._database.write(record)

    async def was_sent(self, id: str) -> bool:
        if not id:
            return False
        for finished in list(self._sends):
            await finished.wait()
        return bool(await self._database.query("SELECT 1 FROM sent WHERE id = ?", id))


@asynccontextmanager
async def open_store(path: Path, clock: Clock) -> AsyncIterator[WhatsAppStore]:
    async with Database(path, MIGRATIONS) as database:
        yield WhatsAppStore(database, clock)
