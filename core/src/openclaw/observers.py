"""Deliver observe hooks to one plugin in order, without making the caller wait."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from openclaw.clock import Clock
from openclaw.errors import DeadlineExceeded
from openclaw.plugins import Implementation

_Call = tuple[Implementation, Mapping[str, Any]]


class ObserverQueue:
    """One plugin's pending observe hooks, each under its deadline.

    They share a worker task: with `Tasks.run` for each, a busy host would outrun its observers.
    """

    def __init__(
        self,
        clock: Clock,
        invoke: Callable[[Implementation, Mapping[str, Any]], Awaitable[object]],
        on_failure: Callable[[Implementation, Mapping[str, Any], Exception], None],
    ) -> None:
        self._clock, self._invoke, self._on_failure = clock, invoke, on_failure
        self.backlog: deque[_Call] = deque()
        self.is_idle = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None

    def add(self, call: _Call) -> None:
        self.backlog.append(call)
        if not self._worker:
            self._replace_worker()

    def cancel(self) -> None:
        self.backlog.clear()
        self._replace_worker()

    async def _work(self) -> None:
        worker = self._worker
        # A hook may leave the task marked as cancelling, which the next must not inherit.
        while self.backlog and worker and not worker.cancelling():
            target, _ = call = self.backlog.popleft()
            overran = partial(self._overran, worker, call)
            cancel_timer = self._clock.call_later(target.seconds, overran)
            try:
                await self._invoke(*call)
            except (Exception, asyncio.CancelledError) as error:
                if worker is self._worker:
                    cancelled = RuntimeError("it awaited something that was cancelled")
                    self._on_failure(*call, error if isinstance(error, Exception) else cancelled)
            finally:
                cancel_timer()
            if worker is not self._worker:
                return
        self._worker = None
        self._replace_worker()

    def _overran(self, worker: asyncio.Task[None], call: _Call) -> None:
        if worker is self._worker:
            late = f"{call[0].hook} did not finish within {call[0].seconds:g} s"
            self._on_failure(*call, DeadlineExceeded(late))
            self._replace_worker()

    def _replace_worker(self) -> None:
        """The old one is not waited for, since its hook may ignore the cancellation."""
        if self._worker:
            self._worker.cancel()
        self._worker = asyncio.create_task(self._work()) if self.backlog else None
        if self._worker:
            self.is_idle.clear()
        else:
            self.is_idle.set()
