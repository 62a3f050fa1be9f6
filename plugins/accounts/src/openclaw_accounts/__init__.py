"""Accounts and their tokens, for a gateway that a team shares."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Method, Service, Settings
    from openclaw_accounts import settings
    from openclaw_accounts.cli import accounts
    from openclaw_accounts.service import check_accounts, open_accounts, reload
    from openclaw_accounts.store import MIGRATIONS
    from openclaw_commons.versions import version_check
    from openclaw_gateway import api as gateway


@hookimpl
def register_commands() -> list[Command]:
    return [Command("accounts", "Give other people access.", accounts)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.AccountSettings


# First, since of two plugins that offer a service the later is disabled, and this one guards entry.
@hookimpl(priority=100)
async def register_services() -> list[Service[Any]]:
    return [Service(gateway.ACCOUNTS, open_accounts)]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [Method("accounts.reload", reload)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("accounts", check_accounts), version_check("accounts.sqlite", MIGRATIONS)]


@hookimpl
async def config_changed(host: Host) -> None:
    host.events.publish(gateway.ACCOUNTS_CHANGED, None)
