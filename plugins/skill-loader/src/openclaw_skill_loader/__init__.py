"""Finds SKILL.md folders and offers them to OpenClaw agents."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Method, PromptSection, Service, Settings, SlashCommand
    from openclaw_skill_loader import service, settings
    from openclaw_skill_loader.checks import check_skills
    from openclaw_skill_loader.cli import skills
    from openclaw_skill_loader.prompt import build_section, skill_command
    from openclaw_skill_loader.status import skills_status


@hookimpl
def register_commands() -> list[Command]:
    return [Command("skills", "List, inspect and check skills.", skills)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.SkillSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return list(service.SERVICES)


@hookimpl
async def register_prompt_sections() -> list[PromptSection]:
    return [PromptSection("skills", build_section)]


@hookimpl
async def register_slash_commands() -> list[SlashCommand]:
    summary = "List the skills, or use one: /skill NAME [request]"
    return [SlashCommand("skill", summary, skill_command)]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [Method("skills.status", skills_status, scope="operator.read")]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("skills", check_skills)]
