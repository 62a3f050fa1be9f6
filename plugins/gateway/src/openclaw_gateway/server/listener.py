"""The addresses that the gateway listens on, and who has the port if it cannot."""

from __future__ import annotations

import asyncio
import errno
import secrets
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from openclaw import ClawError, ConfigError, Host, lazy_imports
from openclaw_client.api import GatewaySettings, discovery, local_socket
from openclaw_client.api import settings as config
from openclaw_commons.tasks import cancel_and_wait
from openclaw_gateway.server.request_source import parse_address
from openclaw_gateway.server.shared_port import accept_both
from openclaw_gateway.server.tailscale import run_tailscale
from openclaw_gateway.server.tls import load_certificate

with lazy_imports():
    import ifaddr

LOOPBACK = "127.0.0.1"
LOOPBACK_V6 = "::1"
EVERYWHERE = "0.0.0.0"
PID_HEADER = "X-Claw-Pid"
STATE_HEADER = "X-Claw-State"
# After a restart, every node comes back within a moment.
BACKLOG = 1024


class PortListener:
    """Serves on the TCP sockets from `bind`, or with none on a socket only this user can reach."""

    def __init__(self, host: Host, sockets: list[socket.socket]) -> None:
        self._host, self._sockets = host, sockets
        self._addresses: list[tuple[str, int]] = [each.getsockname()[:2] for each in sockets]
        self._started_with = self._settings()
        tls = host.config.get(GatewaySettings).tls.enabled
        self.is_exposed = any(is_exposed(address) for address, _ in self._addresses)
        self.is_local_socket = not sockets
        self.has_tls = self.is_exposed if tls is None else tls and bool(sockets)
        self.has_plain_loopback = not tls
        self.tls_fingerprint: str | None = None
        self.local_url = self._url(LOOPBACK) if sockets else _new_socket_url(host)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self._settings() != self._started_with:
            warnings.append("gateway.port, .bind or .tls has changed; restart to apply that")
        has_certificate = self._host.config.get(GatewaySettings).tls.cert_path
        if has_certificate and not (self.has_tls or self.is_local_socket):
            warnings.append("gateway.tls.certPath is set, but TLS is off until tls.enabled is true")
        return warnings

    async def urls(self) -> tuple[str, ...]:
        """Look up the URLs anew, since a machine's addresses come and go."""
        found = [each for bound, _ in self._addresses for each in await _addresses_behind(bound)]
        return tuple(map(self._url, found)) or (self.local_url,)

    @asynccontextmanager
    async def serving(self, runner: web.BaseRunner, after_runner: ExitStack) -> AsyncIterator[None]:
        """Accept connections. `after_runner` gets what must outlast the runner's cleanup."""
        assert runner.server
        context = None
        if self.has_tls:
            context, self.tls_fingerprint = await load_certificate(self._host)
        async with AsyncExitStack() as stack:
            for each in self._sockets:
                if context and self.has_plain_loopback:
                    each.listen(BACKLOG)
                    work = accept_both(each, runner.server, context)
                    task = self._host.tasks.spawn("gateway port", work)
                    stack.push_async_callback(cancel_and_wait, task)
                else:
                    await web.SockSite(runner, each, ssl_context=context, backlog=BACKLOG).start()
            if self.is_local_socket:
                address = self.local_url.removeprefix(local_socket.SCHEME)
                await _local_site(runner, address, after_runner).start()
            yield

    def _url(self, address: str) -> str:
        is_loopback = address in (LOOPBACK, LOOPBACK_V6)
        is_plain = not self.has_tls or (self.has_plain_loopback and is_loopback)
        name = f"[{address}]" if ":" in address else address
        return f"{'ws' if is_plain else 'wss'}://{name}:{self._addresses[0][1]}"

    def _settings(self) -> object:
        settings, env = self._host.config.get(GatewaySettings), self._host.env
        return settings.port_in(env), settings.bind_in(env), settings.custom_bind_host, settings.tls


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
        raise ConfigError(config.NONE_REFUSED)
    port = settings.port_in(host.env)
    sockets: list[socket.socket] = []
    with ExitStack() as opened:
        for each in [address] if address in (LOOPBACK, EVERYWHERE) else [address, LOOPBACK]:
            family = socket.AF_INET6 if ":" in each else socket.AF_INET
            try:
                listener = opened.enter_context(socket.create_server((each, port), family=family))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise ClawError(await _describe_port_holder(port)) from None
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


async def _addresses_behind(address: str) -> list[str]:
    """Return the addresses at which clients reach a listener, loopback first."""
    if address != EVERYWHERE:
        return [address]
    adapters = await asyncio.to_thread(ifaddr.get_adapters)
    found = (each.ip for adapter in adapters for each in adapter.ips)
    ipv4 = (ip_address(each) for each in found if isinstance(each, str))
    return [LOOPBACK, *(str(ip) for ip in ipv4 if not (ip.is_loopback or ip.is_link_local))]


def _new_socket_url(host: Host) -> str:
    if sys.platform == "win32":
        # Pipes share one namespace, where another user could take a name that is known beforehand.
        return rf"{local_socket.SCHEME}\\.\pipe\claw-{secrets.token_hex(16)}"
    return f"{local_socket.SCHEME}{host.paths.data / 'gateway.sock'}"


def _local_site(runner: web.BaseRunner, address: str, cleanups: ExitStack) -> web.BaseSite:
    if sys.platform == "win32":
        return web.NamedPipeSite(runner, address)
    path, listener = Path(address), cleanups.enter_context(socket.socket(socket.AF_UNIX))
    try:
        path.unlink(missing_ok=True)  # We hold the state directory's lock, so it is a stale one.
        with local_socket.short_path(path) as short:
            listener.bind(short)
        path.chmod(0o600)  # Nobody can connect before it listens.
    except OSError as error:
        raise ClawError(f"cannot listen on {path}: {error.strerror or error}") from None
    cleanups.callback(path.unlink, missing_ok=True)
    return web.SockSite(runner, listener)


async def _address(host: Host, settings: GatewaySettings) -> str:
    match settings.bind_in(host.env):
        case "lan":
            return EVERYWHERE
        case "tailnet":
            try:
                text = await run_tailscale(host, "ip", "-4")
            except ClawError as error:
                raise ClawError(f"gateway.bind is tailnet, but {error}") from None
        case "custom":
            text = settings.custom_bind_host or ""
        case _:
            return LOOPBACK
    if (address := parse_address(text)) is None:
        raise ConfigError(f"cannot listen on {text!r}: gateway.customBindHost takes an IP address")
    return str(address)


async def _describe_port_holder(port: int) -> str:
    async with aiohttp.ClientSession() as http:
        for scheme in ("http", "https"):
            url = f"{scheme}://{LOOPBACK}:{port}/healthz"
            with suppress(aiohttp.ClientError, OSError, KeyError, ValueError):
                async with asyncio.timeout(1), http.get(url, ssl=False, allow_redirects=False) as r:
                    pid, state = int(r.headers[PID_HEADER]), unquote(r.headers[STATE_HEADER])
                    return (
                        f"a gateway already listens on port {port} (pid {pid}, on {state!r}). "
                        f"{discovery.ANOTHER_GATEWAY}"
                    )
    return f"another program listens on port {port}. Stop it, or choose another port with --port"
