"""Admission, bindings and durable delivery between OpenClaw's channels and agents."""

from __future__ import annotations

from functools import partial
from typing import Any

import openclaw
from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    import asyncio

    from openclaw import Check, Host, Method, Route, Service, Settings, Tool
    from openclaw_commons.versions import version_check
    from openclaw_messaging import service, settings, tool
    from openclaw_messaging.checks import check_channels
    from openclaw_messaging.cli.channels import channels
    from openclaw_messaging.cli.pairing import pairing
    from openclaw_messaging.cli.route import route
    from openclaw_messaging.methods import (
        approve,
        list_pairings,
        list_undelivered,
        login,
        logout,
        restart,
        retry,
        revoke,
        send,
        status,
        webhook,
    )
    from openclaw_messaging.stores.schema import MIGRATIONS


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("channels", "Set up and watch chat apps.", channels),
        Command("pairing", "Let people in who wrote to a bot.", pairing),
        Command("route", "See which agent a sender reaches.", route),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.MessagingSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [service.SERVICE]


@hookimpl
async def register_tools(host: Host) -> list[Tool]:
    return [tool.message] if service.has_channels(host) else []


@hookimpl
async def register_methods() -> list[Method[Any]]:
    method = partial(Method, needs=openclaw.MESSAGING)
    return [
        method("send", send, scope="operator.write"),
        method("channels.status", status, scope="operator.read"),
        method("channels.login", login),
        method("channels.logout", logout),
        method("channels.restart", restart),
        method("channels.pairing.list", list_pairings),
        method("channels.pairing.approve", approve),
        method("channels.pairing.revoke", revoke),
        method("channels.undelivered", list_undelivered),
        method("channels.retry", retry),
    ]


@hookimpl
async def register_routes(host: Host) -> list[Route]:
    return [Route("/channels/{channel}/{account}", partial(webhook, host), "POST", public=True)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("channels", check_channels), version_check("messaging.sqlite", MIGRATIONS)]


@hookimpl
async def config_changed(host: Host) -> None:
    async def apply() -> None:
        messaging, registry = service.messaging_of(host), host.registry
        if host.services.get(openclaw.CONVERSATIONS) and messaging.is_needed:
            await (await messaging.open()).supervisor.apply_config()
            if tool.message.name not in registry.tools:
                owner = registry.services.owners[openclaw.MESSAGING.name]
                registry.tools.add(owner, [tool.message])

    # A transport may take longer to end than a hook is given.
    await asyncio.shield(host.tasks.spawn("channels", apply()))
