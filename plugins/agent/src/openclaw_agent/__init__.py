"""The OpenClaw agent: loop, sessions, queues, prompt and tool gate."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    import openclaw
    from openclaw import Check, Host, Method, PromptSection, Service, Settings, SlashCommand, Tool
    from openclaw_agent import service, session_tools, settings, slash
    from openclaw_agent.checks import (
        check_conversations,
        check_tool_lists,
        check_transcripts,
        check_workspaces,
    )
    from openclaw_agent.cli import agents, show_storage
    from openclaw_agent.context import prompt
    from openclaw_agent.gate.methods import list_grants, revoke_grant
    from openclaw_agent.runtime import runtime_of
    from openclaw_agent.sessions.store import MIGRATIONS
    from openclaw_approvals import api as approvals
    from openclaw_commons.versions import version_check


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("agents", "List and add agents.", agents),
        Command("storage", "Show what conversations take of the disk.", show_storage),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.AgentSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [service.SERVICE]


@hookimpl
async def register_tools() -> list[Tool]:
    return session_tools.TOOLS


@hookimpl
async def register_prompt_sections() -> list[PromptSection]:
    return prompt.SECTIONS


@hookimpl
async def register_slash_commands() -> list[SlashCommand]:
    return slash.COMMANDS


@hookimpl
async def register_methods() -> list[Method[Any]]:
    scope, needs = approvals.SCOPE, openclaw.CONVERSATIONS
    return [
        Method("exec.approval.grants", list_grants, scope=scope, needs=needs),
        Method("exec.approval.revoke", revoke_grant, scope=scope, needs=needs),
    ]


@hookimpl
async def register_checks() -> list[Check]:
    return [
        Check("workspace", check_workspaces),
        Check("tool lists", check_tool_lists),
        Check("conversations", check_conversations),
        Check("transcripts", check_transcripts),
        version_check("agent.sqlite", MIGRATIONS),
    ]


@hookimpl
async def config_changed(host: Host) -> None:
    await runtime_of(host).apply_config()


@hookimpl
async def gateway_stop(host: Host) -> None:
    grace_seconds = host.config.get(settings.AgentSettings).agents.defaults.shutdown_grace_seconds
    await runtime_of(host).queues.suspend(grace_seconds)
