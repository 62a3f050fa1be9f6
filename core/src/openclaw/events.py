"""Typed, in-process events."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from openclaw import Caller

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Topic(Generic[T]):
    """A kind of event. Handed to `register_events`, it also reaches clients that hold `scope`.

    Those are the owner's clients alone, unless `audience` says of each event who may see it.
    """

    name: str
    payload: type[T]
    scope: str = "operator.admin"
    audience: Callable[[Caller, T], bool] | None = None


class Events:
    """Delivers each published event to its topic's listeners."""

    def __init__(self) -> None:
        self._listeners: dict[str, tuple[Callable[[Any], object], ...]] = {}

    def subscribe(self, topic: Topic[T], listener: Callable[[T], object]) -> Callable[[], None]:
        """Add a listener, which must not block, and return an unsubscribe function."""
        self._listeners[topic.name] = (*self._listeners.get(topic.name, ()), listener)

        def unsubscribe() -> None:
            others = (each for each in self._listeners[topic.name] if each is not listener)
            self._listeners[topic.name] = tuple(others)

        return unsubscribe

    def publish(self, topic: Topic[T], payload: T) -> None:
        for listener in self._listeners.get(topic.name, ()):
            try:
                listener(payload)
            except Exception:
                log.exception("a listener of %s failed", topic.name)
