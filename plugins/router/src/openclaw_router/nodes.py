"""What the router needs of the nodes plugin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from openclaw import (
    Caller,
    HistoryItem,
    Inbound,
    Outcome,
    Receipt,
    Routing,
    SessionInfo,
    SessionOptions,
    SessionQuery,
)

GATEWAY = "gateway"
"""As a target or a node's id, this means the host's own agent."""
CHOSEN = Routing(node_id=GATEWAY, tier="manual", confidence=1, reason="chosen by the sender")
STICKY = Routing(
    node_id=GATEWAY, tier="sticky", confidence=1, reason="the conversation began there"
)


@dataclass
class NodeIndex:
    """Lets the router rule nodes out without asking. It may list too much, but never too little."""

    fallback: Routing
    """Why a new conversation stays here while no agent node is online."""
    agent_nodes: set[str] = field(default_factory=set)
    """The ids of those that are online."""
    session_keys: set[str] = field(default_factory=set)
    """The owner's conversations that nodes has a record of."""
    run_ids: set[str] = field(default_factory=set)
    """The owner's runs that nodes has a record of."""


class ClientMessage(NamedTuple):
    """A client's message, with what the router knows of its conversation on this host."""

    message: Inbound
    key: str
    has_agent: bool
    """This host has an agent that the caller may use."""
    named_agent: str | None
    """The key's agent, unless it is merely the default one."""
    local_session: SessionInfo | None
    reason_to_stay: Routing | None
    """Holds unless a target is named or the conversation is on a node."""


class LocalMessage(NamedTuple):
    """A message that no node takes, with its uploads inlined for this host's agent."""

    message: Inbound
    routing: Routing


class NodeConversations(Protocol):
    """The conversations that run on nodes. Keys are full, and the router orders the changes."""

    index: NodeIndex

    async def submit(self, incoming: ClientMessage) -> Receipt | LocalMessage: ...

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None: ...

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None: ...

    async def abort(self, caller: Caller, key: str, run_id: str | None) -> Sequence[str]: ...

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None
    ) -> Sequence[HistoryItem]: ...

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        """It has a `target_node_id` only while it is on a node."""

    async def sessions(
        self, caller: Caller, query: SessionQuery, *, placed_only: bool
    ) -> tuple[Sequence[SessionInfo], int]: ...

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo: ...

    async def reset(self, caller: Caller, key: str) -> SessionInfo: ...

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> None: ...
