"""Buffers steps and spend in memory, and writes them to the store in batches."""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from openclaw import Host
from openclaw_commons.database import StorageError
from openclaw_ledger.daily_spend import DailySpend
from openclaw_ledger.days import earliest_current_day
from openclaw_ledger.records import Amount, RawStep, SpendKey
from openclaw_ledger.redaction import redacted_messages
from openclaw_ledger.settings import LedgerSettings
from openclaw_ledger.store import LedgerStore, has_store, open_store

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.25
RETRY_SECONDS = 30
MAX_BUFFERED = 10_000
PRUNE_MS = 3_600_000


@dataclass
class _Batch:
    steps: list[RawStep] = field(default_factory=list)
    spend: defaultdict[SpendKey, Amount] = field(default_factory=lambda: defaultdict(Amount))
    notices: set[tuple[str, str]] = field(default_factory=set)
    deleted_sessions: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def extend(self, later: _Batch) -> None:
        self.steps = (self.steps + later.steps)[-MAX_BUFFERED:]
        for key, amount in later.spend.items():
            self.spend[key].add(amount)
        self.notices |= later.notices
        self.deleted_sessions |= later.deleted_sessions


class LedgerWriter:
    """The ledger's write buffer. It opens the store on first use.

    While writes fail, it keeps the batch for a retry, and budgets go on from `daily_spend`.
    """

    def __init__(self, host: Host) -> None:
        self.daily_spend = DailySpend()
        self._host = host
        self._store: LedgerStore | None = None
        self._cleanups = AsyncExitStack()
        self._opening, self._writing = asyncio.Lock(), asyncio.Lock()
        self._is_closed = False
        self._batch = _Batch()
        self._timer: asyncio.TimerHandle | None = None
        self._unpruned = self._pruned_at = 0

    def add_step(self, step: RawStep) -> None:
        if len(self._batch.steps) < MAX_BUFFERED:
            self._batch.steps.append(step)
            self._write_soon()

    def add_spend(self, key: SpendKey, amount: Amount) -> None:
        self.daily_spend.add(key, amount)
        if key in self._batch.spend or len(self._batch.spend) < MAX_BUFFERED:
            self._batch.spend[key].add(amount)
            self._write_soon()

    def add_notice(self, day: str, about: str) -> bool:
        """Record that the owner is told of something. Return False if they were told that day."""
        if (day, about) in self.daily_spend.notices:
            return False
        self.daily_spend.notices.add((day, about))
        self._batch.notices.add((day, about))
        self._write_soon()
        return True

    def forget_text(self, session_key: str) -> None:
        self._batch.deleted_sessions[session_key] = self._host.clock.now_ms()
        self._write_soon()

    async def load(self) -> None:
        """Add what earlier processes spent to `daily_spend`, or raise `StorageError`."""
        if not self._store:
            try:
                await asyncio.shield(self._open())
            except StorageError:
                # A store that cannot even be created, as on a full disk, holds no spend.
                if await has_store(self._host.paths):
                    raise

    async def flush(self) -> LedgerStore:
        """Write all that is buffered, and return the store for reading."""
        return await asyncio.shield(self._write())

    async def aclose(self) -> None:
        self._is_closed = True
        self._cancel_timer()
        if self._batch or self._writing.locked():
            await self._write_or_log()
        async with self._opening:
            await self._cleanups.aclose()

    def _write_soon(self, seconds: float = BATCH_SECONDS) -> None:
        # On the loop's own clock: when the disk is written to is no part of the host's behaviour.
        if not (self._timer or self._is_closed):
            self._timer = asyncio.get_running_loop().call_later(seconds, self._on_timer)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _on_timer(self) -> None:
        self._timer = None
        self._host.tasks.spawn("ledger", self._write_or_log())

    async def _write_or_log(self) -> None:
        try:
            await self.flush()
        except StorageError as error:
            log.error("the ledger waits for the disk: %s", error)
            self._cancel_timer()
            self._write_soon(RETRY_SECONDS)

    async def _write(self) -> LedgerStore:
        async with self._writing:  # Keeps batches in order, and has a flush wait for the last one.
            store = await self._open()
            if batch := self._batch:
                self._batch = _Batch()
                try:
                    await self._write_batch(store, batch)
                except StorageError:
                    batch.extend(self._batch)
                    self._batch = batch
                    raise
            return store

    async def _write_batch(self, store: LedgerStore, batch: _Batch) -> None:
        retention, now = self._host.config.get(LedgerSettings).ledger, self._host.clock.now_ms()
        self._unpruned += len(batch.steps)
        prunes = self._unpruned >= retention.max_messages // 5 or now - self._pruned_at >= PRUNE_MS
        if prunes:
            self._unpruned, self._pruned_at = 0, now
        messages = await asyncio.to_thread(
            redacted_messages, batch.steps, self._host.secrets.redact, keep_text=retention.keep_text
        )
        await store.write(
            messages,
            batch.spend,
            batch.notices,
            batch.deleted_sessions,
            prune_to=retention if prunes else None,
            now_ms=now,
        )

    async def _open(self) -> LedgerStore:
        async with self._opening:
            if self._store is None:
                async with AsyncExitStack() as on_failure:
                    store = await on_failure.enter_async_context(open_store(self._host.paths))
                    # Before the first write, so that nothing is counted twice.
                    spend = await store.spend_since(earliest_current_day(self._host.clock.now()))
                    self.daily_spend.load(spend, await store.notices())
                    self._store, self._cleanups = store, on_failure.pop_all()
            return self._store
