"""Tasks that end with the block that started them. Longer ones belong to `host.tasks`."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")


async def cancel_and_wait(*tasks: asyncio.Task[Any] | None, seconds: float | None = None) -> None:
    """Cancel tasks and wait for them to end, for `seconds` at most. Their errors are not raised."""
    if running := [task for task in tasks if task and task.cancel()]:
        await asyncio.wait(running, timeout=seconds)


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """Run `work` beside the block, and cancel it at the end. Await the task for its result."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        await cancel_and_wait(task)


async def first_to_finish(*work: Coroutine[Any, Any, T]) -> T:
    """Run these side by side until one ends, cancel the rest, and return or raise as it did."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_and_wait(*tasks)
    return next(task for task in tasks if task in done).result()
