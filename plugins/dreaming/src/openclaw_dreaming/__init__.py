"""Promotes what an OpenClaw agent keeps recalling to its long-term memory."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Host, Service, Settings, SlashCommand
    from openclaw_dreaming import service, settings
    from openclaw_dreaming.cli import promote, rem_backfill
    from openclaw_dreaming.slash import dreaming_command
    from openclaw_memory_core import api


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("memory promote", "Review what is due for MEMORY.md.", promote),
        Command("memory rem-backfill", "Stage old notes for review.", rem_backfill),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.DreamingSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(service.DREAMING, service.DreamingService, after=(api.MEMORY,))]


@hookimpl
async def register_slash_commands() -> list[SlashCommand]:
    summary = "Consolidate memory: on, off or status."
    return [SlashCommand("dreaming", summary, dreaming_command, immediate=True)]


@hookimpl
async def config_changed(host: Host) -> None:
    host.services[service.DREAMING].follow_config()
