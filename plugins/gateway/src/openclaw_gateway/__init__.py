"""The OpenClaw gateway port and its Python client."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable

    from openclaw import Check, Host, Method, Service, Settings, Topic

VERSION = "0.1.0"


# Of two claims to a name the later is disabled, and with this plugin would go `claw up` itself.
@hookimpl(priority=100)
def register_commands() -> Iterable[Command]:
    cli = "openclaw_gateway.cli"
    return [
        Command("up", "Run the gateway and its agents.", f"{cli}.up:up"),
        Command("status", "Show the running gateway's state.", f"{cli}.calls:status"),
        Command("dashboard", "Print a link that opens the web page.", f"{cli}.calls:dashboard"),
        Command("call", "Call a gateway method.", f"{cli}.calls:call"),
        Command("devices", "Pair devices, and withdraw their access.", f"{cli}.devices:devices"),
        Command("protocol", "Print the protocol's types.", f"{cli}.protocol:protocol"),
    ]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_gateway.settings import GatewaySettings

    return GatewaySettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw import CONVERSATIONS, Service
    from openclaw_gateway.seams import ACCOUNTS
    from openclaw_gateway.service import GATEWAY, open_gateway
    from openclaw_router.api import SWITCHBOARD

    return [Service(GATEWAY, open_gateway, after=(ACCOUNTS, CONVERSATIONS, SWITCHBOARD))]


@hookimpl(priority=100)
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw_gateway.methods import METHODS

    return METHODS


@hookimpl
async def register_events() -> Iterable[Topic[Any]]:
    from openclaw import ACTIVITIES

    return [ACTIVITIES]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.versions import version_check
    from openclaw_gateway.checks import check_access

    return [
        Check("gateway access", check_access),
        version_check("devices.sqlite", "openclaw_gateway.server.devices:MIGRATIONS"),
    ]


@hookimpl
async def config_changed(host: Host) -> None:
    from openclaw_gateway.service import GATEWAY

    if gateway := host.services.get(GATEWAY):
        await gateway.auth.update()
