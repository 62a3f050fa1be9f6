"""What answers on the port: the WebSocket, the probes, and the routes of plugins."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from aiohttp import web

from openclaw import Route, RpcError
from openclaw_gateway.protocol.frames import MAX_FRAME_BYTES
from openclaw_gateway.server.allowance import Buffers, Requests
from openclaw_gateway.server.dispatch import Dispatcher
from openclaw_gateway.server.handshake import Handshake
from openclaw_gateway.server.listen import PID_HEADER, STATE_HEADER
from openclaw_gateway.server.peer import Peer
from openclaw_gateway.server.turnstile import Turnstile, busy
from openclaw_gateway.server.wire import Inlet, Outbox

if TYPE_CHECKING:
    from openclaw_gateway.server.gateway import Gateway

log = logging.getLogger(__name__)

WARNING_SECONDS = 600

_SOCKET_PATHS = ("/", "/gateway")
_PROBES = ("/health", "/healthz", "/readyz")
_TLS_NEEDED = (
    "Other machines must use wss:// or https://; `claw status` shows the fingerprint to pin. "
    "A proxy that ends TLS belongs in gateway.trustedProxies."
)
_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._host = gateway.host
        self._turnstile = Turnstile()
        self._buffers, self._requests = Buffers(), Requests()
        self._next_warning = self._host.clock.monotonic()
        self.outboxes: set[Outbox] = set()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._screen], client_max_size=MAX_FRAME_BYTES)
        app.router.add_get("/health", self._live)
        app.router.add_get("/healthz", self._live)
        app.router.add_get("/readyz", self._ready)
        routes = self._host.registry.routes
        for route, plugin in [(route, routes.owners[name]) for name, route in routes.items()]:
            try:
                app.router.add_route(route.verb, route.path, partial(self._route, route))
            except (ValueError, RuntimeError) as error:
                self._host.plugins.fail(plugin, f"its route {route.name} is invalid: {error}")
        return app

    @web.middleware
    async def _screen(self, request: web.Request, handler: _Handler) -> web.StreamResponse:
        peer = self._gateway.peer(request)
        if not peer.is_host_allowed:
            raise web.HTTPForbidden(text="This host name is not in gateway.allowedHosts.\n")
        is_in_clear = not (request.secure or peer.is_loopback or peer.is_trusted_proxy)
        if is_in_clear and self._gateway.has_tls and request.path not in _PROBES:
            raise self._turn_to_tls(request, peer)
        # Not a route, so that a plugin can serve a page at the same address.
        is_upgrade = request.headers.get("Upgrade", "").lower() == "websocket"
        if is_upgrade and request.path in _SOCKET_PATHS:
            # Any page that the owner visits can open sockets from this machine, and stay silent.
            is_foreign = peer.origin is not None and not peer.is_origin_allowed
            return await self._socket(request, peer.throttle_key + " pages" * is_foreign)
        return await handler(request)

    def _turn_to_tls(self, request: web.Request, peer: Peer) -> web.HTTPException:
        """This comes before the challenge, so no client has yet sent its secret."""
        if (now := self._host.clock.monotonic()) >= self._next_warning:
            self._next_warning = now + WARNING_SECONDS
            log.warning("turned away %s, which came without TLS. %s", request.remote, _TLS_NEEDED)
        if request.method == "GET" and not peer.is_forwarded:  # A proxy would come back as before.
            with suppress(ValueError):  # Its `Host` is no address.
                there = request.url.with_scheme("https")
                return web.HTTPTemporaryRedirect(there, text=f"{_TLS_NEEDED}\n")
        return web.HTTPUpgradeRequired(text=f"{_TLS_NEEDED}\n")

    async def _socket(self, request: web.Request, address: str) -> web.StreamResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_FRAME_BYTES + 1, compress=False)
        outbox = None
        try:
            async with self._turnstile.turn(address):
                if self._gateway.is_stopping or (transport := request.transport) is None:
                    raise busy()
                await socket.prepare(request)
                inlet = Inlet(transport)
                outbox = Outbox(socket, transport, inlet)
                self.outboxes.add(outbox)
                connection = await Handshake(self._gateway, request, socket, inlet, outbox).run()
            if connection:
                outbox.charge_to(partial(self._buffers.note, connection.caller.account, outbox))
                with self._gateway.attending(connection, inlet):
                    await Dispatcher(self._host, connection, self._requests).serve(socket, inlet)
        finally:
            if outbox:
                self.outboxes.discard(outbox)
                closing = outbox.close(1011)
                closing.add_done_callback(lambda _: self._buffers.forget(outbox))
                await closing
        return socket

    async def _route(self, route: Route, request: web.Request) -> web.StreamResponse:
        await self._host.ready.wait()
        if route.name not in self._host.registry.routes:  # Its plugin has since been disabled.
            raise web.HTTPNotFound
        if not route.public:
            peer = self._gateway.peer(request)
            if peer.origin is not None and not peer.is_origin_allowed:
                raise web.HTTPForbidden(text="Not in gateway.controlUi.allowedOrigins.\n")
            try:
                self._gateway.auth.check_bearer(peer)
            except RpcError as refusal:
                if wait := refusal.retry_after_ms:
                    later = {"Retry-After": str(-(-wait // 1000))}
                    raise web.HTTPTooManyRequests(text=f"{refusal}\n", headers=later) from None
                how = {"WWW-Authenticate": "Bearer"}
                raise web.HTTPUnauthorized(text=f"{refusal}\n", headers=how) from None
        response: web.StreamResponse = await route.handler(request)
        return response

    async def _live(self, request: web.Request) -> web.StreamResponse:
        response = web.json_response({"ok": True, "status": "live"})
        # So that a second gateway can say who has its port.
        if self._gateway.peer(request).is_local:
            response.headers[PID_HEADER] = str(os.getpid())
            response.headers[STATE_HEADER] = quote(os.fsencode(self._host.paths.state))
        return response

    async def _ready(self, request: web.Request) -> web.StreamResponse:
        is_ready = self._host.ready.is_set()
        failing = (
            sorted(self._host.plugins.failures) if self._gateway.peer(request).is_local else []
        )
        report = {"ready": is_ready, "failing": failing, "uptimeMs": self._gateway.uptime_ms}
        return web.json_response(report, status=200 if is_ready else 503)
