"""Choose the node that connected last."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Host, RoutingChoice, RoutingQuery, RoutingTier


async def _choose(host: Host, query: RoutingQuery) -> RoutingChoice:
    if query.may_use_gateway:
        return RoutingChoice(reason="the gateway's own agent is preferred to a guess")
    account = query.caller.account
    own = [node for node in query.candidates if node.user_id == account]
    if query.has_own_node and not own:
        return RoutingChoice(reason="a guess never goes to another account's node")
    latest = max(own or query.candidates, key=lambda node: node.connected_at_ms)
    among = "your own nodes" if own else "the shared nodes"
    return RoutingChoice(node_id=latest.node_id, reason=f"it connected last of {among}")


@hookimpl
async def register_routing_tiers() -> list[RoutingTier]:
    return [RoutingTier("recent", _choose, order=90)]
