"""What an entry-point module needs. `claw --help` imports this, so it stays light."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import pluggy

if TYPE_CHECKING:
    import click

API_VERSION = 1
"""A plugin names the version that it targets as `OPENCLAW_API`. Without one it targets 1."""

PROJECT = "openclaw"

F = TypeVar("F", bound=Callable[..., Any])

_mark = pluggy.HookimplMarker(PROJECT)


@overload
def hookimpl(function: F, /) -> F: ...
@overload
def hookimpl(*, priority: int = 0) -> Callable[[F], F]: ...
def hookimpl(function: F | None = None, /, *, priority: int = 0) -> F | Callable[[F], F]:
    """Mark a function as a hook. It names only the arguments that it wants.

    Higher priorities run first, and ties go by plugin name. An `async def` hook runs on the
    event loop. A plain `def` runs in a thread, so it may block.
    """

    def decorate(function: F) -> F:
        function.openclaw_priority = priority  # type: ignore[attr-defined]
        return _mark(function)

    return decorate(function) if function else decorate


class Command(NamedTuple):
    """A `claw` subcommand. A `target` from `lazy_imports`, or `"module:name"`, loads when run."""

    name: str
    help: str
    target: str | click.Command
