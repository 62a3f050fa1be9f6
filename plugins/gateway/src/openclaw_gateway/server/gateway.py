"""The gateway service: its parts, its start and its stop."""

from __future__ import annotations

import asyncio
import itertools
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from functools import partial
from uuid import uuid4

from aiohttp import web

from openclaw import REMOTE_RUN_EVENTS, RUN_EVENTS, ClawError, Host, RunEvent
from openclaw_commons.database import Database
from openclaw_gateway import local_socket, record, reports
from openclaw_gateway.protocol.frames import TICK_MS
from openclaw_gateway.protocol.system import Health
from openclaw_gateway.seams import ACCOUNTS, ACCOUNTS_CHANGED, DISMISSED, NODE_JOINED, NODE_LEFT
from openclaw_gateway.server import listen
from openclaw_gateway.server.accepting import accept
from openclaw_gateway.server.auth import Authenticator
from openclaw_gateway.server.bridge import Bridge
from openclaw_gateway.server.credentials import lapse, owner_org
from openclaw_gateway.server.devices import MIGRATIONS, Devices
from openclaw_gateway.server.http import Front
from openclaw_gateway.server.hub import OWNER, Connection, Hub
from openclaw_gateway.server.peer import Peer
from openclaw_gateway.server.pulse import Pulse
from openclaw_gateway.server.tls import certificate
from openclaw_gateway.server.wire import Inlet
from openclaw_gateway.settings import GatewaySettings

log = logging.getLogger(__name__)

TICKS_PER_HEALTH = 2
RESTARTING = 1012
# Longer than common proxies keep a connection. aiohttp's hour lets silent strangers pile up.
IDLE_SECONDS = 150
# After a restart, every node comes back within a moment.
BACKLOG = 1024


class Gateway:
    def __init__(self, host: Host, devices: Devices, sockets: list[socket.socket]) -> None:
        self.host = host
        self.devices = devices
        self.hub = Hub(host.clock)
        self.bridge = Bridge(host, self.hub)
        self._addresses: list[tuple[str, int]] = [each.getsockname()[:2] for each in sockets]
        is_exposed = any(listen.is_exposed(address) for address, _ in self._addresses)
        tls = host.config.get(GatewaySettings).tls.enabled
        self.has_tls = is_exposed if tls is None else tls and bool(sockets)
        self.has_plain_loopback = not tls
        self.socket_url = None if sockets else local_socket.new_url(host.paths)
        self.auth = Authenticator(
            host, devices, self.hub, is_exposed=is_exposed, is_on_socket=not sockets
        )
        self.health = Health()
        self.boot_id = str(uuid4())
        self.tls_fingerprint: str | None = None
        self.is_stopping = False
        self._pulse = Pulse()
        self._refreshing = asyncio.Lock()
        self._next_refresh: asyncio.Task[None] | None = None
        self._run_listeners: set[Callable[[Host, RunEvent], None]] = set()
        self._undo = ExitStack()
        self._started = host.clock.monotonic()
        self._listening_as = self._listener_settings()

    @property
    def uptime_ms(self) -> int:
        return int((self.host.clock.monotonic() - self._started) * 1000)

    async def urls(self) -> tuple[str, ...]:
        """They are looked up each time, since a machine's addresses come and go."""
        found: list[str] = []
        for address, _ in self._addresses:
            found += await listen.addresses_behind(address)
        return tuple(map(self._url, found)) or (self.local_url,)

    @property
    def local_url(self) -> str:
        return self.socket_url or self._url(listen.LOOPBACK)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self._listener_settings() != self._listening_as:
            warnings.append("gateway.port, .bind or .tls has changed; restart to apply that")
        if self.socket_url:
            return warnings
        if self.auth.settings.tls.cert_path and not self.has_tls:
            warnings.append("gateway.tls.certPath is set, but TLS is off until tls.enabled is true")
        kind, secret = self.auth.secret
        configured = getattr(self.auth.settings.auth, kind)
        if configured and configured.get_secret_value().strip() != secret.get_secret_value():
            warnings.append(f"OPENCLAW_GATEWAY_{kind.upper()} overrides gateway.auth.{kind}")
        return warnings

    def peer(self, request: web.BaseRequest) -> Peer:
        return Peer(request, self.auth.settings, is_on_socket=bool(self.socket_url))

    async def refresh(self) -> None:
        """Take up an edit of the config now. Those who come during one reading share the next."""

        async def both() -> None:
            async with self._refreshing:
                self._next_refresh = None
                await self.host.refresh_config()
                await self.auth.update()

        self._next_refresh = self._next_refresh or asyncio.create_task(both())
        # Other plugins hear of the edit in here, and a client that leaves must not cut that short.
        await asyncio.shield(self._next_refresh)

    @contextmanager
    def attending(self, connection: Connection, inlet: Inlet) -> Iterator[None]:
        """Watch over a connection that has joined the hub, and see it out."""
        with ExitStack() as parting:
            if connection.role == "node":
                self._pulse.watched[connection] = inlet
                parting.callback(self._pulse.watched.pop, connection)
                self.host.events.publish(NODE_JOINED, connection)
                parting.callback(self.host.events.publish, NODE_LEFT, connection)
            elif connection.sign_in:
                left = (connection.sign_in.expires_at_ms - self.host.clock.now_ms()) / 1000
                expire = partial(connection.dismiss, "the account's token has expired")
                parting.callback(self.host.clock.call_later(left, expire))
            parting.callback(self.hub.leave, connection)
            parting.callback(connection.outbox.close, 1011)
            try:
                yield
            finally:
                if connection.is_dismissed:
                    self.host.events.publish(DISMISSED, connection.id)

    def hear_runs(self, listener: Callable[[Host, RunEvent], None]) -> None:
        """Add a listener, once, so that runs pay for it only when a client has asked for it."""
        if listener not in self._run_listeners:
            self._run_listeners.add(listener)
            for runs in (RUN_EVENTS, REMOTE_RUN_EVENTS):
                self._undo.callback(self.host.events.subscribe(runs, partial(listener, self.host)))

    def close(self) -> None:
        self.hub.close()
        self._undo.close()

    def review_accounts(self, _: None = None) -> None:
        """Close the connections that would not be admitted as they are."""
        org = owner_org(self.host)
        for each in self.hub.connections:
            if not each.sign_in:
                if each.caller.org_id != org:
                    each.dismiss("the owner's organisation changed")
            elif refusal := lapse(self.host, each.sign_in, each.role):
                each.dismiss(str(refusal))

    async def check_health(self) -> Health:
        fresh = await reports.health(self.host)
        if (fresh.agents, fresh.channels) != (self.health.agents, self.health.channels):
            self.hub.health_version += 1
        self.health = fresh
        return fresh

    async def keep_time(self) -> None:
        for count in itertools.count(1):
            await self.host.clock.sleep(TICK_MS / 1000)
            self.hub.broadcast(
                "tick", {"ts": self.host.clock.now_ms()}, None, account=None, droppable=True
            )
            self._pulse.take()
            accounts = self.host.services.get(ACCOUNTS)
            if accounts and any(each.sign_in for each in self.hub.connections):
                await accounts.refresh()  # In case the command that changed them could not say so.
            self.review_accounts()
            if count % TICKS_PER_HEALTH == 0:
                health = await self.check_health()
                version = self.hub.state_version(OWNER)
                self.hub.broadcast("health", health, None, droppable=True, stateVersion=version)

    def _url(self, address: str) -> str:
        is_loopback = address in (listen.LOOPBACK, listen.LOOPBACK_V6)
        is_plain = not self.has_tls or (self.has_plain_loopback and is_loopback)
        scheme = "ws" if is_plain else "wss"
        name = f"[{address}]" if ":" in address else address
        return f"{scheme}://{name}:{self._addresses[0][1]}"

    def _listener_settings(self) -> object:
        settings, env = self.host.config.get(GatewaySettings), self.host.env
        return settings.port_in(env), settings.bind_in(env), settings.custom_bind_host, settings.tls


