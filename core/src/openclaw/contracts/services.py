"""Long-lived objects that plugins offer each other by typed key."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from openclaw import Host

T = TypeVar("T")


@dataclass(frozen=True)
class ServiceKey(Generic[T]):
    """Ties a service's name to its type: `NOTES = ServiceKey[Notes]("notes")`."""

    name: str


@dataclass(frozen=True)
class Service(Generic[T]):
    """An object that lives as long as the host, and that other plugins reach by its key.

    `open` is entered at start and left at stop, both in one task of its own. It is entered once
    the services in `after` have started or failed, and left before them.
    """

    key: ServiceKey[T]
    open: Callable[[Host], AbstractAsyncContextManager[T]]
    after: tuple[ServiceKey[Any], ...] = ()

    @property
    def name(self) -> str:
        return self.key.name
