"""Run a plugin's blocking code in a thread that can be abandoned.

Each call gets a daemon thread rather than a pool's: one that never returns must not starve other
work or hold up the exit.
"""

import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from openclaw.errors import ClawError, DeadlineExceeded, as_exception
from openclaw.lazy import lazy_imports

with lazy_imports():
    import asyncio

MAX_THREADS = 64


class AsyncCallable:
    """Makes a plugin's function awaitable, whether it is a `def` or an `async def`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function)
        self._free_threads = threading.BoundedSemaphore(MAX_THREADS)

    async def __call__(self, /, **arguments: Any) -> Any:
        try:
            result = self._function(**arguments) if self._is_async else await self._run(arguments)
            return await result if inspect.isawaitable(result) else result
        except SystemExit as error:
            raise as_exception(error) from error

    def _run(self, arguments: dict[str, Any]) -> "asyncio.Future[Any]":
        if not self._free_threads.acquire(blocking=False):
            raise ClawError(f"{MAX_THREADS} earlier calls have not returned")
        future = _start_thread(partial(self._function, **arguments))
        future.add_done_callback(lambda _: self._free_threads.release())
        return asyncio.wrap_future(future)


def run_blocking(name: str, function: Callable[[], Any], seconds: float) -> Any:
    """Call a `def` or an `async def` under a deadline, as `Tasks.run` does but with no loop."""

    def work() -> Any:
        result = function()
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    if not wait([future := _start_thread(work)], seconds).done:
        raise DeadlineExceeded(f"{name} did not finish within {seconds:g} s")
    return future.result()


def _start_thread(function: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result = function()
            future.set_result(list(result) if inspect.isgenerator(result) else result)
        except BaseException as error:
            future.set_exception(as_exception(error))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future
