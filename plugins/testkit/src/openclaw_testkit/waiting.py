"""Waiting for state that has no event."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any


async def eventually(look: Callable[[], Any], seconds: float = 45) -> Any:
    """Return the first true result of `look`, which may be async."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := (await found if inspect.isawaitable(found) else found):
                return found
            await asyncio.sleep(0.02)
