"""Owners' turns on their way to Honcho: kept on disk, and sent once and in order."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from openclaw import ClawError, Host
from openclaw_commons.database import Database
from openclaw_memory_honcho.client import (
    MAX_BATCH,
    NEVER_ACCEPTED,
    Client,
    HonchoFailure,
    open_chat,
)
from openclaw_memory_honcho.store import delete_unwanted, give_up, give_up_lost_indexes
from openclaw_memory_honcho.upgrading import leave_shared_workspace

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
FIRST_RETRY_SECONDS = 5.0
LONGEST_RETRY_SECONDS = 300.0
IDLE_SECONDS = 600.0


class Said(NamedTuple):
    id: str
    session: str
    user: str
    agent: str
    speaker: str
    text: str
    said_at: int


class Outbox:
    def __init__(self, host: Host, store: Database, client: Client) -> None:
        self._host, self._store, self._client = host, store, client
        self._news = asyncio.Event()

    async def add(self, key: str, turn: Sequence[Said]) -> None:
        def work(connection: sqlite3.Connection) -> int:
            connection.execute("INSERT OR IGNORE INTO chats VALUES (?, ?)", (turn[0].session, key))
            columns = ", ".join(Said._fields)
            sql = f"INSERT OR IGNORE INTO outbox ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)"
            connection.executemany(sql, turn)
            return connection.execute(
                "DELETE FROM outbox WHERE position <="
                " (SELECT position FROM outbox ORDER BY position DESC LIMIT 1 OFFSET ?)",
                (MAX_WAITING,),
            ).rowcount

        if dropped := await self._store.write(work):
            log.warning("over %d messages wait for Honcho; %d old ones go", MAX_WAITING, dropped)
        self._news.set()

    async def forget(self, key: str) -> None:
        await self._store.write(lambda connection: give_up(connection, "chats", "key = ?", key))
        self._news.set()

    async def run(self) -> None:
        clock, delay = self._host.clock, FIRST_RETRY_SECONDS
        while True:
            self._news.clear()
            try:
                await give_up_lost_indexes(self._store)
                await leave_shared_workspace(self._store, self._client)
                while self._client.settings.shares_conversations and await self._send_batch():
                    delay = FIRST_RETRY_SECONDS
                while self._client.settings.is_on and await delete_unwanted(
                    self._store, self._client, MAX_BATCH
                ):
                    pass
            except ClawError as error:
                if delay == FIRST_RETRY_SECONDS:
                    log.warning("%s; what is to be sent is kept, and tried again", error)
                await clock.sleep(delay)
                delay = min(delay * 2, LONGEST_RETRY_SECONDS)
            else:
                delay = FIRST_RETRY_SECONDS
                with suppress(TimeoutError):
                    async with clock.timeout(IDLE_SECONDS):
                        await self._news.wait()

    async def _send_batch(self) -> bool:
        """Send the oldest messages of one session, and return whether there were any."""
        batch = await self._store.query(
            "SELECT * FROM outbox WHERE (session, user, was_tried) ="
            " (SELECT session, user, was_tried FROM outbox ORDER BY position LIMIT 1)"
            " ORDER BY position LIMIT ?",
            MAX_BATCH,
        )
        if not batch:
            return False
        # This shows the server to be sound, so a refusal after it is about these messages.
        async with self._client.use() as sdk:
            await sdk.aio.peer(batch[0]["user"])
        positions = ", ".join(str(row["position"]) for row in batch)
        try:
            await self._deliver(batch, positions)
        except HonchoFailure as failure:
            if failure.status not in NEVER_ACCEPTED:
                raise
            log.warning("%s; %d messages are given up", failure, len(batch))
        await self._store.execute(f"DELETE FROM outbox WHERE position IN ({positions})")
        return True

    async def _deliver(self, batch: Sequence[sqlite3.Row], positions: str) -> None:
        from honcho.api_types import MessageCreateParams  # type: ignore[import-untyped]

        first = batch[0]
        peers = {row["speaker"]: False for row in batch} | {first["user"]: True}
        async with self._client.use() as sdk:
            session = await open_chat(sdk, first["session"], peers)
            # Honcho has no idempotency key, but stores a batch whole or not at all.
            if first["was_tried"]:
                latest = (await session.aio.context(summary=False)).messages
                if batch[-1]["id"] in (message.metadata.get("id") for message in latest):
                    return
        await self._store.execute(
            f"UPDATE outbox SET was_tried = 1 WHERE position IN ({positions})"
        )
        messages = [
            MessageCreateParams(
                peer_id=row["speaker"],
                content=row["text"],
                created_at=datetime.fromtimestamp(row["said_at"] / 1000, UTC),
                metadata={name: row[name] for name in ("id", "user", "agent")},
            )
            for row in batch
        ]
        async with self._client.use():
            await session.aio.add_messages(messages)
