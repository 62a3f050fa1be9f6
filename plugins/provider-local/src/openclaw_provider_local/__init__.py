"""A built-in model for OpenClaw, which runs on this machine with no key."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Provider, Settings
    from openclaw_provider_local import provider, settings
    from openclaw_provider_local.checks import check_builtin_model


@hookimpl
def register_config() -> type[Settings]:
    return settings.LocalSettings


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    return [provider.LocalProvider(host)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("built-in model", check_builtin_model)]


@hookimpl
async def gateway_start(host: Host) -> None:
    if isinstance(local := host.registry.providers[provider.API], provider.LocalProvider):
        local.prefetch()
