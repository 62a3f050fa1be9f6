"""The durable outbox: a message is synced to disk first, and then sent until it arrives."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

from openclaw import Address, Delivery, Host, Upload
from openclaw_commons.tasks import cancel_and_wait
from openclaw_messaging.outbound.delivery import OutboxDelivery, retry_storage
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.stores.outbox import ChatKey, OutboxStore, chat_key
from openclaw_messaging.supervisor import ConnectionSupervisor

MAX_WAITING = 10_000
WAIT_SECONDS = 20
STOP_GRACE_SECONDS = 3


class ChannelOutbox:
    """Delivers the waiting messages of all channels, in order, with a worker for each chat."""

    def __init__(self, host: Host, store: OutboxStore, supervisor: ConnectionSupervisor) -> None:
        self._host, self._store, self._supervisor = host, store, supervisor
        self._workers: dict[ChatKey, asyncio.Task[None]] = {}
        self._unchecked: set[ChatKey] = set()
        """Chats that may have a message which their worker has not seen."""
        self._deliveries: dict[ChatKey, OutboxDelivery] = {}
        self._ended: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._stopping = asyncio.Event()

    async def resume(self) -> None:
        """Deliver whatever waits in the store."""
        for to in await self._store.waiting_chats():
            self.wake(to)

    async def stop(self) -> None:
        """Let the posts on the wire arrive, since cutting them off would have them sent twice."""
        self._stopping.set()
        if busy := [self._workers[c] for c, each in self._deliveries.items() if each.is_sending]:
            await asyncio.wait(busy, timeout=STOP_GRACE_SECONDS)
        await cancel_and_wait(*self._workers.values())

    def is_busy(self, to: Address) -> bool:
        return chat_key(to) in self._workers

    def put(self, key: str, to: Address, message: OutboxMessage) -> asyncio.Future[None]:
        """Queue one of our own notices. The future ends once it is on disk."""
        self.wake(to)
        return self._store.add(key, to, message, (), None)

    async def send(
        self, key: str, to: Address, message: OutboxMessage, files: Sequence[Upload] = ()
    ) -> Delivery:
        """Queue a message unless the outbox is full, and wait a little for its delivery."""
        ended = self._ended.setdefault(key, asyncio.Event())
        self.wake(to)
        await self._store.add(key, to, message, files, MAX_WAITING)
        if (await self._store.delivery(key)).state == "waiting":
            with suppress(TimeoutError):
                async with self._host.clock.timeout(WAIT_SECONDS):
                    await ended.wait()
        return await self._store.delivery(key)

    def cancel(self, key_prefix: str) -> None:
        """Cancel the waiting messages whose keys start with this."""
        for each in self._deliveries.values():
            each.is_cancelled |= each.entry.key.startswith(key_prefix)
        self._store.cancel(key_prefix)

    def wake(self, to: Address) -> None:
        """Have a chat's worker look again. It also finds a write begun before the next `await`."""
        self._unchecked.add(chat := chat_key(to))
        if chat not in self._workers and not self._stopping.is_set():
            self._workers[chat] = self._host.tasks.spawn("outbox", self._work(chat))

    async def _work(self, chat: ChatKey) -> None:
        try:
            while chat in self._unchecked and not self._stopping.is_set():
                await retry_storage(self._host.clock, lambda: self._deliver_next(chat))
        finally:
            del self._workers[chat]

    async def _deliver_next(self, chat: ChatKey) -> None:
        await self._host.ready.wait()
        self._unchecked.discard(chat)
        entry, has_more = await self._store.oldest_waiting(chat)
        if has_more:
            self._unchecked.add(chat)
        if entry is None:
            return
        delivery = OutboxDelivery(self._host, self._store, self._supervisor, self._stopping, entry)
        self._deliveries[chat] = delivery
        try:
            await delivery.run()
        finally:
            del self._deliveries[chat]
        if ended := self._ended.pop(entry.key, None):
            ended.set()
