"""The life of each WebSocket: handshake, hello, requests, ticks and goodbye."""

import asyncio
import itertools
import logging
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

from aiohttp import web

from openclaw import Host
from openclaw_client.api import ADMIN, VERSION, ConnectParams, Health, HelloOk, frames
from openclaw_gateway.extension_points import (
    ACCOUNTS,
    DISMISSED,
    NODE_JOINED,
    NODE_LEFT,
    SURFACE_URLS,
)
from openclaw_gateway.reports import HealthMonitor, default_agent, main_key
from openclaw_gateway.server.accounts import recheck_accounts
from openclaw_gateway.server.admission import ClientAdmission
from openclaw_gateway.server.auth import Authenticator
from openclaw_gateway.server.client_socket import ClientSocket
from openclaw_gateway.server.connections import OWNER, ClientConnection, ConnectionRegistry
from openclaw_gateway.server.devices import DeviceRegistry
from openclaw_gateway.server.dispatch import RequestDispatcher, offered_features
from openclaw_gateway.server.encoding import event_head, success_frame
from openclaw_gateway.server.handshake import Handshake
from openclaw_gateway.server.limits import BufferLimiter, HandshakeLimiter, RequestLimiter, busy
from openclaw_gateway.server.presence import PresenceTracker

log = logging.getLogger(__name__)

TICKS_PER_HEALTH = 2
RESTARTING = 1012
MISSED_PINGS = 2
# If it is this process that stood still, the answers to its pings are waiting to be read.
GRACE_SECONDS = 3.0


