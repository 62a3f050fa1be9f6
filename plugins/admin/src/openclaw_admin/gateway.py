"""Talk to the running gateway. Where its client is not installed, none is running."""

import asyncio
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

import click

from openclaw import (
    ClawError,
    Config,
    ConfigError,
    Host,
    Paths,
    PluginInfo,
    RpcError,
    describe_error,
    lazy_imports,
)
from openclaw_admin.hosts import warn

with lazy_imports():
    from openclaw_client import api

APPLY_SECONDS = 30
LIST_SECONDS = 5


def apply_config(host: Host, key: str, *, known: Collection[str]) -> list[str]:
    """Have the gateway reload the config, and return any warnings beyond those `known` already.

    A gateway reads the config anew before it lets a client in, so connecting is all it takes.
    """
    if not _is_installed() or not api.find_gateway(host.paths):
        return []

    async def ask() -> tuple[str | None, tuple[str, ...]]:
        async with asyncio.timeout(APPLY_SECONDS), api.connect(own=True) as client:
            state = (await client.status()).config
        return state.error, state.warnings

    saved = f"the change is saved in {host.paths.config}, but the running gateway"
    try:
        fault, warnings = asyncio.run(ask())
    except api.NoGateway:
        return []
    except RpcError as error:  # It reads the config before it judges a client.
        return [f"{saved}, which has read it, does not let this command in: {error}"]
    except (ClawError, TimeoutError) as error:
        cause = host.secrets.redact(describe_error(error))
        raise ClawError(f"{saved} has not confirmed it: {cause}") from None
    if fault and not set(fault.splitlines()) <= set(known):
        raise ClawError(f"{saved} refuses the file, and keeps its last good config:\n{fault}")
    if fault:
        return [f"{saved} keeps its last good config until the file is valid"]
    parts = Config.parse_key(key)
    if parts[0] == "plugins" and parts[1:2] != ("slots",) and parts[3:4] != ("config",):
        return ["a change to which plugins run, and how, applies when the gateway is restarted"]
    return [each for each in warnings if parts[0] == "gateway" and each.startswith("gateway.")]


def live_plugins() -> list[PluginInfo] | None:
    """Return the running gateway's plugins, or None if none answers."""
    if not _is_installed():
        return None

    async def ask() -> list[PluginInfo]:
        async with asyncio.timeout(LIST_SECONDS), api.connect() as client:
            rows = (await client.plugins()).plugins
        return [PluginInfo(row.id, row.state, row.reason, row.source, row.hooks) for row in rows]

    try:
        return asyncio.run(ask())
    except (api.NoGateway, ConfigError):  # Loading the plugins here reports the config's fault.
        return None
    except (ClawError, TimeoutError) as error:
        warn(f"the gateway did not answer: {describe_error(error)}")
        return None


def runs_in(live: list[PluginInfo], plugin: str) -> bool:
    return any(info.id == plugin and info.state == "enabled" for info in live)


def ask_for_restart() -> None:
    click.secho("The running gateway needs a restart before this takes effect.", bold=True)


def while_stopped(paths: Paths) -> AbstractContextManager[None]:
    """Keep a gateway from starting, or raise if one is running."""
    return api.while_stopped(paths) if _is_installed() else nullcontext()


def _is_installed() -> bool:
    return find_spec("openclaw_client") is not None
