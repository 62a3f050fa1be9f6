"""What the plugin's methods share, and the services that are made of it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from openclaw import CONVERSATIONS, Caller, Conversations, Host, Service, ServiceKey
from openclaw_approvals.api import APPROVALS
from openclaw_gateway.api import NODE_JOINED, NODE_LEFT
from openclaw_nodes.attachments.depot import Depot
from openclaw_nodes.attachments.links import Links
from openclaw_nodes.consents import Consents
from openclaw_nodes.hub.directory import Directory
from openclaw_nodes.hub.exchange import Exchange
from openclaw_nodes.hub.retries import Retries
from openclaw_nodes.reach import NODES, UPLINK, Nodes
from openclaw_nodes.records import Records
from openclaw_nodes.remote.conversations import RemoteConversations
from openclaw_nodes.remote.guarding import ReplyGuard
from openclaw_nodes.remote.placements import Placements
from openclaw_nodes.remote.runs import Runs
from openclaw_nodes.remote.sending import Sender
from openclaw_nodes.remote.tickets import Tickets
from openclaw_nodes.routing import NodeChooser, fallback
from openclaw_nodes.spending import Spending
from openclaw_nodes.wire import NodeInfo
from openclaw_router.api import SWITCHBOARD, NodeIndex, routers_by_caller


class Parts:
    def __init__(self, host: Host) -> None:
        self.records = records = Records(host)
        self.links = Links(records, host.clock)
        self.depot = Depot(host, records)
        index = NodeIndex(fallback(host, has_candidates=False))
        self.directory = Directory(host, index.agent_nodes)
        self.exchange = Exchange(host, self.directory, self.depot)
        self.retries = Retries(host)
        self.nodes: Nodes = host.services.optional(UPLINK) or self.exchange
        self.placements = placements = Placements(records, index.session_keys)
        self.tickets = tickets = Tickets(records, host.clock, index.run_ids)
        self.consents = Consents(records, host.clock)
        self.chooser = chooser = NodeChooser(host, self.directory, self.consents)
        self.guard = guard = ReplyGuard(host, records)
        self.spending = spending = Spending(host, self.nodes)
        self.reviewed_nodes: dict[str, NodeInfo] = {}
        """By run: the node that its dispatch was reviewed for, whatever the name means by then."""
        self.runs = runs = Runs(host, self.nodes, tickets, guard, spending)
        sender = Sender(
            host,
            self.nodes,
            self.directory,
            self.depot,
            placements,
            tickets,
            runs,
            chooser,
            spending,
        )
        self.conversations = RemoteConversations(
            host, index, self.nodes, placements, tickets, runs, sender, guard
        )


PARTS = ServiceKey[Parts]("node-parts")


@asynccontextmanager
async def _parts(host: Host) -> AsyncIterator[Parts]:
    parts = Parts(host)
    async with AsyncExitStack() as undo:
        undo.push_async_callback(parts.records.aclose)
        undo.push_async_callback(parts.runs.suspend)
        undo.callback(host.events.subscribe(NODE_JOINED, parts.directory.join))
        undo.callback(host.events.subscribe(NODE_LEFT, parts.directory.leave))
        await parts.records.open_if_there()
        await parts.placements.load_index()
        await parts.tickets.load_index()
        await parts.runs.recover()
        yield parts


@asynccontextmanager
async def _nodes(host: Host) -> AsyncIterator[Nodes]:
    yield host.services[PARTS].nodes


@asynccontextmanager
async def _switchboard(host: Host) -> AsyncIterator[Callable[[Caller], Conversations]]:
    yield routers_by_caller(host, host.services[PARTS].conversations)


SERVICES: tuple[Service[Any], ...] = (
    Service(PARTS, _parts, after=(CONVERSATIONS, APPROVALS, UPLINK)),
    Service(NODES, _nodes, after=(PARTS,)),
    Service(SWITCHBOARD, _switchboard, after=(PARTS,)),
)
