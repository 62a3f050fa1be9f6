"""`node.*`, as operators call it."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json

from openclaw import ClawError, MethodCall, NoParams, Routing, RoutingCandidate, RoutingQuery, Value
from openclaw_nodes.consents import Consent
from openclaw_nodes.invoking import invoke_asking
from openclaw_nodes.parts import PARTS
from openclaw_nodes.reach import NODES
from openclaw_nodes.routing import verdicts
from openclaw_nodes.wire import APPROVAL_SECONDS, SYSTEM_RUN, Name, NodeInfo
from openclaw_router.api import local_agent_for

USUAL_SECONDS = 30
_TWICE_UP_TO = 8 * 1024 * 1024


class NodeList(Value):
    ts: int
    nodes: tuple[NodeInfo, ...]


class NodePairings(Value):
    """A node is paired as a device, so nothing is ever pending here."""

    pending: tuple[NodeInfo, ...] = ()
    paired: tuple[NodeInfo, ...]


class NodeRef(Value):
    node_id: Name
    """An id, the start of one, or a name."""


class NodeDescribed(NodeInfo):
    ts: int


class NodeInvokeParams(NodeRef):
    command: Name
    idempotency_key: Name = ""
    params: Any = None
    timeout_ms: int | None = Field(default=None, ge=0, le=86_400_000)


class NodeInvoked(Value):
    ok: Literal[True] = True
    node_id: str
    command: str
    payload: Any = None
    payload_json: str | None = Field(default=None, alias="payloadJSON")
    """The same again, unless that would be too much for a frame."""


class NodeRouteParams(Value):
    message: str = Field(min_length=1)


class NodeRouted(Value):
    verdicts: tuple[Routing, ...]
    """Every tier's, also of those that would not have been asked."""
    routing: Routing | None
    needs_consent: bool = False
    """That is another account's node, so the message would fail with `NODE_NEEDS_CONSENT`."""


class ConsentList(Value):
    consents: tuple[Consent, ...]


class ConsentOverview(ConsentList):
    unasked: tuple[RoutingCandidate, ...]
    """For a caller with nothing of their own: where a new conversation goes without a question."""


async def list_(call: MethodCall, params: NoParams) -> NodeList:
    nodes = await call.host.services[NODES].visible(call.caller)
    return NodeList(ts=call.host.clock.now_ms(), nodes=tuple(nodes))


async def pairings(call: MethodCall, params: NoParams) -> NodePairings:
    return NodePairings(paired=(await list_(call, params)).nodes)


async def describe(call: MethodCall, params: NodeRef) -> NodeDescribed:
    node = await call.host.services[NODES].find(call.caller, params.node_id)
    return NodeDescribed(ts=call.host.clock.now_ms(), **vars(node))


async def invoke(call: MethodCall, params: NodeInvokeParams) -> NodeInvoked:
    caller, nodes, command = call.caller, call.host.services[NODES], params.command

    async def work() -> NodeInvoked:
        node = await nodes.find(caller, params.node_id)
        usual = USUAL_SECONDS + (APPROVAL_SECONDS if command == SYSTEM_RUN else 0)
        seconds = (params.timeout_ms or 0) / 1000 or usual
        payload = await invoke_asking(
            call.host, caller, node, command, params.params, seconds, params.idempotency_key
        )
        text = to_json(payload).decode()
        answer = NodeInvoked(node_id=node.node_id, command=command, payload=payload)
        return answer.replace(payload_json=text) if len(text) <= _TWICE_UP_TO else answer

    if command == SYSTEM_RUN and not caller.may_approve:
        raise ClawError("system.run takes the scope operator.approvals")
    if not params.idempotency_key:
        return await work()
    retries = call.host.services[PARTS].retries
    answer: NodeInvoked = await retries.once(caller.account, params.idempotency_key, work)
    return answer


async def route(call: MethodCall, params: NodeRouteParams) -> NodeRouted:
    chooser, query = call.host.services[PARTS].chooser, _query(call, params.message)
    found = tuple([each async for each in verdicts(call.host, query)])
    routing = next((each for each in found if each.node_id), None)
    needs_consent = bool(routing and await chooser.lacks_consent(query, routing))
    return NodeRouted(verdicts=found, routing=routing, needs_consent=needs_consent)


async def consent_list(call: MethodCall, params: NoParams) -> ConsentOverview:
    consents, query = await call.host.services[PARTS].consents.of(call.caller), _query(call, "")
    is_asked = query.may_use_gateway or query.has_own_node
    return ConsentOverview(consents=tuple(consents), unasked=() if is_asked else query.candidates)


async def consent_grant(call: MethodCall, params: NodeRef) -> Consent:
    parts = call.host.services[PARTS]
    node = await parts.nodes.find(call.caller, params.node_id)
    if parts.nodes.is_own(call.caller, node):
        raise ClawError(f"{node.name} is your own node, which needs no consent")
    if all(each.node_id != node.node_id for each in parts.directory.candidates(call.caller)):
        raise ClawError(f"conversations that begin here are never routed to {node.name}")
    return await parts.consents.grant(call.caller, node)


async def consent_revoke(call: MethodCall, params: NodeRef) -> ConsentList:
    """Answers with those that it ended."""
    ended = await call.host.services[PARTS].consents.revoke(call.caller, params.node_id)
    return ConsentList(consents=tuple(ended))


def _query(call: MethodCall, text: str) -> RoutingQuery:
    agent = local_agent_for(call.host, has_account=call.caller.has_account)
    return call.host.services[PARTS].chooser.query(call.caller, text, has_agent=agent is not None)
