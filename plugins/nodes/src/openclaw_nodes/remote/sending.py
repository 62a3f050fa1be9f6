"""Deciding where a client's message runs, and accepting it for that place."""

import re

from openclaw import (
    TRACES,
    Caller,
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
from openclaw_nodes.attachments.stored import (
    STORED_FILES,
    attachments_for_node,
    with_uploads_inlined,
)
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.interface import NODES, UPLINK
from openclaw_nodes.records import Placement, RemoteRun
from openclaw_nodes.remote.runs import RUNS
from openclaw_nodes.routing import CHOOSER, no_node
from openclaw_nodes.settings import NodeSettings
from openclaw_nodes.spending import SPENDING
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import MAX_RUN_ID, NodeInfo, not_connected, to_remote_message
from openclaw_router.api import CHOSEN, GATEWAY, STICKY, ClientMessage, LocalMessage

MAX_PER_ACCOUNT = 10_000

# What follows either is a new conversation, which the consent to the last one does not cover.
_RESET = re.compile(r"\s*/(new|reset)\s*", re.IGNORECASE)
_RESET_WITH_WORDS = re.compile(r"\s*/(new|reset)\b\s*\S", re.IGNORECASE)


class RemoteSender:
    """Sends a client's message to a node, or hands it back for this host's agent."""

    def __init__(self, host: Host) -> None:
        services = host.services
        self._host, self._nodes, self._store = host, services[NODES], services[STORE]
        self._runs, self._files = services[RUNS], services[STORED_FILES]
        self._chooser, self._directory = services[CHOOSER], services[DIRECTORY]

    async def new_placement(self, caller: Caller, key: str) -> Placement:
        """Return the record of a new conversation, which is not stored yet."""
        if (
            caller.has_account
            and await self._store.count_placements(caller.account) >= MAX_PER_ACCOUNT
        ):
            raise ClawError(f"an account keeps {MAX_PER_ACCOUNT:,} conversations; delete some")
        if caller.account == rights.OWNER:
            self._directory.index.session_keys.add(key)
        return Placement.new(caller, key, self._host.clock.now_ms())

    async def send(self, incoming: ClientMessage) -> Receipt | LocalMessage:
        """Nothing is awaited after acceptance, so that the receipt precedes the run's events."""
        message, key, caller = incoming.message, incoming.key, incoming.message.caller
        placement = await self._store.placement(caller.account, key)
        try:
            routing, node = await self._choose(incoming, placement)
            if node:
                placement = await self._place(message, key, placement, incoming.local_session, node)
                placement = placement.replace(agent_on_node=incoming.named_agent)
                return await self._send_to_node(message, placement, routing)
        except ClawError as error:
            self._trace(message, f"Not sent to any node: {error}", None)
            raise
        if placement and placement.node and not message.reply_to:
            await self._store.save_placement(placement.moved_to(None))
        if placement or message.target_node_id or self._directory.candidates(caller):
            self._trace(message, f"Kept on the gateway ({routing.tier}): {routing.reason}", routing)
        uploads = (each.blob_id for each in message.attachments if each.blob_id)
        await self._store.add_blob_uses(key, caller.account, uploads)
        return LocalMessage(await with_uploads_inlined(message, self._files), routing)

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
        """Move the conversation to `node` with its options, except the model: that is per host."""
        now = self._host.clock.now_ms()
        if placement is None:
            placement = await self.new_placement(message.caller, key)
            if here:
                placement = placement.with_session(options=here.options.replace(model=None))
        elif placement.node and placement.node.node_id != node.node_id:
            options = placement.session.options
            placement = placement.with_session(options=options.replace(model=None))
        reader = None if _RESET.fullmatch(message.text) else node.user_id
        title = placement.session.title or one_line(message.text, 80)
        moved = placement.replace(caller=message.caller, known_reader=reader).moved_to(node)
        return moved.with_session(is_claimed=True, title=title, updated_at=now)

    async def _send_to_node(
        self, message: Inbound, placement: Placement, routing: Routing
    ) -> Receipt:
        caller, session = message.caller, placement.session
        node = placement.node
        assert node
        self._trace(message, f"Sent to {node.name} ({routing.tier}): {routing.reason}", routing)
        if self._host.services.get(UPLINK) is None:  # Otherwise the gateway judges.
            rights.check_agent(caller, node, self._host.config.get(NodeSettings).nodes.max_hops)
        if len(message.id) > MAX_RUN_ID:
            raise ClawError(f"an idempotency key for a node has {MAX_RUN_ID} characters at most")
        check_message_size(message.text, message.context)
        self._runs.check_capacity(caller)
        await self._host.services[SPENDING].permit(caller, node, message.id)
        files = await attachments_for_node(message, self._files, self._nodes)
        remote = to_remote_message(message, files)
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
        if await self._runs.accept(placement, RemoteRun.new(placement, errand, now), receipt):
            return receipt
        return await self._store.receipt(caller.account, message.id) or receipt

    def _trace(self, message: Inbound, text: str, routing: Routing | None) -> None:
        trace = Trace(
            message_id=message.id,
            stage="routing",
            text=text,
            account=message.caller.account,
            data=routing.to_json() if routing else {"refused": True},
        )
        self._host.events.publish(TRACES, trace)
