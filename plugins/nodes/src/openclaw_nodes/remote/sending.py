"""Deciding where a client's message runs, and accepting it for that place."""

from __future__ import annotations

import re

from openclaw import (
    TRACES,
    ClawError,
    Host,
    Inbound,
    Receipt,
    Routing,
    RpcError,
    SessionInfo,
    SessionOptions,
    Trace,
)
from openclaw_commons.text import check_message_size, one_line
from openclaw_nodes.attachments import enclosures
from openclaw_nodes.attachments.depot import Depot
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.directory import Directory
from openclaw_nodes.reach import UPLINK, Nodes
from openclaw_nodes.remote.placements import Placement, Placements
from openclaw_nodes.remote.runs import Runs
from openclaw_nodes.remote.tickets import Ticket, Tickets
from openclaw_nodes.routing import NodeChooser, no_node
from openclaw_nodes.settings import NodeSettings
from openclaw_nodes.spending import Spending
from openclaw_nodes.wire import MAX_RUN_ID, NodeInfo, RemoteMessage, not_connected
from openclaw_router.api import CHOSEN, GATEWAY, STICKY, ClientMessage, KeptHere

# What follows either is a new conversation, which the consent to the last one does not cover.
_RESET = re.compile(r"\s*/(new|reset)\s*", re.IGNORECASE)
_RESET_WITH_WORDS = re.compile(r"\s*/(new|reset)\b\s*\S", re.IGNORECASE)


class Sender:
    def __init__(
        self,
        host: Host,
        nodes: Nodes,
        directory: Directory,
        depot: Depot,
        placements: Placements,
        tickets: Tickets,
        runs: Runs,
        chooser: NodeChooser,
        spending: Spending,
    ) -> None:
        self._chooser, self._spending = chooser, spending
        self._host, self._nodes, self._directory, self._depot = host, nodes, directory, depot
        self._placements, self._tickets, self._runs = placements, tickets, runs

    async def send(self, incoming: ClientMessage) -> Receipt | KeptHere:
        """Nothing is awaited after acceptance, so that the receipt precedes the run's events."""
        message, key, caller = incoming.message, incoming.key, incoming.message.caller
        placement = await self._placements.get(caller, key)
        try:
            routing, node = await self._choose(incoming, placement)
            if node:
                placement = await self._place(message, key, placement, incoming.local_session, node)
                placement = placement.replace(agent_on_node=incoming.named_agent)
                return await self._send_away(message, placement, routing)
        except ClawError as error:
            self._trace(message, f"Not sent to any node: {error}", None)
            raise
        if placement and placement.node and not message.reply_to:
            await self._placements.save(placement.moved_to(None))
        if placement or message.target_node_id or self._directory.candidates(caller):
            self._trace(message, f"Kept on the gateway ({routing.tier}): {routing.reason}", routing)
        await self._depot.note_use(key, caller.account, (a.blob_id for a in message.attachments))
        return KeptHere(await enclosures.inlined(message, self._depot), routing)

    async def _choose(
        self, incoming: ClientMessage, placement: Placement | None
    ) -> tuple[Routing, NodeInfo | None]:
        message, has_agent = incoming.message, incoming.has_agent
        caller, target = message.caller, message.target_node_id
        if target == GATEWAY or message.reply_to:
            if target not in (None, GATEWAY):
                raise ClawError("only the gateway's own agent can deliver its reply to a channel")
            if not has_agent:
                raise no_node("the gateway has no agent of its own that you may use")
            return CHOSEN, None
        if target:
            node = await self._nodes.find(caller, target)
            return CHOSEN.replace(node_id=node.node_id), node
        if placement and (last := placement.node):
            try:
                node = await self._nodes.find(caller, last.node_id)
            except RpcError:
                raise not_connected(
                    f"this conversation is on {last.name}, which is offline. Wait for it, "
                    "choose another node, or begin a new conversation"
                ) from None
            routing = STICKY.replace(node_id=node.node_id)
            if node.user_id != placement.known_reader or _RESET_WITH_WORDS.match(message.text):
                query = self._chooser.query(caller, message.text, has_agent=has_agent)
                await self._chooser.confirm(query, routing)
            return routing, node
        if incoming.reason_to_stay:
            return incoming.reason_to_stay, None
        query = self._chooser.query(caller, message.text, has_agent=has_agent)
        routing = await self._chooser.route(query)
        if routing.node_id in (None, GATEWAY):
            return routing, None
        return routing, await self._nodes.find(caller, routing.node_id)

    async def _place(
        self,
        message: Inbound,
        key: str,
        placement: Placement | None,
        here: SessionInfo | None,
        node: NodeInfo,
    ) -> Placement:
        """The session's options go with it, but for its model, which is one machine's."""
        now = self._host.clock.now_ms()
        if placement is None:
            placement = await self._placements.begin(message.caller, key, now)
            if here:
                placement = placement.with_session(options=here.options.replace(model=None))
        elif placement.node and placement.node.node_id != node.node_id:
            options = placement.session.options
            placement = placement.with_session(options=options.replace(model=None))
        reader = None if _RESET.fullmatch(message.text) else node.user_id
        return (
            placement.replace(caller=message.caller, known_reader=reader)
            .moved_to(node)
            .with_session(
                is_claimed=True,
                title=placement.session.title or one_line(message.text, 80),
                updated_at=now,
            )
        )

    async def _send_away(self, message: Inbound, placement: Placement, routing: Routing) -> Receipt:
        caller, session = message.caller, placement.session
        node = placement.node
        assert node
        self._trace(message, f"Sent to {node.name} ({routing.tier}): {routing.reason}", routing)
        if self._host.services.get(UPLINK) is None:  # Otherwise the gateway judges.
            rights.check_agent(caller, node, self._host.config.get(NodeSettings).nodes.max_hops)
        if len(message.id) > MAX_RUN_ID:
            raise ClawError(f"an idempotency key for a node has {MAX_RUN_ID} characters at most")
        check_message_size(message.text, message.context)
        self._runs.check_room(caller)
        await self._spending.permit(caller, node, message.id)
        files = await enclosures.hoisted(message, self._depot, self._nodes)
        remote = RemoteMessage(**vars(message), files=files)
        options = SessionOptions(**session.options.model_dump(exclude_none=True))
        errand = placement.errand("run", run_id=message.id, message=remote, options=options)
        now = self._host.clock.now_ms()
        receipt = Receipt(
            run_id=message.id,
            agent_id=session.agent_id,
            session_key=session.key,
            accepted_at=now,
            id_family=message.id_family,
            routing=routing,
        )
        if await self._runs.accept(placement, Ticket.of(placement, errand, now), receipt):
            return receipt
        return await self._tickets.receipt(caller, message.id) or receipt

    def _trace(self, message: Inbound, text: str, routing: Routing | None) -> None:
        trace = Trace(
            message_id=message.id,
            stage="routing",
            text=text,
            account=message.caller.account,
            data=routing.to_json() if routing else {"refused": True},
        )
        self._host.events.publish(TRACES, trace)
