"""Time, behind one object that tests can replace."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager


class Clock:
    """Time and timers. A replacement overrides `now`, `monotonic`, `call_later` and `timeout`."""

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Callable[[], None]:
        """Schedule a callback, and return the function that cancels it."""
        return asyncio.get_running_loop().call_later(seconds, callback).cancel

    def now_ms(self) -> int:
        return int(self.now() * 1000)

    async def sleep(self, seconds: float) -> None:
        elapsed = asyncio.Event()
        cancel = self.call_later(seconds, elapsed.set)
        try:
            await elapsed.wait()
        finally:
            cancel()

    def timeout(self, seconds: float) -> AbstractAsyncContextManager[asyncio.Timeout]:
        """As `asyncio.timeout`, on this clock."""
        return asyncio.timeout(seconds)
