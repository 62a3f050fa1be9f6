"""Commands that inspect and configure an OpenClaw install."""

from __future__ import annotations

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    import asyncio
    import logging

    from openclaw import Check, Host
    from openclaw_admin import checks, config_names, privacy
    from openclaw_admin import config_editor as config_editor  # The core's `Config` calls it.
    from openclaw_admin.config import config_command
    from openclaw_admin.doctor import doctor_command
    from openclaw_admin.plugins.cli import plugins_command


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("config", "Read, change and check the config.", config_command),
        Command("doctor", "Look for problems, and say how to fix them.", doctor_command),
        Command("plugins", "List, install and write plugins.", plugins_command),
    ]


@hookimpl
async def register_checks() -> tuple[Check, ...]:
    return checks.CHECKS


@hookimpl
async def gateway_start(host: Host) -> None:
    await config_changed(host)
    await asyncio.to_thread(privacy.make_private, host.paths)


@hookimpl
async def config_changed(host: Host) -> None:
    for warning in config_names.unknown_names(host):
        logging.getLogger(__name__).warning("%s: %s", host.paths.config, warning)
