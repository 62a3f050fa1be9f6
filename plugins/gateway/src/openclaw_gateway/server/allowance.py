"""Bounds what connections make the gateway hold, for each account and in all."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter
from typing import Protocol
from weakref import WeakValueDictionary

log = logging.getLogger(__name__)

MAX_ACCOUNT_BYTES = 128 << 20
MAX_TOTAL_BYTES = 384 << 20
ASSURED_BYTES = 1 << 20
"""Of running requests. An account has this much whatever the others hold."""
MAX_LARGE_READS = 4


class Buffered(Protocol):
    def buffered(self) -> int: ...

    def abort(self) -> None: ...


class Buffers:
    """Frames that are not yet sent, or not yet whole. Past a limit, the fullest socket is cut."""

    def __init__(self) -> None:
        self._sizes: dict[Buffered, tuple[str, int]] = {}
        self._accounts: Counter[str] = Counter()
        self._total = 0

    def note(self, account: str, socket: Buffered) -> None:
        """Call it when a socket's buffers have grown."""
        self._record(account, socket, socket.buffered())
        if self._account_to_cut() is None:
            return
        for each, (owner, _) in list(self._sizes.items()):  # Nothing tells us when one drains.
            self._record(owner, each, each.buffered())
        while (heaviest := self._account_to_cut()) is not None:
            sizes = {each: size for each, (owner, size) in self._sizes.items() if owner == heaviest}
            fullest = max(sizes, key=sizes.__getitem__)
            log.warning("cut a socket of %s that held %d MiB", heaviest, sizes[fullest] >> 20)
            self.forget(fullest)
            fullest.abort()

    def forget(self, socket: Buffered) -> None:
        if known := self._sizes.pop(socket, None):
            account, size = known
            self._total -= size
            self._accounts[account] -= size
            if not self._accounts[account]:
                del self._accounts[account]

    def _record(self, account: str, socket: Buffered, size: int) -> None:
        self.forget(socket)
        if size:
            self._sizes[socket] = account, size
            self._accounts[account] += size
            self._total += size

    def _account_to_cut(self) -> str | None:
        if self._total <= min(MAX_ACCOUNT_BYTES, MAX_TOTAL_BYTES):
            return None
        [(account, size)] = self._accounts.most_common(1)
        return account if size > MAX_ACCOUNT_BYTES or self._total > MAX_TOTAL_BYTES else None


class Requests:
    """The requests that are running. Past a limit, new ones are refused."""

    def __init__(self) -> None:
        self._accounts: Counter[str] = Counter()
        self._total = 0
        self._large_reads: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def admit(self, account: str, size: int) -> bool:
        held = self._accounts[account] + size
        if held > MAX_ACCOUNT_BYTES or (
            held > ASSURED_BYTES and self._total + size > MAX_TOTAL_BYTES
        ):
            return False
        self._accounts[account] = held
        self._total += size
        return True

    def release(self, account: str, size: int) -> None:
        self._total -= size
        self._accounts[account] -= size
        if not self._accounts[account]:
            del self._accounts[account]

    def large_reads(self, account: str) -> asyncio.Semaphore:
        """Each account has turns of its own, or one with a slow node would hold everybody's."""
        return self._large_reads.setdefault(account, asyncio.Semaphore(MAX_LARGE_READS))
