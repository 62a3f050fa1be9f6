"""Run the gateway as a system service, and read its log."""

from __future__ import annotations

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw_service.cli import service
    from openclaw_service.logs import show_logs


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("service", "Keep the gateway running.", service),
        Command("logs", "Show or follow the gateway's log.", show_logs),
    ]
