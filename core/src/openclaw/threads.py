"""Run a plugin's blocking code in a thread that can be abandoned.

Each call gets a daemon thread rather than a pool's: one that never returns must not starve other
work or hold up the exit.
"""

import contextvars
import inspect
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from openclaw.errors import ClawError, DeadlineExceeded, as_exception
from openclaw.lazy import lazy_imports

with lazy_imports():
    import asyncio
    from concurrent import futures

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
        future: futures.Future[Any] = futures.Future()
        future.set_running_or_notify_cancel()
        future.add_done_callback(lambda _: self._free_threads.release())
        _start_thread(partial(self._function, **arguments), future.set_result, future.set_exception)
        return asyncio.wrap_future(future)


def run_blocking(name: str, function: Callable[[], Any], seconds: float) -> Any:
    """Call a `def` or an `async def` under a deadline, as `Tasks.run` does but with no loop."""

    def work() -> Any:
        result = function()
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    results: list[Any] = []
    errors: list[Exception] = []
    _start_thread(work, results.append, errors.append).join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise DeadlineExceeded(f"{name} did not finish within {seconds:g} s")
    return results[0]


def _start_thread(
    function: Callable[[], Any],
    on_result: Callable[[Any], None],
    on_error: Callable[[Exception], None],
) -> threading.Thread:
    def work() -> None:
        try:
            result = function()
            on_result(list(result) if inspect.isgenerator(result) else result)
        except BaseException as error:
            on_error(as_exception(error))

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread
