"""Choose a node by asking a model."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import RoutingTier, Settings
    from openclaw_routing_llm import settings
    from openclaw_routing_llm.tier import choose


@hookimpl
def register_config() -> type[Settings]:
    return settings.ModelRoutingSettings


@hookimpl
async def register_routing_tiers() -> list[RoutingTier]:
    return [RoutingTier("llm", choose, order=20, timeout=None)]
