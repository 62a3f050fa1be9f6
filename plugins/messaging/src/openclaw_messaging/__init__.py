"""Admission, bindings and durable delivery between OpenClaw's channels and agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from openclaw import Check, Host, Method, Route, Service, Settings, Tool


@hookimpl
def register_commands() -> Iterable[Command]:
    return [
        Command("channels", "Set up and watch chat apps.", f"{__name__}.cli.channels:channels"),
        Command("pairing", "Let people in who wrote to a bot.", f"{__name__}.cli.pairing:pairing"),
        Command("route", "See which agent a sender reaches.", f"{__name__}.cli.route:route"),
    ]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_messaging.settings import MessagingSettings

    return MessagingSettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw_messaging.service import SERVICE

    return [SERVICE]


@hookimpl
async def register_tools(host: Host) -> Iterable[Tool]:
    from openclaw_messaging.service import has_channels

    if not has_channels(host):
        return []
    from openclaw_messaging.tool import message

    return [message]


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import MESSAGING, Method

    return [
        Method(name, f"{__name__}.methods:{handler}", scope=f"operator.{scope}", needs=MESSAGING)
        for name, handler, scope in (
            ("send", "send", "write"),
            ("channels.status", "status", "read"),
            ("channels.login", "login", "admin"),
            ("channels.logout", "logout", "admin"),
            ("channels.restart", "restart", "admin"),
            ("channels.pairing.list", "pairings", "admin"),
            ("channels.pairing.approve", "approve", "admin"),
            ("channels.pairing.revoke", "revoke", "admin"),
            ("channels.undelivered", "list_undelivered", "admin"),
            ("channels.retry", "retry", "admin"),
        )
    ]


@hookimpl
async def register_routes(host: Host) -> Iterable[Route]:
    from openclaw import Route

    async def handle(request: Any) -> Any:
        from openclaw_messaging.methods import webhook

        return await webhook(host, request)

    return [Route("/channels/{channel}/{account}", handle, "POST", public=True)]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.deferred import deferred
    from openclaw_commons.versions import version_check

    return [
        Check("channels", deferred(f"{__name__}.checks:check")),
        version_check("messaging.sqlite", "openclaw_messaging.store:MIGRATIONS"),
    ]


@hookimpl
async def config_changed(host: Host) -> None:
    import asyncio

    from openclaw_messaging.service import gate_of

    # A transport may take longer to end than a hook is given.
    await asyncio.shield(host.tasks.spawn("channels", gate_of(host).apply_config()))
