"""`node.*`, as operators call it."""

from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json

from openclaw import ClawError, MethodCall, NoParams, Routing, RoutingCandidate, RoutingQuery, Value
from openclaw_nodes.approvals import invoke_with_approval
from openclaw_nodes.hub.directory import DIRECTORY, SHORTEST_PREFIX
from openclaw_nodes.hub.invoke_cache import INVOKE_CACHE
from openclaw_nodes.interface import NODES
from openclaw_nodes.records import Consent
from openclaw_nodes.routing import CHOOSER, verdicts
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import APPROVAL_SECONDS, SYSTEM_RUN, Name, NodeInfo
from openclaw_router.api import local_agent_for

DEFAULT_SECONDS = 30
MAX_PAYLOAD_JSON_CHARS = 8 * 1024 * 1024


class NodeList(Value):
    """The online nodes that the caller may see."""

    ts: int
    nodes: tuple[NodeInfo, ...]


class NodePairings(Value):
    """The paired nodes. A node is paired as a device, so nothing is ever pending here."""

    pending: tuple[NodeInfo, ...] = ()
    paired: tuple[NodeInfo, ...]


class NodeRef(Value):
    """Names a node."""

    node_id: Name
    """An id, the start of one, or a name."""


class NodeDescribed(NodeInfo):
    """A node, and when it was described."""

    ts: int


class NodeInvokeParams(NodeRef):
    """A device command for a node."""

    command: Name
    idempotency_key: Name = ""
    params: Any = None
    timeout_ms: int | None = Field(default=None, ge=0, le=86_400_000)


class NodeInvoked(Value):
    """A device command's result."""

    ok: Literal[True] = True
    node_id: str
    command: str
    payload: Any = None
    payload_json: str | None = Field(default=None, alias="payloadJSON")
    """The same again, unless that would be too much for a frame."""


class NodeRouteParams(Value):
    """A first message to route, without running it."""

    message: str = Field(min_length=1)


class NodeRouted(Value):
    """Where a new conversation would go."""

    verdicts: tuple[Routing, ...]
    """Every tier's, also of those that would not have been asked."""
    routing: Routing | None
    needs_consent: bool = False
    """That is another account's node, so the message would fail with `NODE_NEEDS_CONSENT`."""


class ConsentList(Value):
    """Consents of the caller's."""

    consents: tuple[Consent, ...]


class ConsentOverview(ConsentList):
    """The other accounts' nodes that the caller is not asked about."""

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
        usual = DEFAULT_SECONDS + (APPROVAL_SECONDS if command == SYSTEM_RUN else 0)
        seconds = (params.timeout_ms or 0) / 1000 or usual
        payload = await invoke_with_approval(
            call.host, caller, node, command, params.params, seconds, params.idempotency_key
        )
        text = to_json(payload).decode()
        answer = NodeInvoked(node_id=node.node_id, command=command, payload=payload)
        return answer.replace(payload_json=text) if len(text) <= MAX_PAYLOAD_JSON_CHARS else answer

    if command == SYSTEM_RUN and not caller.may_approve:
        raise ClawError("system.run takes the scope operator.approvals")
    if not params.idempotency_key:
        return await work()
    cache = call.host.services[INVOKE_CACHE]
    answer: NodeInvoked = await cache.once(caller.account, params.idempotency_key, work)
    return answer


async def route(call: MethodCall, params: NodeRouteParams) -> NodeRouted:
    chooser, query = call.host.services[CHOOSER], _query(call, params.message)
    found = tuple([each async for each in verdicts(call.host, query)])
    routing = next((each for each in found if each.node_id), None)
    needs_consent = bool(routing and await chooser.lacks_consent(query, routing))
    return NodeRouted(verdicts=found, routing=routing, needs_consent=needs_consent)


async def consent_list(call: MethodCall, params: NoParams) -> ConsentOverview:
    consents = await call.host.services[STORE].consents(call.caller.account)
    query = _query(call, "")
    is_asked = query.may_use_gateway or query.has_own_node
    return ConsentOverview(consents=tuple(consents), unasked=() if is_asked else query.candidates)


async def consent_grant(call: MethodCall, params: NodeRef) -> Consent:
    services = call.host.services
    node = await services[NODES].find(call.caller, params.node_id)
    if services[NODES].is_own(call.caller, node):
        raise ClawError(f"{node.name} is your own node, which needs no consent")
    if all(each.node_id != node.node_id for each in services[DIRECTORY].candidates(call.caller)):
        raise ClawError(f"conversations that begin here are never routed to {node.name}")
    consent = Consent(**vars(node), granted_at_ms=call.host.clock.now_ms())
    await services[STORE].save_consent(call.caller.account, consent)
    return consent


async def consent_revoke(call: MethodCall, params: NodeRef) -> ConsentList:
    """End and return the consents to every node with this name or id prefix, online or not."""
    store, wanted = call.host.services[STORE], params.node_id.strip().casefold()
    ended = tuple(
        each
        for each in await store.consents(call.caller.account)
        if each.display_name.casefold() == wanted
        or (len(wanted) >= SHORTEST_PREFIX and each.node_id.startswith(wanted))
    )
    if not ended:
        raise ClawError("you have not allowed that node; see `claw nodes allowed`")
    for each in ended:
        await store.delete_consent(call.caller.account, each.node_id)
    return ConsentList(consents=ended)


def _query(call: MethodCall, text: str) -> RoutingQuery:
    agent = local_agent_for(call.host, has_account=call.caller.has_account)
    return call.host.services[CHOOSER].query(call.caller, text, has_agent=agent is not None)
