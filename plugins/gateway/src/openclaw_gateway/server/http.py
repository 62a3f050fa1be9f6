"""What answers on the port: the WebSocket, the probes, and the routes of plugins."""

import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from aiohttp import web

from openclaw import Host, Route, RpcError
from openclaw_client.api import frames
from openclaw_gateway.reports import HealthMonitor
from openclaw_gateway.server.auth import Authenticator
from openclaw_gateway.server.listener import PID_HEADER, STATE_HEADER
from openclaw_gateway.server.request_source import RequestSource
from openclaw_gateway.server.websockets import WebSocketServer

log = logging.getLogger(__name__)

WARNING_SECONDS = 600

_SOCKET_PATHS = ("/", "/gateway")
_PROBES = ("/health", "/healthz", "/readyz")
_TLS_NEEDED = (
    "Other machines must use wss:// or https://; `claw status` shows the fingerprint to pin. "
    "A proxy that ends TLS belongs in gateway.trustedProxies."
)
_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass(eq=False)
class HttpServer:
    """Checks each request's host name and encryption, and then routes it."""

    host: Host
    auth: Authenticator
    health: HealthMonitor
    sockets: WebSocketServer
    has_tls: bool
    _next_warning: float = float("-inf")

    def application(self) -> web.Application:
        app = web.Application(
            middlewares=[self._check_request], client_max_size=frames.MAX_FRAME_BYTES
        )
        app.router.add_get("/health", self._live)
        app.router.add_get("/healthz", self._live)
        app.router.add_get("/readyz", self._ready)
        routes = self.host.registry.routes
        for route, plugin in [(route, routes.owners[name]) for name, route in routes.items()]:
            try:
                app.router.add_route(route.verb, route.path, partial(self._route, route))
            except (ValueError, RuntimeError) as error:
                self.host.plugins.fail(plugin, f"its route {route.name} is invalid: {error}")
        return app

    @web.middleware
    async def _check_request(self, request: web.Request, handler: _Handler) -> web.StreamResponse:
        source = self.auth.source_of(request)
        if not source.is_host_allowed:
            raise web.HTTPForbidden(text="This host name is not in gateway.allowedHosts.\n")
        is_in_clear = not (request.secure or source.is_loopback or source.is_trusted_proxy)
        if is_in_clear and self.has_tls and request.path not in _PROBES:
            raise self._require_tls(request, source)
        # Not a route, so that a plugin can serve a page at the same address.
        is_upgrade = request.headers.get("Upgrade", "").lower() == "websocket"
        if is_upgrade and request.path in _SOCKET_PATHS:
            # Any page that the owner visits can open sockets from this machine, and stay silent.
            key = source.throttle_key + " pages" * source.is_foreign_page
            return await self.sockets.handle(request, key)
        return await handler(request)

    def _require_tls(self, request: web.Request, source: RequestSource) -> web.HTTPException:
        """Redirect or refuse, before the challenge, so no client has yet sent its secret."""
        if (now := self.host.clock.monotonic()) >= self._next_warning:
            self._next_warning = now + WARNING_SECONDS
            log.warning("turned away %s, which came without TLS. %s", request.remote, _TLS_NEEDED)
        # A proxy that is redirected would come back as before.
        if request.method == "GET" and not source.is_forwarded:
            with suppress(ValueError):  # Its `Host` is no address.
                there = request.url.with_scheme("https")
                return web.HTTPTemporaryRedirect(there, text=f"{_TLS_NEEDED}\n")
        return web.HTTPUpgradeRequired(text=f"{_TLS_NEEDED}\n")

    async def _route(self, route: Route, request: web.Request) -> web.StreamResponse:
        await self.host.ready.wait()
        if route.name not in self.host.registry.routes:  # Its plugin has since been disabled.
            raise web.HTTPNotFound
        if not route.public:
            source = self.auth.source_of(request)
            if source.is_foreign_page:
                raise web.HTTPForbidden(text="Not in gateway.controlUi.allowedOrigins.\n")
            try:
                self.auth.check_bearer(source)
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
        if self.auth.source_of(request).is_local:
            response.headers[PID_HEADER] = str(os.getpid())
            response.headers[STATE_HEADER] = quote(os.fsencode(self.host.paths.state))
        return response

    async def _ready(self, request: web.Request) -> web.StreamResponse:
        is_ready = self.host.ready.is_set()
        is_local = self.auth.source_of(request).is_local
        failing = sorted(self.host.plugins.failures) if is_local else []
        report = {"ready": is_ready, "failing": failing, "uptimeMs": self.health.uptime_ms}
        return web.json_response(report, status=200 if is_ready else 503)
