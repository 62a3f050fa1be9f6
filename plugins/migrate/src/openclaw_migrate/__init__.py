"""Move in from the TypeScript OpenClaw."""

from __future__ import annotations

import logging

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Host
    from openclaw_migrate import file_names
    from openclaw_migrate.cli import import_command


@hookimpl
def register_commands() -> list[Command]:
    return [Command("import", "Move in from the TypeScript OpenClaw.", import_command)]


@hookimpl
def gateway_start(host: Host) -> None:
    has_upstream = (host.paths.state / file_names.UPSTREAM_CONFIG).exists()
    if has_upstream and not (host.paths.data / file_names.JOURNAL).exists():
        logging.getLogger(__name__).warning(
            "%s holds the TypeScript OpenClaw's settings and conversations, which are not in use. "
            "To move in, stop this gateway and run `claw import`",
            host.paths.state,
        )
