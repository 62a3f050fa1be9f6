"""Limits on what clients can make the gateway hold: handshakes, buffers and running requests."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from aiohttp import web

from openclaw_gateway.server.client_socket import ClientSocket

log = logging.getLogger(__name__)

MAX_HANDSHAKES_PER_ADDRESS = 256
MAX_WAITING_PER_ADDRESS = 4096
WAIT_SECONDS = 15.0
MAX_ACCOUNT_BYTES = 128 << 20
MAX_TOTAL_BYTES = 384 << 20
ASSURED_BYTES = 1 << 20
"""Of running requests. An account has this much whatever the others hold."""
MAX_LARGE_READS = 4


class _Slots(asyncio.Semaphore):
    wanted = 0


class HandshakeLimiter:
    """Bounds the unfinished handshakes from each address. Further ones wait for a slot."""

    def __init__(self) -> None:
        self._slots: WeakValueDictionary[str, _Slots] = WeakValueDictionary()

    @asynccontextmanager
    async def slot(self, address: str) -> AsyncIterator[None]:
        slots = self._slots.setdefault(address, _Slots(MAX_HANDSHAKES_PER_ADDRESS))
        if slots.wanted >= MAX_HANDSHAKES_PER_ADDRESS + MAX_WAITING_PER_ADDRESS:
            raise busy()
        slots.wanted += 1
        try:
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    await slots.acquire()
            except TimeoutError:
                raise busy() from None
            try:
                yield
            finally:
                slots.release()
        finally:
            slots.wanted -= 1


def busy() -> web.HTTPException:
    return web.HTTPServiceUnavailable(headers={"Retry-After": "1"})


class _ByteCounts:
    def __init__(self) -> None:
        self._accounts: Counter[str] = Counter()
        self._total = 0

    def _add(self, account: str, size: int) -> None:
        self._total += size
        self._accounts[account] += size
        if not self._accounts[account]:
            del self._accounts[account]


class BufferLimiter(_ByteCounts):
    """Bounds the frames that are unsent or unfinished, by cutting the fullest socket."""

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[ClientSocket, tuple[str, int]] = {}

    def check(self, account: str, socket: ClientSocket) -> None:
        """Call it when a socket's buffers have grown."""
        self._measure(account, socket)
        if self._account_to_cut() is None:
            return
        for each, (owner, _) in list(self._sizes.items()):  # Nothing tells us when one drains.
            self._measure(owner, each)
        while (heaviest := self._account_to_cut()) is not None:
            sizes = {each: size for each, (owner, size) in self._sizes.items() if owner == heaviest}
            fullest = max(sizes, key=sizes.__getitem__)
            log.warning("cut a socket of %s that held %d MiB", heaviest, sizes[fullest] >> 20)
            self.forget(fullest)
            fullest.abort()

    def forget(self, socket: ClientSocket) -> None:
        if known := self._sizes.pop(socket, None):
            self._add(known[0], -known[1])

    def _measure(self, account: str, socket: ClientSocket) -> None:
        self.forget(socket)
        if size := socket.buffered():
            self._sizes[socket] = account, size
            self._add(account, size)

    def _account_to_cut(self) -> str | None:
        if self._total <= min(MAX_ACCOUNT_BYTES, MAX_TOTAL_BYTES):
            return None
        [(account, size)] = self._accounts.most_common(1)
        return account if size > MAX_ACCOUNT_BYTES or self._total > MAX_TOTAL_BYTES else None


class RequestLimiter(_ByteCounts):
    """Bounds the bytes of running requests, for each account and in all, by refusing new ones."""

    def __init__(self) -> None:
        super().__init__()
        self._large_reads: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def try_reserve(self, account: str, size: int) -> bool:
        held, total = self._accounts[account] + size, self._total + size
        if held > MAX_ACCOUNT_BYTES or (held > ASSURED_BYTES and total > MAX_TOTAL_BYTES):
            return False
        self._add(account, size)
        return True

    def release(self, account: str, size: int) -> None:
        self._add(account, -size)

    def large_reads(self, account: str) -> asyncio.Semaphore:
        """Each account has slots of its own, or one with a slow node would hold everybody's."""
        return self._large_reads.setdefault(account, asyncio.Semaphore(MAX_LARGE_READS))
