"""The OpenClaw gateway: one port for WebSocket clients and HTTP routes."""

from __future__ import annotations

from typing import Any

import openclaw
from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Method, Service, Settings, Topic
    from openclaw_client.api import settings
    from openclaw_commons.versions import version_check
    from openclaw_gateway import extension_points, methods, service
    from openclaw_gateway.checks import check_access
    from openclaw_gateway.cli.calls import call, dashboard, status
    from openclaw_gateway.cli.daemon import up
    from openclaw_gateway.cli.devices import devices
    from openclaw_gateway.cli.protocol import protocol
    from openclaw_gateway.server.device_store import MIGRATIONS
    from openclaw_gateway.server.gateway import open_gateway
    from openclaw_router import api as router


# Of two claims to a name the later is disabled, and with this plugin would go `claw up` itself.
@hookimpl(priority=100)
def register_commands() -> list[Command]:
    return [
        Command("up", "Run the gateway and its agents.", up),
        Command("status", "Show the running gateway's state.", status),
        Command("dashboard", "Print a link that opens the web page.", dashboard),
        Command("call", "Call a gateway method.", call),
        Command("devices", "Pair devices, and withdraw their access.", devices),
        Command("protocol", "Print the protocol's types.", protocol),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.GatewaySettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    after = (extension_points.ACCOUNTS, openclaw.CONVERSATIONS, router.SWITCHBOARD)
    return [Service(service.GATEWAY, open_gateway, after=after)]


@hookimpl(priority=100)
async def register_methods() -> tuple[Method[Any], ...]:
    return methods.METHODS


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [openclaw.ACTIVITIES]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("gateway access", check_access), version_check("devices.sqlite", MIGRATIONS)]


@hookimpl
async def config_changed(host: Host) -> None:
    if gateway := host.services.get(service.GATEWAY):
        await gateway.auth.update()
