"""Choose a node by the words in its name and description."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import RoutingTier
    from openclaw_routing_bm25.tier import KeywordTier


@hookimpl
async def register_routing_tiers() -> list[RoutingTier]:
    return [RoutingTier("bm25", KeywordTier().choose, order=40)]
