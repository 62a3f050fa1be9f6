"""Gathers notes and spend in memory, and hands them to the disk in batches."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from functools import partial

from openclaw import Host
from openclaw_commons.database import Database, StorageError
from openclaw_ledger import store
from openclaw_ledger.days import Calendar
from openclaw_ledger.notes import Amount, Item, Note
from openclaw_ledger.settings import LedgerSettings
from openclaw_ledger.tally import Tally

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.25
RETRY_SECONDS = 30
MAX_WAITING = 10_000
PRUNE_MS = 3_600_000
QUARTER_HOUR = 900


class Journal:
    """The database is opened at the first need. While writes fail, budgets go on in memory."""

    def __init__(self, host: Host) -> None:
        self.tally = Tally()
        self._host = host
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._is_closed = False
        self._batch = store.Batch()
        self._timer: asyncio.TimerHandle | None = None
        self._unpruned = self._pruned_at = 0

    def add(self, note: Note) -> None:
        if len(self._batch.notes) < MAX_WAITING:
            self._batch.notes.append(note)
            self._write_soon()

    def spend(self, item: Item, amount: Amount) -> None:
        now, calendar = self._host.clock.now(), Calendar(self._host.config.get(LedgerSettings))
        item = item._replace(
            until=int(calendar.next_midnight(now)), at=int(now - now % QUARTER_HOUR)
        )
        self.tally.add(item, amount)
        if item in self._batch.spend or len(self._batch.spend) < MAX_WAITING:
            self._batch.spend[item].add(amount)
            self._write_soon()

    def forget_text(self, session_key: str) -> None:
        self._batch.deleted[session_key] = self._host.clock.now_ms()
        self._write_soon()

    def is_first_notice(self, day: str, about: str) -> bool:
        if (day, about) in self.tally.notices:
            return False
        self.tally.notices.add((day, about))
        self._batch.notices.add((day, about))
        self._write_soon()
        return True

    async def load(self) -> None:
        """Have the tally hold what earlier processes spent, or raise `StorageError`."""
        if not self._database:
            try:
                await asyncio.shield(self._open())
            except StorageError:
                # One that cannot be made, as on a full disk, hides nothing.
                if await asyncio.to_thread(store.database(self._host.paths).path.exists):
                    raise

    async def flush(self) -> Database:
        """Return the database, with all that has been noted so far."""
        return await asyncio.shield(self._write())

    async def close(self) -> None:
        self._is_closed = True
        if self._timer:
            self._timer.cancel()
        if self._batch:
            await self._write_or_log()
        async with self._opening:
            if self._database:
                await self._database.__aexit__()

    def _write_soon(self, seconds: float = GATHER_SECONDS) -> None:
        # On the loop's own clock: when the disk is written to is no part of the host's behaviour.
        if not (self._timer or self._is_closed):
            self._timer = asyncio.get_running_loop().call_later(seconds, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._host.tasks.spawn("ledger", self._write_or_log())

    async def _write_or_log(self) -> None:
        try:
            await self.flush()
        except StorageError as error:
            log.error("the ledger waits for the disk: %s", error)
            if self._timer:
                self._timer.cancel()
                self._timer = None
            self._write_soon(RETRY_SECONDS)

    async def _write(self) -> Database:
        database = await self._open()
        if not self._batch:
            return database
        batch, self._batch = self._batch, store.Batch()
        keeping, now = self._host.config.get(LedgerSettings).ledger, self._host.clock.now_ms()
        self._unpruned += len(batch.notes)
        prunes = self._unpruned >= keeping.max_messages // 5 or now - self._pruned_at >= PRUNE_MS
        if prunes:
            self._unpruned, self._pruned_at = 0, now

        def work(connection: sqlite3.Connection) -> None:
            store.write(connection, batch, keeping, self._host.secrets.redact)
            if prunes:
                store.prune(connection, keeping, now)

        try:
            await database.write(work)
        except StorageError:
            self._batch = batch.followed_by(self._batch, MAX_WAITING)
            raise
        return database

    async def _open(self) -> Database:
        async with self._opening:
            if self._database is None:
                database = await store.database(self._host.paths).__aenter__()
                try:  # Before the first write, so that nothing is counted twice.
                    earlier = partial(store.latest_spend, now=self._host.clock.now_ms())
                    spend, notices = await database.read(earlier)
                except BaseException:
                    await database.__aexit__()
                    raise
                self.tally.load(spend, notices)
                self._database = database
            return self._database
