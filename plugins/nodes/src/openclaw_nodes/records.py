"""The values that the store keeps. Their field names are a stored format."""

import secrets
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from pydantic import Field

from openclaw import Caller, RoutingCandidate, Run, SessionInfo, Value
from openclaw_commons.text import one_line
from openclaw_nodes.wire import Errand, NodeInfo, Task

MAX_REPORT_CHARS = 4096
MAX_FORMER_NODES = 32

REPORTED_FIELDS = {
    "session_id",
    "title",
    "options",
    "started_at",
    "provider",
    "model",
    "usage",
    "context_tokens",
}
"""The fields of a `SessionInfo` that are taken from the node. The rest are this host's own."""


class Placement(Value):
    """Where a conversation runs, and what its node last reported of it."""

    caller: Caller
    session: SessionInfo
    node: NodeInfo | None = None
    """None before its first message, and after a move to the gateway's own agent."""
    former_nodes: tuple[NodeInfo, ...] = ()
    """Earlier nodes, which still hold a transcript."""
    agent_on_node: str | None = None
    known_reader: str | None = None
    """The owner of its node, as the caller accepted. None after a reset, or from release 0.1.0."""
    seed: str = Field(default_factory=lambda: secrets.token_hex(16), repr=False)

    @classmethod
    def new(cls, caller: Caller, key: str, now: int) -> Self:
        session = SessionInfo(
            key=key,
            session_id=str(uuid4()),
            agent_id=key.split(":")[1],
            user_id=caller.user_id,
            source_channel=caller.source_channel,
            is_claimed=False,
            started_at=now,
            updated_at=now,
        )
        return cls(caller=caller, session=session)

    @property
    def conversation(self) -> str:
        """Its id on its node. No other node can derive it, and a move back gives the same one."""
        return sha256(f"{self.seed}{self.node and self.node.node_id}".encode()).hexdigest()[:32]

    @property
    def nodes(self) -> tuple[NodeInfo, ...]:
        """Every node that holds a part of its transcript."""
        return (*self.former_nodes, self.node) if self.node else self.former_nodes

    def errand(self, task: Task, **fields: Any) -> Errand:
        return Errand(
            task=task, conversation=self.conversation, agent_id=self.agent_on_node, **fields
        )

    def with_session(self, **changes: Any) -> Self:
        return self.replace(session=self.session.replace(**changes))

    def moved_to(self, node: NodeInfo | None) -> Self:
        node_id = node.node_id if node else None
        former = [each for each in self.nodes if each.node_id != node_id][-MAX_FORMER_NODES:]
        moved = self.replace(node=node, former_nodes=tuple(former))
        return moved.with_session(target_node_id=node_id)

    def as_reported(self, reported: SessionInfo, now: int) -> Self:
        reported = reported.replace(title=one_line(reported.title, 80))
        if len(reported.model_dump_json(include=REPORTED_FIELDS)) > MAX_REPORT_CHARS:
            return self.with_session(updated_at=now)
        changes = {name: getattr(reported, name) for name in REPORTED_FIELDS}
        return self.with_session(**changes, updated_at=now)


class RemoteRun(Value):
    """A run on a node, with all that it takes to resume it after a restart."""

    run: Run
    node: NodeInfo
    errand: Errand
    accepted_at: int
    is_quiet: bool = False
    """Only its approvals are shown."""

    @classmethod
    def new(cls, placement: Placement, errand: Errand, now: int) -> Self:
        assert placement.node and errand.run_id
        session = placement.session
        run = Run(
            id=errand.name_for_unasked(errand.run_id) if errand.is_unasked else errand.run_id,
            caller=placement.caller,
            text=errand.message.text if errand.message else "",
            agent_id=session.agent_id,
            session_key=session.key,
            session_id=session.session_id,
            workspace=Path(),
            from_system=errand.is_unasked,
        )
        return cls(run=run, node=placement.node, errand=errand, accepted_at=now)


class Consent(Value):
    """Permission to route to another account's node without asking, with the node as it was."""

    node_id: str
    display_name: str
    description: str
    user_id: str
    granted_at_ms: int

    def covers(self, node: RoutingCandidate) -> bool:
        """A new name or description ends a consent, or the node's owner could widen the match."""
        granted_for = (self.display_name, self.description, self.user_id)
        return granted_for == (node.display_name, node.description, node.user_id)


class BlobRecord(Value):
    """A file's owner, blob store and expiry. It exists from before the upload."""

    id: str
    account: str
    name: str
    mime_type: str
    size: int
    store: str
    expires_at: int
    is_stored: bool = False
