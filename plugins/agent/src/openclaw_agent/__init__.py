"""The OpenClaw agent: loop, sessions, queues, prompt and tool gate."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from openclaw import (
        Check,
        Host,
        Method,
        PromptSection,
        Service,
        Settings,
        SlashCommand,
        Tool,
    )


@hookimpl
def register_commands() -> Iterable[Command]:
    return [
        Command("agents", "List and add agents.", "openclaw_agent.cli:agents"),
        Command(
            "storage",
            "Show what conversations take of the disk.",
            "openclaw_agent.storage.cli:storage",
        ),
    ]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_agent.settings import AgentSettings

    return AgentSettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw_agent.service import SERVICES

    return SERVICES


@hookimpl
async def register_tools() -> Iterable[Tool]:
    from openclaw_agent.session_tools import TOOLS

    return TOOLS


@hookimpl
async def register_prompt_sections() -> Iterable[PromptSection]:
    from openclaw_agent.context.prompt import SECTIONS

    return SECTIONS


@hookimpl
async def register_slash_commands() -> Iterable[SlashCommand]:
    from openclaw_agent.slash import COMMANDS

    return COMMANDS


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import CONVERSATIONS, Method
    from openclaw_approvals.api import SCOPE

    return [
        Method(
            f"exec.approval.{name}",
            f"openclaw_agent.gate.methods:{name}",
            scope=SCOPE,
            needs=CONVERSATIONS,
        )
        for name in ("grants", "revoke")
    ]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw_agent.checks import CHECKS

    return CHECKS


@hookimpl
async def config_changed(host: Host) -> None:
    from openclaw_agent.runtime import runtime_of
    from openclaw_agent.service import apply_config

    await apply_config(runtime_of(host))


@hookimpl
async def gateway_stop(host: Host) -> None:
    from openclaw_agent.runtime import runtime_of
    from openclaw_agent.service import suspend

    runtime = runtime_of(host)
    await suspend(runtime, runtime.parts.profiles.settings.agents.defaults.shutdown_grace_seconds)
