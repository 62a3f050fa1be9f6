"""Import a function that is named by a string. `openclaw.lazy_imports` is the typed way."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from openclaw import resolve_lazy


def deferred(target: str) -> Callable[..., Awaitable[Any]]:
    """Stand in for the async function `"module:name"`, and import it at the first call."""

    async def call(*arguments: Any) -> Any:
        function: Callable[..., Awaitable[Any]] = resolve_lazy(target)
        return await function(*arguments)

    return call
