"""Accounts and their tokens, for a gateway that a team shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable

    from openclaw import Check, Host, Method, Service, Settings


@hookimpl
def register_commands() -> Iterable[Command]:
    return [Command("accounts", "Give other people access.", f"{__name__}.cli:accounts")]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_accounts.settings import AccountSettings

    return AccountSettings


# Of two claims to a name the later is disabled, and this one decides who gets in.
@hookimpl(priority=100)
async def register_services() -> Iterable[Service[Any]]:
    from openclaw import Service
    from openclaw_accounts.service import open_accounts
    from openclaw_gateway.api import ACCOUNTS

    return [Service(ACCOUNTS, open_accounts)]


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import Method

    return [Method("accounts.reload", f"{__name__}.service:reload")]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.deferred import deferred
    from openclaw_commons.versions import version_check

    return [
        Check("accounts", deferred(f"{__name__}.checks:check_accounts")),
        version_check("accounts.sqlite", "openclaw_accounts.book:MIGRATIONS"),
    ]


@hookimpl
async def config_changed(host: Host) -> None:
    from openclaw_gateway.api import ACCOUNTS_CHANGED

    host.events.publish(ACCOUNTS_CHANGED, None)
