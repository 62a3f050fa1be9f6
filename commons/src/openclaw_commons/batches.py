"""Batch blocking work on one thread, since each trip to a thread costs the event loop time."""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

J = TypeVar("J")

MAX_BATCH = 256


class BatchThread(Generic[J]):
    """Runs queued jobs in batches, on one thread.

    `do` gets the jobs in order, and returns a result or an exception for each. A job is done even
    if its caller is cancelled meanwhile. `at_end` is the thread's last work.
    """

    def __init__(
        self, do: Callable[[list[J]], list[Any]], at_end: Callable[[], object] = lambda: None
    ) -> None:
        self._do, self._at_end = do, at_end
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[tuple[J, asyncio.Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def hand_in(self, job: J) -> asyncio.Future[Any]:
        """Queue a job, and return the future of its result."""
        future: asyncio.Future[Any] = self._loop.create_future()
        self._waiting.put((job, future))
        return future

    async def close(self) -> None:
        """Wait for the queued jobs, and end the thread. Queue no more after this."""
        self._waiting.put(None)
        await asyncio.to_thread(self._thread.join)

    def _serve(self) -> None:
        while True:
            taken = [self._waiting.get()]
            while len(taken) < MAX_BATCH and not self._waiting.empty():
                taken.append(self._waiting.get())
            if batch := [each for each in taken if each]:
                results = self._do([job for job, _ in batch])
                with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                    self._loop.call_soon_threadsafe(_resolve, [f for _, f in batch], results)
            if len(batch) < len(taken):
                self._at_end()
                return


def _resolve(futures: list[asyncio.Future[Any]], results: list[Any]) -> None:
    for future, result in zip(futures, results, strict=True):
        if future.cancelled():
            continue
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)