class WebSocketServer:
    """Serves every WebSocket on the port."""

    def __init__(
        self,
        host: Host,
        auth: Authenticator,
        devices: DeviceRegistry,
        connections: ConnectionRegistry,
        health: HealthMonitor,
    ) -> None:
        self._host, self._auth, self._devices = host, auth, devices
        self._connections, self._health = connections, health
        self.presence = PresenceTracker(host.clock, connections, health)
        self._admission = ClientAdmission(host, auth, devices, connections)
        self._handshakes = HandshakeLimiter()
        self._buffers, self._requests = BufferLimiter(), RequestLimiter()
        self._sockets: set[ClientSocket] = set()
        self._boot_id = str(uuid4())

    async def handle(self, request: web.Request, limit_key: str) -> web.StreamResponse:
        """Serve a socket until it closes. Handshakes with one `limit_key` share their slots."""
        ws = web.WebSocketResponse(max_msg_size=frames.MAX_FRAME_BYTES + 1, compress=False)
        socket = None
        try:
            async with self._handshakes.slot(limit_key):
                if self._connections.is_stopping or (transport := request.transport) is None:
                    raise busy()
                await ws.prepare(request)
                self._sockets.add(socket := ClientSocket(self._host, ws, transport))
                handshake = Handshake(self._host, socket, request.remote)
                connection = await handshake.run(partial(self._accept, request, socket))
            if connection:
                await self._serve(connection)
        finally:
            if socket:
                self._sockets.discard(socket)
                closing = socket.close(1011)
                closing.add_done_callback(lambda _: self._buffers.forget(socket))
                await closing
        return ws

    async def tick_forever(self) -> None:
        host, connections = self._host, self._connections
        for count in itertools.count(1):
            await host.clock.sleep(frames.TICK_MS / 1000)
            tick = {"ts": host.clock.now_ms()}
            connections.broadcast("tick", tick, None, account=None, droppable=True)
            self._ping_nodes()
            accounts = host.services.get(ACCOUNTS)
            if accounts and any(each.sign_in for each in connections.all):
                await accounts.refresh()  # In case the command that changed them could not say so.
            recheck_accounts(host, connections)
            if count % TICKS_PER_HEALTH == 0:
                health = await self._health.check()
                version = self.presence.state_version(OWNER)
                connections.broadcast("health", health, None, droppable=True, stateVersion=version)

    async def shut_down(self) -> None:
        self._connections.is_stopping = True
        reason = "the gateway is stopping"
        shutdown = {"reason": reason, "restartExpectedMs": None}
        self._connections.broadcast("shutdown", shutdown, None, account=None)
        await asyncio.gather(*[socket.close(RESTARTING, reason) for socket in self._sockets])

    async def _accept(
        self, request: web.Request, socket: ClientSocket, id: str, params: ConnectParams, nonce: str
    ) -> ClientConnection:
        await self._auth.reload_config()
        source = self._auth.source_of(request)
        connection = await self._admission.admit(source, params, nonce, socket)
        self._connections.add(connection)
        self.presence.add(connection)
        try:
            hello = self._hello(connection, _origin(request))
        except Exception:  # Other plugins have a part in it.
            self._remove(connection)
            raise
        socket.send(success_frame(id, hello))
        self.presence.announce(connection)
        connection.send_broadcast(event_head("tick", {"ts": self._host.clock.now_ms()}))
        return connection

    async def _serve(self, connection: ClientConnection) -> None:
        host, socket = self._host, connection.socket
        socket.lift_handshake_limit()
        socket.on_growth = partial(self._buffers.check, connection.caller.account, socket)
        with ExitStack() as on_exit:
            if connection.role == "node":
                host.events.publish(NODE_JOINED, connection)
                on_exit.callback(host.events.publish, NODE_LEFT, connection)
            elif connection.sign_in:
                left = (connection.sign_in.expires_at_ms - host.clock.now_ms()) / 1000
                expire = partial(connection.dismiss, "the account's token has expired")
                on_exit.callback(host.clock.call_later(left, expire))
            on_exit.callback(self._remove, connection)
            on_exit.callback(socket.close, 1011)
            try:
                await RequestDispatcher(host, connection, self._requests).serve()
            finally:
                if connection.is_dismissed:
                    host.events.publish(DISMISSED, connection.id)

    def _remove(self, connection: ClientConnection) -> None:
        self._connections.remove(connection)
        self.presence.remove(connection)

    def _ping_nodes(self) -> None:
        """Find the nodes whose network was cut. WebSocket libraries answer a ping by themselves."""
        for node in (each for each in self._connections.all if each.role == "node"):
            if node.socket.unanswered_pings == MISSED_PINGS:
                asyncio.get_running_loop().call_later(GRACE_SECONDS, self._drop_if_silent, node)
            node.socket.ping()

    def _drop_if_silent(self, node: ClientConnection) -> None:
        if node in self._connections.all and node.socket.unanswered_pings > MISSED_PINGS:
            log.info("node %r has gone silent", node.client.display_name or node.id)
            node.socket.abort()

    def _hello(self, connection: ClientConnection, origin: str) -> HelloOk:
        host, caller, is_admin = self._host, connection.caller, ADMIN in connection.scopes
        surface_urls = host.services.get(SURFACE_URLS) if connection.role == "node" else None
        urls = dict(surface_urls(connection, origin)) if surface_urls else {}
        user = connection.sign_in.user_id if connection.sign_in else None
        grant = self._devices.grant(connection.device_id, connection.role, user)
        defaults = None
        if not user and (agent := default_agent(host)):
            defaults = frames.SessionDefaults(
                default_agent_id=agent.id,
                main_key=main_key(agent),
                main_session_key=agent.main_session_key,
            )
        return HelloOk(
            protocol=connection.protocol,
            server=frames.ServerInfo(version=VERSION, conn_id=connection.id, boot_id=self._boot_id),
            features=offered_features(host, connection),
            snapshot=frames.Snapshot(
                presence=self.presence.entries(connection),
                health=Health(ts=host.clock.now_ms()) if user else self._health.latest,
                state_version=self.presence.state_version(caller.account),
                uptime_ms=self._health.uptime_ms,
                session_defaults=defaults,
                config_path=str(host.paths.config) if is_admin else None,
                state_dir=str(host.paths.state) if is_admin else None,
                auth_mode=self._auth.mode if is_admin else None,
            ),
            auth=frames.HelloAuth(
                role=connection.role,
                scopes=grant.scopes if grant else tuple(sorted(connection.scopes)),
                method=connection.auth_method,
                user_id=caller.user_id,
                org_id=caller.org_id,
                device_token=self._devices.token(grant) if grant else None,
                issued_at_ms=(grant.rotated_at_ms or grant.created_at_ms) if grant else None,
            ),
            policy=frames.Policy(),
            canvas_host_url=urls.get("canvas") if connection.protocol < 4 else None,
            plugin_surface_urls=urls if urls and connection.protocol >= 4 else None,
        )


def _origin(request: web.Request) -> str:
    """Return the HTTP origin that was asked for. It only goes back, so it needs no trust."""
    scheme = request.headers.get("X-Forwarded-Proto", request.scheme).split(",")[0].strip()
    name = request.headers.get("X-Forwarded-Host", request.host).split(",")[0].strip()
    return f"{'https' if scheme in ('https', 'wss') else 'http'}://{name}"
