"""Chooses a new conversation's node by the tiers, with consent if it is another account's."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, nullcontext

from openclaw import (
    Caller,
    ClawError,
    Host,
    Routing,
    RoutingCandidate,
    RoutingChoice,
    RoutingQuery,
    RoutingTier,
    RpcError,
    ServiceKey,
)
from openclaw_commons.text import one_line
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.hub.rights import account_of
from openclaw_nodes.interface import UPLINK
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import NodeInfo
from openclaw_router.api import GATEWAY

log = logging.getLogger(__name__)


async def verdicts(host: Host, query: RoutingQuery) -> AsyncGenerator[Routing]:
    """Yield each tier's verdict in turn, and last the gateway's own."""
    tiers = host.registry.routing_tiers.values() if query.candidates else ()
    for tier in sorted(tiers, key=lambda tier: (tier.order, tier.name)):
        choice = await _ask(host, tier, query)
        reason = one_line(choice.reason, 300)
        yield Routing(**{**vars(choice), "reason": reason, "tier": tier.name})
    if query.may_use_gateway:
        yield fallback(host, has_candidates=bool(query.candidates))


def fallback(host: Host, *, has_candidates: bool) -> Routing:
    """Return the verdict that keeps a new conversation on this host."""
    reason = "no tier chose a node" if has_candidates else "no agent node is online"
    if host.services.get(UPLINK):
        reason = "on a node, a conversation stays there unless it names another"
    return Routing(node_id=GATEWAY, tier=GATEWAY, confidence=1, reason=reason)


class NodeChooser:
    """Chooses a new conversation's node, and refuses one that needs the caller's consent."""

    def __init__(self, host: Host) -> None:
        self.reviewed: dict[str, NodeInfo] = {}
        """By run: the node that its dispatch was reviewed for, whatever the name means by then."""
        self._host, self._directory = host, host.services[DIRECTORY]
        self._store = host.services[STORE]

    def query(self, caller: Caller, text: str, *, has_agent: bool) -> RoutingQuery:
        candidates = self._directory.candidates(caller)
        has_own_node = bool(candidates) and self._directory.has_own(caller)
        return RoutingQuery(text, caller, candidates, has_agent, has_own_node)

    async def route(self, query: RoutingQuery) -> Routing:
        async with aclosing(verdicts(self._host, query)) as answers:
            async for verdict in answers:
                if node := await self.lacks_consent(query, verdict):
                    raise _needs_consent(node, verdict, await _own_choice(query, answers))
                if verdict.node_id:
                    return verdict
        if query.has_own_node and not _own_candidates(query):
            raise no_node(
                "none of your own nodes is online to run this. Start one, or choose another "
                "account's by name: its owner can read what you send there",
                hasOwnNode=True,
            )
        raise no_node(
            "no routing tier chose a node; name one with targetNodeId"
            if query.candidates
            else "no node is online to run this; start one with `claw node`"
        )

    async def confirm(self, query: RoutingQuery, verdict: Routing) -> None:
        """Raise if the caller must be asked about a node that no tier chose just now."""
        if node := await self.lacks_consent(query, verdict):
            async with aclosing(verdicts(self._host, query)) as answers:
                raise _needs_consent(node, verdict, await _own_choice(query, answers))

    async def lacks_consent(self, query: RoutingQuery, verdict: Routing) -> RoutingCandidate | None:
        """Return the chosen node if it is another account's, and the caller must be asked."""
        if not (verdict.node_id and (query.may_use_gateway or query.has_own_node)):
            return None
        node = next((each for each in query.candidates if each.node_id == verdict.node_id), None)
        if node is None or node.user_id == account_of(query.caller):
            return None
        for consent in await self._store.consents(query.caller.account):
            if consent.node_id == node.node_id:
                if consent.covers(node):
                    return None
                await self._store.delete_consent(query.caller.account, node.node_id)
        return node


CHOOSER = ServiceKey[NodeChooser]("node-chooser")


def no_node(message: str, **details: object) -> RpcError:
    return RpcError(message, code="UNAVAILABLE", details={"code": "NO_NODE_AVAILABLE", **details})


def _own_candidates(query: RoutingQuery) -> dict[str | None, RoutingCandidate]:
    account = account_of(query.caller)
    return {each.node_id: each for each in query.candidates if each.user_id == account}


async def _own_choice(
    query: RoutingQuery, later: AsyncIterator[Routing]
) -> RoutingCandidate | None:
    """Return where "use mine" leads: the first place of the caller's that a later tier chooses."""
    own = _own_candidates(query)
    if query.may_use_gateway:
        own[GATEWAY] = RoutingCandidate(node_id=GATEWAY)
    async for verdict in later:
        if verdict.node_id in own:
            return own[verdict.node_id]
    return next(iter(own.values()), None)


def _needs_consent(
    node: RoutingCandidate, verdict: Routing, mine: RoutingCandidate | None
) -> RpcError:
    details = {
        "code": "NODE_NEEDS_CONSENT",
        **verdict.to_json(),
        "displayName": node.display_name,
        "userId": node.user_id,
    }
    if mine:
        details["mine"] = {"nodeId": mine.node_id, "displayName": mine.display_name}
    name = one_line(node.display_name, 80) or node.node_id[:12]
    return RpcError(
        f"not sent: this matches the node {name}, whose owner, {node.user_id}, could read it. "
        "Choose that node, or one of your own",
        details=details,
    )


async def _ask(host: Host, tier: RoutingTier, query: RoutingQuery) -> RoutingChoice:
    try:
        async with host.clock.timeout(tier.timeout) if tier.timeout else nullcontext():
            choice = RoutingChoice.model_validate(await tier.choose(host, query))
    except TimeoutError:
        return RoutingChoice(reason="it took too long")
    except Exception as error:  # It may name the owner's servers, so it goes only to the log.
        trace = None if isinstance(error, ClawError) else error
        log.warning("the routing tier %s failed: %s", tier.name, error, exc_info=trace)
        return RoutingChoice(reason="it failed; the gateway's log says why")
    if choice.node_id and not any(each.node_id == choice.node_id for each in query.candidates):
        return RoutingChoice(reason="it named a node that is not among the candidates")
    return choice
