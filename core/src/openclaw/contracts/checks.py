"""Checks for `claw doctor`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from openclaw import Host


@dataclass(frozen=True)
class Finding:
    """One result of a doctor's check."""

    level: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
    """What to do about a warning or an error."""
    repair: Callable[[], Awaitable[str]] | None = None
    """What `claw doctor --fix` calls, while no gateway runs. It returns what it did, in a sentence.

    The checks then run again, so a repair may bring another to light. It must destroy nothing.
    """


@dataclass(frozen=True)
class Check:
    """A `claw doctor` check. Its host is loaded but not started, and a gateway may be running."""

    name: str
    run: Callable[[Host], Awaitable[Sequence[Finding]]]
