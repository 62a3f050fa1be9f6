"""Which addresses the gateway listens on, and who has the port if it cannot."""

from __future__ import annotations

import asyncio
import errno
import socket
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from urllib.parse import unquote

import aiohttp

from openclaw import ClawError, ConfigError, Host
from openclaw_gateway.record import ANOTHER_GATEWAY
from openclaw_gateway.server.peer import parse_address
from openclaw_gateway.server.programs import output_of
from openclaw_gateway.settings import NONE_REFUSED, GatewaySettings

LOOPBACK = "127.0.0.1"
LOOPBACK_V6 = "::1"
EVERYWHERE = "0.0.0.0"
PID_HEADER = "X-Claw-Pid"
STATE_HEADER = "X-Claw-State"


async def bind(host: Host) -> list[socket.socket]:
    """Return the TCP listeners. Loopback is among them, for the owner's own commands.

    With `bind: socket` there are none.
    """
    settings = host.config.get(GatewaySettings)
    if settings.bind_in(host.env) == "socket":
        return []
    address = await _address(host, settings)
    auth = settings.auth
    if auth.mode == "none" and is_exposed(address) and not auth.allow_none_beyond_loopback:
        raise ConfigError(NONE_REFUSED)
    port = settings.port_in(host.env)
    sockets: list[socket.socket] = []
    with ExitStack() as opened:
        for each in [address] if address in (LOOPBACK, EVERYWHERE) else [address, LOOPBACK]:
            family = socket.AF_INET6 if ":" in each else socket.AF_INET
            try:
                listener = opened.enter_context(socket.create_server((each, port), family=family))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise ClawError(await _name_the_holder(port)) from None
                raise ClawError(f"cannot listen on {each} port {port}: {error.strerror}") from None
            sockets.append(listener)
            port = listener.getsockname()[1]
        if address != LOOPBACK_V6:
            # `localhost` often means this one first. Not every machine has it.
            with suppress(OSError):
                sockets.append(socket.create_server((LOOPBACK_V6, port), family=socket.AF_INET6))
        opened.pop_all()
    return sockets


def is_exposed(address: str) -> bool:
    parsed = parse_address(address)
    return not (parsed and parsed.is_loopback)


async def addresses_behind(address: str) -> list[str]:
    """Return the addresses at which clients reach a listener, loopback first."""
    if address != EVERYWHERE:
        return [address]
    import ifaddr

    adapters = await asyncio.to_thread(ifaddr.get_adapters)
    found = (each.ip for adapter in adapters for each in adapter.ips)
    ipv4 = (ip_address(each) for each in found if isinstance(each, str))
    return [LOOPBACK, *(str(ip) for ip in ipv4 if not (ip.is_loopback or ip.is_link_local))]


async def _address(host: Host, settings: GatewaySettings) -> str:
    match settings.bind_in(host.env):
        case "lan":
            return EVERYWHERE
        case "tailnet":
            try:
                text = await output_of(host, "tailscale", "ip", "-4")
            except ClawError as error:
                raise ClawError(f"gateway.bind is tailnet, but {error}") from None
        case "custom":
            text = settings.custom_bind_host or ""
        case _:
            return LOOPBACK
    if (address := parse_address(text)) is None:
        raise ConfigError(f"cannot listen on {text!r}: gateway.customBindHost takes an IP address")
    return str(address)


async def _name_the_holder(port: int) -> str:
    async with aiohttp.ClientSession() as http:
        for scheme in ("http", "https"):
            url = f"{scheme}://{LOOPBACK}:{port}/healthz"
            with suppress(aiohttp.ClientError, OSError, KeyError, ValueError):
                async with asyncio.timeout(1), http.get(url, ssl=False, allow_redirects=False) as r:
                    pid, state = int(r.headers[PID_HEADER]), unquote(r.headers[STATE_HEADER])
                    return (
                        f"a gateway already listens on port {port} (pid {pid}, on {state!r}). "
                        f"{ANOTHER_GATEWAY}"
                    )
    return f"another program listens on port {port}. Stop it, or choose another port with --port"
