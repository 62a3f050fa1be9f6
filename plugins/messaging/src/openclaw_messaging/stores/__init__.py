"""All of messaging's SQL."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

from openclaw import Host
from openclaw_commons.database import Database
from openclaw_messaging.stores.inbound import InboundStore
from openclaw_messaging.stores.outbox import OutboxStore
from openclaw_messaging.stores.replies import ReplyStore
from openclaw_messaging.stores.schema import MIGRATIONS
from openclaw_messaging.stores.senders import SenderStore

T = TypeVar("T")

DAY = 86_400


class MessagingStores:
    """The stores of `messaging.sqlite`, which is open inside `async with`."""

    def __init__(self, host: Host) -> None:
        self.path = host.paths.data / "messaging.sqlite"
        self._database, self._clock = Database(self.path, MIGRATIONS), host.clock
        self.inbound = InboundStore(self._database, host.clock)
        self.senders = SenderStore(self._database, host.clock)
        self.outbox = OutboxStore(self._database, host.clock)
        self.replies = ReplyStore(self._database, host.clock)

    async def __aenter__(self) -> Self:
        await self._database.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._database.__aexit__()

    async def delete_old(self) -> None:
        """Undelivered messages are kept for 30 days, and all else that ages for 7."""
        now = self._clock.now()

        def delete(connection: sqlite3.Connection) -> None:
            for table in ("shown", "drafts", "seen", "overheard", "answering"):
                connection.execute(f"DELETE FROM {table} WHERE at < ?", (now - 7 * DAY,))
            connection.execute(
                "DELETE FROM outbox WHERE state IN ('sent', 'cancelled') AND at < ?"
                " OR state IN ('failed', 'expired') AND at < ?",
                (now - 7 * DAY, now - 30 * DAY),
            )
            connection.execute("DELETE FROM files WHERE seq NOT IN (SELECT seq FROM outbox)")

        await self._database.write(delete)


async def read_senders(host: Host, read: Callable[[SenderStore], Awaitable[T]]) -> T | None:
    """Query from outside the gateway. With no database, return None and do not create one."""
    if not await asyncio.to_thread((stores := MessagingStores(host)).path.exists):
        return None
    async with stores:
        return await read(stores.senders)
