"""Having a running gateway take up an edit of the config, and waiting until it has."""

from __future__ import annotations

import asyncio
from collections.abc import Collection

from openclaw import ClawError, Config, Host, RpcError, describe_error

GATEWAY_SECONDS = 30


def apply_in_gateway(host: Host, key: str, *, known: Collection[str]) -> list[str]:
    """Return what the user must still know. `known` are the file's faults that they were told of.

    A gateway reads the config anew before it lets a client in, so connecting is all it takes.
    """
    try:
        from openclaw_gateway.api import NoGateway, connect, find_gateway
    except ImportError:
        return []
    if not find_gateway(host.paths):
        return []

    async def ask() -> tuple[str | None, tuple[str, ...]]:
        async with asyncio.timeout(GATEWAY_SECONDS), connect(own=True) as client:
            state = (await client.status()).config
        return state.error, state.warnings

    saved = f"the change is saved in {host.paths.config}, but the running gateway"
    try:
        fault, warnings = asyncio.run(ask())
    except NoGateway:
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
