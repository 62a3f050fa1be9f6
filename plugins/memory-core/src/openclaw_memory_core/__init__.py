"""An OpenClaw agent's memory: Markdown files, their scopes and their tools."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Method, PromptSection, Service, SessionInfo, Settings, Tool
    from openclaw_memory_core import api, service, settings, tools
    from openclaw_memory_core.checks import check_memory
    from openclaw_memory_core.cli import memory
    from openclaw_memory_core.methods import get_file, get_status, list_files, search_notes
    from openclaw_memory_core.prompt import build_section


@hookimpl
def register_commands() -> list[Command]:
    return [Command("memory", "Search and index memory.", memory)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.MemorySettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(api.MEMORY, service.open_service)]


@hookimpl
async def register_tools() -> list[Tool]:
    return [tools.memory_search, tools.memory_query, tools.memory_get, tools.memory_save]


@hookimpl
async def register_prompt_sections() -> list[PromptSection]:
    return [PromptSection("memory", build_section, order=75, guest_safe=True)]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [
        Method("memory.search", search_notes, scope="operator.read", needs=api.MEMORY),
        Method("memory.files", list_files, scope="operator.read", needs=api.MEMORY),
        Method("memory.get", get_file, scope="operator.read", needs=api.MEMORY),
        Method("memory.status", get_status, scope="operator.read", needs=api.MEMORY),
    ]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("memory", check_memory)]


@hookimpl
async def config_changed(host: Host) -> None:
    await service.service_of(host).searchers.close_outdated()


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    if reason == "deleted":
        await service.service_of(host).forget_session(session.agent_id, session.key)
