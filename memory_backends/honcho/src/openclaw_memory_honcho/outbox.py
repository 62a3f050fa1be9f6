"""Owners' turns on their way to Honcho: kept on disk, and sent once and in order."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from openclaw import Backoff, ClawError, Clock, lazy_imports
from openclaw_memory_honcho.client import (
    MAX_BATCH,
    PERMANENT_STATUSES,
    HonchoClient,
    HonchoRequestError,
    open_chat,
)
from openclaw_memory_honcho.store import HonchoStore, UnsentMessage
from openclaw_memory_honcho.upgrading import leave_shared_workspace

with lazy_imports():
    from honcho.api_types import MessageCreateParams  # type: ignore[import-untyped]

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
IDLE_SECONDS = 600.0


class HonchoOutbox:
    """Queues messages and deletions. `run` sends them, and retries while the server is down."""

    def __init__(self, clock: Clock, store: HonchoStore, client: HonchoClient) -> None:
        self._clock, self._store, self._client = clock, store, client
        self._woken = asyncio.Event()

    async def add(self, key: str, turn: Sequence[UnsentMessage]) -> None:
        if dropped := await self._store.enqueue(key, turn, MAX_WAITING):
            log.warning("over %d messages wait for Honcho; %d old ones go", MAX_WAITING, dropped)
        self._woken.set()

    async def forget(self, key: str) -> None:
        await self._store.discard_conversation(key)
        self._woken.set()

    async def run(self) -> None:
        client, backoff, failures = self._client, Backoff(5, 300), 0
        while True:
            self._woken.clear()
            try:
                await self._store.discard_lost_indexes()
                await leave_shared_workspace(self._store, client)
                while client.settings.shares_conversations and await self._send_batch():
                    failures = 0
                while client.settings.is_on and await client.delete_discarded(MAX_BATCH):
                    pass
            except ClawError as error:
                if (failures := failures + 1) == 1:
                    log.warning("%s; what is to be sent is kept, and tried again", error)
                await self._clock.sleep(backoff.delay(failures))
            else:
                failures = 0
                with suppress(TimeoutError):
                    async with self._clock.timeout(IDLE_SECONDS):
                        await self._woken.wait()

    async def _send_batch(self) -> bool:
        """Send the oldest messages of one session, and return whether there were any."""
        if not (batch := await self._store.next_batch(MAX_BATCH)):
            return False
        # This shows that the server works, so a refusal after it is about these messages.
        async with self._client.use() as sdk:
            await sdk.aio.peer(batch[0].user)
        try:
            await self._deliver(batch)
        except HonchoRequestError as failure:
            if failure.status not in PERMANENT_STATUSES:
                raise
            log.warning("%s; %d messages are given up", failure, len(batch))
        await self._store.dequeue(batch)
        return True

    async def _deliver(self, batch: Sequence[UnsentMessage]) -> None:
        first = batch[0]
        peers = {each.speaker: False for each in batch} | {first.user: True}
        async with self._client.use() as sdk:
            session = await open_chat(sdk, first.session, peers)
            # Honcho has no idempotency key, but stores a batch whole or not at all.
            if first.was_tried:
                latest = (await session.aio.context(summary=False)).messages
                if batch[-1].id in (message.metadata.get("id") for message in latest):
                    return
        await self._store.mark_tried(batch)
        messages = [
            MessageCreateParams(
                peer_id=each.speaker,
                content=each.text,
                created_at=datetime.fromtimestamp(each.said_at / 1000, UTC),
                metadata={"id": each.id, "user": each.user, "agent": each.agent},
            )
            for each in batch
        ]
        async with self._client.use():
            await session.aio.add_messages(messages)
