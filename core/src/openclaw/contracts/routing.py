"""Choosing the node on which a new conversation runs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from openclaw.contracts.base import Value

if TYPE_CHECKING:
    from openclaw import Caller, Host


class RoutingCandidate(Value):
    """An online agent node that the caller may use. Its owner wrote its name and description."""

    node_id: str
    display_name: str = ""
    description: str = ""
    platform: str = ""
    user_id: str = ""
    connected_at_ms: int = 0


@dataclass(frozen=True)
class RoutingQuery:
    """A new conversation's first message, and the nodes that could take it."""

    text: str
    caller: Caller
    candidates: tuple[RoutingCandidate, ...]
    """Never empty. It is the same object until a node comes or goes, so an index can be kept."""
    may_use_gateway: bool = False
    """If every tier passes, the gateway's own agent takes the conversation."""
    has_own_node: bool = False
    """The caller has one, online or not. Choose another account's only for a match, never as a
    guess: the caller is then asked, or has said that matches may go there."""


class RoutingChoice(Value):
    """A tier's verdict. With no `node_id` it passes, and `reason` says why."""

    node_id: str | None = None
    confidence: float = 0.0
    reason: str = ""


class Routing(RoutingChoice):
    """Where a message went. `tier` is a tier's name, `manual`, `sticky` or `gateway`."""

    tier: str


@dataclass(frozen=True)
class RoutingTier:
    """A way to choose the node for a new conversation.

    Tiers are asked by `order`. One that raises, overruns or names no candidate has passed.
    """

    name: str
    choose: Callable[[Host, RoutingQuery], Awaitable[RoutingChoice]]
    order: int = 50
    timeout: float | None = 10.0
    """Seconds, or None if it keeps its own limit."""
