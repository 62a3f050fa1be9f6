"""Background work that is named, logged when it fails, and ended with the host."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from openclaw.clock import Clock
from openclaw.errors import DeadlineExceeded, as_exception

log = logging.getLogger(__name__)

T = TypeVar("T")

CANCEL_GRACE_SECONDS = 5.0


class Backoff:
    """Pauses between attempts, which double from `first` up to `longest` seconds."""

    def __init__(self, first: float = 1.0, longest: float = 60.0) -> None:
        self._first, self._longest, self._failures = first, longest, 0

    def delay(self, failures: int) -> float:
        """Return the pause after this many failures in a row."""
        return min(self._first * 2.0 ** min(failures - 1, 64), self._longest)

    def next_delay(self, ran_for: float = 0) -> float:
        """Count a failure, and return its pause. An attempt that outlasted `longest` resets it."""
        self._failures = 1 if ran_for > self._longest else self._failures + 1
        return self.delay(self._failures)

    def reset(self) -> None:
        self._failures = 0


class Tasks:
    """A host's background tasks, and its one way to put a deadline on a plugin's code."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` once."""
        task = asyncio.create_task(work, name=name)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def supervise(self, name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work` until it returns, and again with growing back-off each time that it raises."""
        return self.spawn(name, self._keep_alive(name, work))

    async def run(
        self, name: str, work: Callable[[], Awaitable[T]], seconds: float | None, grace: float = 0
    ) -> T:
        """Await code that may hang, or raise `DeadlineExceeded` after `seconds`.

        It has a task of its own, which is left behind if it ignores cancellation for `grace`.
        """
        over = asyncio.Event()

        async def attempt() -> T:
            try:
                return await work()
            except SystemExit as error:  # From a task it would end the event loop.
                raise as_exception(error) from error
            finally:
                over.set()

        task = asyncio.create_task(attempt(), name=name)
        cancel_timer = None if seconds is None else self._clock.call_later(seconds, over.set)
        try:
            await over.wait()
        finally:
            if cancel_timer:
                cancel_timer()
            if (is_late := task.cancel()) and grace:
                await asyncio.wait([task], timeout=grace)
        if is_late:
            raise DeadlineExceeded(f"{name} did not finish within {seconds:g} s")
        if task.cancelled():
            raise RuntimeError("it awaited something that was cancelled")
        return task.result()

    async def cancel_all(self) -> None:
        if not (others := self._running - {asyncio.current_task()}):
            return
        for task in others:
            task.cancel()
        _, stubborn = await asyncio.wait(others, timeout=CANCEL_GRACE_SECONDS)
        for task in stubborn:
            log.warning("task %s ignored its cancellation", task.get_name())

    async def _keep_alive(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        backoff = Backoff()
        while True:
            began = self._clock.monotonic()
            try:
                await work()
                return
            except Exception:
                delay = backoff.next_delay(self._clock.monotonic() - began)
                log.exception("task %s failed; it restarts in %g s", name, delay)
            await self._clock.sleep(delay)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("task %s failed", task.get_name(), exc_info=error)