@asynccontextmanager
async def serve(host: Host) -> AsyncIterator[Gateway]:
    settings = host.config.get(GatewaySettings)
    secret = settings.secret_in(host.env)
    if secret.kind == "password" and not secret.value and settings.bind_in(host.env) != "socket":
        raise ClawError(
            "gateway.auth.mode is password, so set gateway.auth.password or "
            "OPENCLAW_GATEWAY_PASSWORD"
        )
    async with AsyncExitStack() as stack:
        stack.callback((await asyncio.to_thread(record.claim, host.paths)).release)
        await asyncio.to_thread(record.withdraw, host.paths)
        sockets = [stack.enter_context(each) for each in await listen.bind(host)]
        database = Database(host.paths.data / "devices.sqlite", MIGRATIONS)
        devices = Devices(await stack.enter_async_context(database), host.clock)
        await devices.load()
        gateway = Gateway(host, devices, sockets)
        await gateway.auth.update()
        await gateway.check_health()
        context = None
        if gateway.has_tls:
            context, gateway.tls_fingerprint = await certificate(host, settings.tls)

        front = Front(gateway)
        runner = web.AppRunner(
            front.application(), access_log=None, shutdown_timeout=1, keepalive_timeout=IDLE_SECONDS
        )
        await runner.setup()
        listening = await stack.enter_async_context(AsyncExitStack())  # It outlasts the runner.
        stack.callback(gateway.close)
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(_take_leave, gateway, front)
        _pass_on_events(gateway, stack)
        for each in sockets:
            if context and gateway.has_plain_loopback:
                assert runner.server
                each.listen(BACKLOG)
                accepting = host.tasks.spawn("gateway port", accept(each, runner.server, context))
                stack.push_async_callback(asyncio.wait, [accepting])
                stack.callback(accepting.cancel)
            else:
                await web.SockSite(runner, each, ssl_context=context, backlog=BACKLOG).start()
        if gateway.socket_url:
            await listening.enter_async_context(local_socket.serving(runner, gateway.socket_url))
        stack.callback(host.tasks.supervise("gateway ticks", gateway.keep_time).cancel)

        pin = None if gateway.has_plain_loopback else gateway.tls_fingerprint
        found_at = record.Record(url=gateway.local_url, pid=os.getpid(), tls_fingerprint=pin)
        await asyncio.to_thread(record.publish, host.paths, found_at)
        stack.push_async_callback(asyncio.to_thread, record.withdraw, host.paths)
        log.info("listening on %s", ", ".join(await gateway.urls()))
        yield gateway


def _pass_on_events(gateway: Gateway, stack: AsyncExitStack) -> None:
    host, hub = gateway.host, gateway.hub
    bridge = gateway.bridge
    stack.callback(bridge.close)
    stack.callback(host.events.subscribe(ACCOUNTS_CHANGED, gateway.review_accounts))
    for runs in (RUN_EVENTS, REMOTE_RUN_EVENTS):
        stack.callback(host.events.subscribe(runs, bridge.hear))
    for topic in host.registry.events.values():
        stack.callback(host.events.subscribe(topic, partial(hub.pass_on, topic)))


async def _take_leave(gateway: Gateway, front: Front) -> None:
    gateway.is_stopping = True
    reason = "the gateway is stopping"
    gateway.hub.broadcast(
        "shutdown", {"reason": reason, "restartExpectedMs": None}, None, account=None
    )
    await asyncio.gather(*[outbox.close(RESTARTING, reason) for outbox in front.outboxes])
