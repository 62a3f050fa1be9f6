"""The gateway service: its parts, its start and its stop."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

from aiohttp import web

from openclaw import REMOTE_RUN_EVENTS, RUN_EVENTS, ClawError, Host
from openclaw_client.api import GatewaySettings, discovery
from openclaw_gateway.extension_points import ACCOUNTS_CHANGED
from openclaw_gateway.reports import HealthMonitor
from openclaw_gateway.server.accounts import recheck_accounts
from openclaw_gateway.server.auth import Authenticator
from openclaw_gateway.server.connections import ConnectionRegistry
from openclaw_gateway.server.device_store import open_device_store
from openclaw_gateway.server.devices import DeviceRegistry
from openclaw_gateway.server.http import HttpServer
from openclaw_gateway.server.listener import PortListener, bind
from openclaw_gateway.server.presence import PresenceTracker
from openclaw_gateway.server.run_events import RunBroadcaster
from openclaw_gateway.server.websockets import WebSocketServer

log = logging.getLogger(__name__)

# Longer than common proxies keep a connection. aiohttp's hour lets silent strangers pile up.
IDLE_SECONDS = 150


class Gateway(NamedTuple):
    """The parts of the running server that its methods and commands look up."""

    listener: PortListener
    auth: Authenticator
    devices: DeviceRegistry
    connections: ConnectionRegistry
    presence: PresenceTracker
    health: HealthMonitor
    runs: RunBroadcaster


@asynccontextmanager
async def open_gateway(host: Host) -> AsyncIterator[Gateway]:
    settings = host.config.get(GatewaySettings)
    secret = settings.secret_in(host.env)
    if secret.kind == "password" and not secret.value and settings.bind_in(host.env) != "socket":
        raise ClawError(
            "gateway.auth.mode is password, so set gateway.auth.password or "
            "OPENCLAW_GATEWAY_PASSWORD"
        )
    async with AsyncExitStack() as stack:
        stack.callback((await asyncio.to_thread(discovery.acquire_lock, host.paths)).release)
        await asyncio.to_thread(discovery.unpublish, host.paths)
        listener = PortListener(host, [stack.enter_context(each) for each in await bind(host)])
        store = await stack.enter_async_context(open_device_store(host))
        devices = DeviceRegistry(store, host.clock)
        connections, health = ConnectionRegistry(), HealthMonitor(host)
        auth = Authenticator(host, listener, devices, connections)
        await devices.load()
        await auth.update()
        await health.check()

        sockets = WebSocketServer(host, auth, devices, connections, health)
        app = HttpServer(host, auth, health, sockets, has_tls=listener.has_tls).application()
        runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=1, keepalive_timeout=IDLE_SECONDS
        )
        await runner.setup()
        after_runner = stack.enter_context(ExitStack())
        stack.callback(sockets.presence.close)
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(sockets.shut_down)

        runs, subscribe = RunBroadcaster(host, connections), host.events.subscribe
        stack.callback(runs.close)
        stack.callback(subscribe(RUN_EVENTS, runs.on_event))
        stack.callback(subscribe(REMOTE_RUN_EVENTS, runs.on_event))
        stack.callback(subscribe(ACCOUNTS_CHANGED, lambda _: recheck_accounts(host, connections)))
        for topic in host.registry.events.values():
            stack.callback(subscribe(topic, partial(connections.forward, topic)))

        await stack.enter_async_context(listener.serving(runner, after_runner))
        stack.callback(host.tasks.supervise("gateway ticks", sockets.tick_forever).cancel)
        pin = None if listener.has_plain_loopback else listener.tls_fingerprint
        url, pid = listener.local_url, os.getpid()
        this = discovery.RunningGateway(url=url, pid=pid, tls_fingerprint=pin)
        await asyncio.to_thread(discovery.publish, host.paths, this)
        stack.push_async_callback(asyncio.to_thread, discovery.unpublish, host.paths)
        log.info("listening on %s", ", ".join(await listener.urls()))
        yield Gateway(listener, auth, devices, connections, sockets.presence, health, runs)
