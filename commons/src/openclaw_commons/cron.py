"""Cron expressions, and a loop that follows the wall clock. Times are ms since the epoch."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, tzinfo
from math import inf

from openclaw import Clock, lazy_imports

with lazy_imports():  # The timer runs in every gateway, and most have no cron expression.
    import cronsim


def check_cron(expression: str, *, example: str, allow_seconds: bool = False) -> str:
    """Return a valid expression as it is, or raise a `ValueError` that shows `example`."""
    try:
        if not allow_seconds and len(expression.split()) != 5:
            raise cronsim.CronSimError("Wrong number of fields")
        cronsim.CronSim(expression, datetime.fromtimestamp(0, UTC))
    except cronsim.CronSimError as error:
        raise ValueError(f'{error}; write five cron fields, such as "{example}"') from None
    return expression


def next_cron_time(expression: str, after_ms: int, zone: tzinfo | None) -> int | None:
    """Return the first match after a time, or None if there is none. No zone is the machine's."""
    start = datetime.fromtimestamp(after_ms // 1000, zone)
    times = (int(each.timestamp()) * 1000 for each in cronsim.CronSim(expression, start))
    # In the hour that the clocks repeat, a later reading can be an earlier moment.
    return next((each for each in times if each > after_ms), None)


class WallClockTimer:
    """Sleeps until a wall-clock time, or until it is woken.

    Timers stand still while the machine is suspended, and do not follow a clock that is set. So
    no sleep exceeds `max_sleep_seconds`, whose default is prime, to stay out of step with others.
    """

    def __init__(self, clock: Clock, max_sleep_seconds: float = 53) -> None:
        self._clock, self._max_sleep_seconds = clock, max_sleep_seconds
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """End the current sleep, or else the next one."""
        self._woken.set()

    async def run(self, step: Callable[[], Awaitable[float]]) -> None:
        """Call `step` for ever. It does what is due, if anything, and returns the next due time."""
        while True:
            await self.sleep_until(await step())

    async def sleep_until(self, time_ms: float) -> None:
        """Sleep until this time at the latest. With `inf`, only `wake` ends the sleep."""
        seconds = min((time_ms - self._clock.now_ms()) / 1000, self._max_sleep_seconds)
        cancel = None if time_ms == inf else self._clock.call_later(seconds, self.wake)
        try:
            await self._woken.wait()
        finally:
            self._woken.clear()
            if cancel:
                cancel()
