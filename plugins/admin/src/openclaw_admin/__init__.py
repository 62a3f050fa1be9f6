"""Commands that inspect and configure an OpenClaw install."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from openclaw import Check, Host


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("config", "Read, change and check the config.", f"{__name__}.config:config"),
        Command(
            "doctor", "Look for problems, and say how to fix them.", f"{__name__}.doctor:doctor"
        ),
        Command("plugins", "List, install and write plugins.", f"{__name__}.plugins.cli:plugins"),
    ]


@hookimpl
async def register_checks() -> tuple[Check, ...]:
    from openclaw_admin.checks import CHECKS

    return CHECKS


@hookimpl
async def gateway_start(host: Host) -> None:
    import asyncio

    from openclaw_admin import privacy

    await config_changed(host)
    await asyncio.to_thread(privacy.close, host.paths)


@hookimpl
async def config_changed(host: Host) -> None:
    import logging

    from openclaw_admin.names import unknown

    for warning in unknown(host):
        logging.getLogger(__name__).warning("%s: %s", host.paths.config, warning)
