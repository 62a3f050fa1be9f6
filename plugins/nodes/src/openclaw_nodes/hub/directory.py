"""Which nodes are online."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING

from openclaw import Caller, Host, RoutingCandidate, RpcError, Topic, Value
from openclaw_gateway.api import paired_nodes
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.line import Line
from openclaw_nodes.wire import AGENT, REPLACED, NodeInfo, not_connected

if TYPE_CHECKING:
    from openclaw_gateway.api import NodeConnection

MAX_CACHED_VIEWS = 256
SHORTEST_PREFIX = 4


class NodeChanged(Value):
    node: NodeInfo


NODE_CHANGED = Topic(
    "node.changed",
    NodeChanged,
    "operator.read",
    lambda caller, change: rights.may_see(caller, change.node),
)


class Directory:
    def __init__(self, host: Host, agent_nodes: set[str]) -> None:
        self._host, self._agent_nodes = host, agent_nodes
        self._lines: dict[str, Line] = {}
        self._by_connection: dict[str, Line] = {}
        self._candidates: dict[tuple[str, str | None], tuple[RoutingCandidate, ...]] = {}
        self._awaited: dict[asyncio.Event, str] = {}

    def join(self, connection: NodeConnection) -> None:
        line = Line(connection)
        # The old link may have died without a word.
        if stale := self._lines.get(line.node.node_id):
            self.leave(stale.connection)
            stale.connection.dismiss(REPLACED)
        self._lines[line.node.node_id] = self._by_connection[connection.id] = line
        if AGENT in line.node.caps:
            self._agent_nodes.add(line.node.node_id)
        self._changed(line.node)
        for arrival, node_id in self._awaited.items():
            if node_id == line.node.node_id:
                arrival.set()

    def leave(self, connection: NodeConnection) -> None:
        if line := self._by_connection.pop(connection.id, None):
            del self._lines[line.node.node_id]
            self._agent_nodes.discard(line.node.node_id)
            line.cut()
            self._changed(line.node.replace(connected=False))

    def line_of(self, connection_id: str) -> Line:
        if line := self._by_connection.get(connection_id):
            return line
        raise not_connected(f"{REPLACED}, and this link is closing")

    def visible(self, caller: Caller) -> list[NodeInfo]:
        return [line.node for line in self._lines.values() if rights.may_see(caller, line.node)]

    def candidates(self, caller: Caller) -> tuple[RoutingCandidate, ...]:
        view = (rights.account_of(caller), caller.org_id)
        if (found := self._candidates.get(view)) is None:
            if len(self._candidates) >= MAX_CACHED_VIEWS:
                del self._candidates[next(iter(self._candidates))]
            found = self._candidates[view] = tuple(
                line.candidate
                for line in self._lines.values()
                if AGENT in line.node.caps and rights.is_offered(caller, line.node)
            )
        return found

    def has_own(self, caller: Caller) -> bool:
        """Whether the caller has a node, online or not."""
        account = rights.account_of(caller)
        is_online = any(each.user_id == account for each in self.candidates(caller))
        return is_online or bool(self._paired(caller))

    def by_id(self, caller: Caller, node_id: str) -> Line | None:
        line = self._lines.get(node_id)
        return line if line and rights.may_see(caller, line.node) else None

    def find(self, caller: Caller, name: str) -> Line:
        """A node that the caller may not see gets the same answer as one that is not there."""
        if line := self.by_id(caller, name):
            return line
        wanted = name.strip().casefold()
        found = _answering(wanted, self.visible(caller))
        # A colleague cannot catch a task by naming their node after one of the caller's.
        if own := [node for node in found if rights.is_own(caller, node)]:
            found = own
        elif found and (away := _answering(wanted, self._paired(caller))):
            raise not_connected(
                f"your node {away[0].name[:80]!r} is offline. To use another account's node "
                "that answers to the same name, give its whole id"
            )
        if not found:
            raise not_connected(f"no node {name[:80]!r} is online; see `claw nodes list`")
        if len(ids := sorted({node.node_id for node in found})) > 1:
            choices = ", ".join(id[:12] for id in ids[:5])
            raise RpcError(f"{len(ids)} nodes answer to {name!r}; give an id: {choices}")
        return self._lines[ids[0]]

    async def online(self, caller: Caller, node_id: str, *, is_patient: bool) -> Line:
        """If patient, wait for the node to come online."""
        while (line := self.by_id(caller, node_id)) is None:
            if not is_patient:
                raise not_connected("that node is not online; see `claw nodes list`")
            self._awaited[arrival := asyncio.Event()] = node_id
            try:
                await arrival.wait()
            finally:
                del self._awaited[arrival]
        return line

    def _paired(self, caller: Caller) -> list[NodeInfo]:
        """Return the caller's own nodes, online or not."""
        account = rights.account_of(caller)
        nodes = (
            NodeInfo(node_id=id, display_name=name, user_id=account)
            for id, name in paired_nodes(self._host, account).items()
        )
        return [node for node in nodes if rights.is_own(caller, node)]

    def _changed(self, node: NodeInfo) -> None:
        # Other organisations' views stand, and with them the indexes that tiers have built.
        for account, org in list(self._candidates):
            if account == node.user_id or (org and org == node.org_id):
                del self._candidates[account, org]
        self._host.events.publish(NODE_CHANGED, NodeChanged(node=node))


def _answering(wanted: str, nodes: list[NodeInfo]) -> list[NodeInfo]:
    # Or a node could take the messages of one that is offline, by having its id for a name.
    is_id = re.fullmatch("[0-9a-f]{64}", wanted)
    found = [] if is_id else [node for node in nodes if node.display_name.casefold() == wanted]
    if len(wanted) >= SHORTEST_PREFIX:
        found += [node for node in nodes if node.node_id.startswith(wanted)]
    return found
