"""A model of the user, and search over OpenClaw's memory, with Honcho."""

from __future__ import annotations

from typing import Any

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import (
        Check,
        Host,
        MemoryBackend,
        Message,
        Outcome,
        PromptSection,
        Run,
        Service,
        SessionInfo,
        Settings,
        Tool,
    )
    from openclaw_commons.versions import version_check
    from openclaw_memory_honcho import service, settings, tools
    from openclaw_memory_honcho.checks import check_honcho
    from openclaw_memory_honcho.index import open_index
    from openclaw_memory_honcho.store import MIGRATIONS


@hookimpl
def register_config() -> type[Settings]:
    return settings.HonchoSettings


@hookimpl
async def register_memory_backends() -> list[MemoryBackend]:
    return [MemoryBackend("honcho", open_index)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("honcho", check_honcho), version_check("honcho.sqlite", MIGRATIONS)]


@hookimpl
async def register_services(host: Host) -> list[Service[Any]]:
    is_on = host.config.get(settings.HonchoSettings).is_on
    return [Service(service.HONCHO, service.open_service)] if is_on else []


@hookimpl
async def register_prompt_sections(host: Host) -> list[PromptSection]:
    if not host.config.get(settings.HonchoSettings).shares_conversations:
        return []
    return [PromptSection("honcho", service.build_section, order=76)]


@hookimpl
async def register_tools(host: Host) -> list[Tool]:
    if not host.config.get(settings.HonchoSettings).shares_conversations:
        return []
    return [tools.honcho_ask, tools.honcho_context, tools.honcho_search_messages]


@hookimpl
async def agent_end(host: Host, run: Run, outcome: Outcome, messages: tuple[Message, ...]) -> None:
    if honcho := _running_service(host):
        await honcho.record(run, outcome, messages)


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    if reason == "deleted" and (honcho := _running_service(host)):
        await honcho.outbox.forget(session.key)


def _running_service(host: Host) -> service.HonchoService | None:
    """Return the service, without importing its module where Honcho is not set up."""
    return host.services.get(service.HONCHO) if "honcho" in host.registry.services else None
