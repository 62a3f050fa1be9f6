"""Simulated time for tests."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from openclaw import Clock


class FakeClock(Clock):
    """A clock that moves only when told to.

    It starts at the real time, so that real clients' signatures are still fresh.
    """

    def __init__(self, now: float | None = None) -> None:
        self._start = time.time() if now is None else now
        self._elapsed = 0.0
        self._timers: dict[tuple[float, int], Callable[[], object]] = {}
        self._order = itertools.count()
        self._scheduled = asyncio.Event()

    def now(self) -> float:
        return self._start + self._elapsed

    def monotonic(self) -> float:
        return self._elapsed

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Callable[[], None]:
        if seconds <= 0:
            return asyncio.get_running_loop().call_soon(callback).cancel
        key = (self._elapsed + seconds, next(self._order))
        self._timers[key] = callback
        self._scheduled.set()

        def cancel() -> None:
            self._timers.pop(key, None)

        return cancel

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        """As `asyncio.timeout`, on this clock."""
        async with asyncio.timeout(None) as deadline:
            cancel = self.call_later(seconds, lambda: deadline.reschedule(0))
            try:
                yield deadline
            finally:
                cancel()

    async def advance(self, seconds: float) -> None:
        """Move on, firing each timer that falls due and letting what it wakes take a step."""
        target = self._elapsed + seconds
        while self._timers and (key := min(self._timers))[0] <= target:
            self._elapsed = key[0]
            self._timers.pop(key)()
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        self._elapsed = target

    async def until_timer(self, seconds: float) -> float:
        """Wait until something has set a timer for this far ahead, and return when it is due."""
        while not (dues := [t for t, _ in self._timers if abs(t - self._elapsed - seconds) < 1e-3]):
            self._scheduled.clear()
            await self._scheduled.wait()
        return max(dues)

    async def expire(self, seconds: float) -> None:
        """Wait until something has set a timer for this far ahead, then advance to it."""
        await self.advance(await self.until_timer(seconds) - self._elapsed + 1e-6)
