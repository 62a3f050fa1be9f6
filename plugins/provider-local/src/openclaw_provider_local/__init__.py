"""A built-in model for OpenClaw, which runs on this machine with no key."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import hookimpl

if TYPE_CHECKING:
    from openclaw import Check, Host, Provider, Settings


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_provider_local.settings import LocalSettings

    return LocalSettings


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    from openclaw_provider_local.provider import LocalProvider

    return [LocalProvider(host)]


@hookimpl
async def register_checks() -> list[Check]:
    from openclaw import Check
    from openclaw_commons.deferred import deferred

    return [Check("built-in model", deferred(f"{__name__}.checks:check"))]


@hookimpl
async def gateway_start(host: Host) -> None:
    """Begin the download now, so that the first message waits less."""
    from openclaw import CONVERSATIONS
    from openclaw_provider_local.provider import API, LocalProvider

    conversations, provider = host.services.get(CONVERSATIONS), host.registry.providers[API]

    def is_anyones() -> bool:
        agents = conversations.agents() if conversations else ()
        return any((agent.model or "").startswith(f"{API}/") for agent in agents)

    if isinstance(provider, LocalProvider) and is_anyones():
        host.tasks.spawn("built-in model's download", provider.installer.fetch_ahead(is_anyones))
