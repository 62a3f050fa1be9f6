"""Which nodes are online."""

import asyncio
import re

from openclaw import Caller, Host, RoutingCandidate, RpcError, ServiceKey, Topic, Value
from openclaw_gateway.api import NodeConnection, paired_nodes
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.connected import ConnectedNode
from openclaw_nodes.wire import AGENT, REPLACED, NodeInfo, not_connected
from openclaw_router.api import NodeIndex

MAX_CACHED_VIEWS = 256
SHORTEST_PREFIX = 4


class NodeChanged(Value):
    """A node has come online, or gone offline."""

    node: NodeInfo


NODE_CHANGED = Topic(
    "node.changed",
    NodeChanged,
    "operator.read",
    lambda caller, change: rights.may_see(caller, change.node),
)


class NodeDirectory:
    """Finds the nodes on this gateway's port, as each caller may see them."""

    def __init__(self, host: Host, index: NodeIndex) -> None:
        self._host, self.index = host, index
        self._by_id: dict[str, ConnectedNode] = {}
        self._by_connection: dict[str, ConnectedNode] = {}
        self._candidates: dict[tuple[str, str | None], tuple[RoutingCandidate, ...]] = {}
        self._waiters: dict[asyncio.Event, str] = {}

    def join(self, connection: NodeConnection) -> None:
        entry = ConnectedNode(connection)
        # The old connection may have died unnoticed.
        if stale := self._by_id.get(entry.node.node_id):
            self.leave(stale.connection)
            stale.connection.dismiss(REPLACED)
        self._by_id[entry.node.node_id] = self._by_connection[connection.id] = entry
        if AGENT in entry.node.caps:
            self.index.agent_nodes.add(entry.node.node_id)
        self._changed(entry.node)
        for arrival, node_id in self._waiters.items():
            if node_id == entry.node.node_id:
                arrival.set()

    def leave(self, connection: NodeConnection) -> None:
        if entry := self._by_connection.pop(connection.id, None):
            del self._by_id[entry.node.node_id]
            self.index.agent_nodes.discard(entry.node.node_id)
            entry.close()
            self._changed(entry.node.replace(connected=False))

    def by_connection(self, connection_id: str) -> ConnectedNode:
        if entry := self._by_connection.get(connection_id):
            return entry
        raise not_connected(f"{REPLACED}, and this link is closing")

    def visible(self, caller: Caller) -> list[NodeInfo]:
        return [entry.node for entry in self._by_id.values() if rights.may_see(caller, entry.node)]

    def candidates(self, caller: Caller) -> tuple[RoutingCandidate, ...]:
        view = (rights.account_of(caller), caller.org_id)
        if (found := self._candidates.get(view)) is None:
            if len(self._candidates) >= MAX_CACHED_VIEWS:
                del self._candidates[next(iter(self._candidates))]
            found = self._candidates[view] = tuple(
                entry.candidate
                for entry in self._by_id.values()
                if AGENT in entry.node.caps and rights.is_offered(caller, entry.node)
            )
        return found

    def has_own(self, caller: Caller) -> bool:
        """Whether the caller has a node, online or not."""
        account = rights.account_of(caller)
        is_online = any(each.user_id == account for each in self.candidates(caller))
        return is_online or bool(self._paired(caller))

    def by_id(self, caller: Caller, node_id: str) -> ConnectedNode | None:
        entry = self._by_id.get(node_id)
        return entry if entry and rights.may_see(caller, entry.node) else None

    def find(self, caller: Caller, name: str) -> ConnectedNode:
        """A node that the caller may not see gets the same answer as one that is not there."""
        if entry := self.by_id(caller, name):
            return entry
        wanted = name.strip().casefold()
        found = _matching(wanted, self.visible(caller))
        # A colleague cannot catch a task by naming their node after one of the caller's.
        if own := [node for node in found if rights.is_own(caller, node)]:
            found = own
        elif found and (away := _matching(wanted, self._paired(caller))):
            raise not_connected(
                f"your node {away[0].name[:80]!r} is offline. To use another account's node "
                "that answers to the same name, give its whole id"
            )
        if not found:
            raise not_connected(f"no node {name[:80]!r} is online; see `claw nodes list`")
        if len(ids := sorted({node.node_id for node in found})) > 1:
            choices = ", ".join(id[:12] for id in ids[:5])
            raise RpcError(f"{len(ids)} nodes answer to {name!r}; give an id: {choices}")
        return self._by_id[ids[0]]

    async def require(self, caller: Caller, node_id: str, *, is_patient: bool) -> ConnectedNode:
        """Return an online node. With `is_patient`, wait for it instead of raising."""
        while (entry := self.by_id(caller, node_id)) is None:
            if not is_patient:
                raise not_connected("that node is not online; see `claw nodes list`")
            self._waiters[arrival := asyncio.Event()] = node_id
            try:
                await arrival.wait()
            finally:
                del self._waiters[arrival]
        return entry

    def _paired(self, caller: Caller) -> list[NodeInfo]:
        """Return the caller's own nodes, online or not."""
        account = rights.account_of(caller)
        nodes = (
            NodeInfo(node_id=id, display_name=name, user_id=account)
            for id, name in paired_nodes(self._host, account).items()
        )
        return [node for node in nodes if rights.is_own(caller, node)]

    def _changed(self, node: NodeInfo) -> None:
        # Other organisations' views stay cached, and with them the indexes that tiers have built.
        for account, org in list(self._candidates):
            if account == node.user_id or (org and org == node.org_id):
                del self._candidates[account, org]
        self._host.events.publish(NODE_CHANGED, NodeChanged(node=node))


DIRECTORY = ServiceKey[NodeDirectory]("node-directory")


def _matching(wanted: str, nodes: list[NodeInfo]) -> list[NodeInfo]:
    # Or a node could take the messages of one that is offline, by having its id for a name.
    is_id = re.fullmatch("[0-9a-f]{64}", wanted)
    found = [] if is_id else [node for node in nodes if node.display_name.casefold() == wanted]
    if len(wanted) >= SHORTEST_PREFIX:
        found += [node for node in nodes if node.node_id.startswith(wanted)]
    return found
