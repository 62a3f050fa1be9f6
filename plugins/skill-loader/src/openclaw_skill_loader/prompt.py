"""The list of skills in the system prompt, and the `/skill` command."""

import asyncio
import os
from pathlib import Path

from openclaw import ClawError, Forward, Host, PromptPart, Run, ToolCall
from openclaw_skill_loader.library import Skill, SkillCatalog, slug
from openclaw_skill_loader.service import library_of
from openclaw_skill_loader.settings import SkillLimits, SkillSettings

_OPENING = (
    "## Skills\n"
    "If a skill fits the task, read its file first. {baseDir} in it means its folder.\n"
    "<available_skills>\n"
)
_CLOSING = "</available_skills>"
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def offered(catalog: SkillCatalog) -> list[Skill]:
    return [skill for skill in catalog.eligible if not skill.manifest.disable_model_invocation]


def items_that_fit(catalog: SkillCatalog, limits: SkillLimits) -> dict[str, str]:
    """Return the prompt's lines by skill name. The lowest in precedence are the first to go."""
    room = limits.max_skills_prompt_chars - len(_OPENING + _CLOSING)
    items: dict[str, str] = {}
    for skill in offered(catalog)[: limits.max_skills_in_prompt]:
        item = _item(skill)
        if (room := room - len(item)) < 0:
            break
        items[skill.name] = item
    return items


def _item(skill: Skill) -> str:
    values = {"name": skill.name, "description": skill.manifest.description, "location": skill.file}
    tags = (f"<{tag}>{str(text).translate(_ESCAPES)}</{tag}>" for tag, text in values.items())
    return f"<skill>{''.join(tags)}</skill>\n"


async def build_section(host: Host, run: Run) -> list[PromptPart]:
    catalog = await library_of(host).catalog(run.agent_id, run.workspace)
    limits = host.config.get(SkillSettings).skills.limits
    return await asyncio.to_thread(_parts, catalog, limits, host.paths.state)


def _parts(catalog: SkillCatalog, limits: SkillLimits, state: Path) -> list[PromptPart]:
    if not catalog.eligible:
        return []
    items = items_that_fit(catalog, limits)
    # Those that are not listed are readable too, since /skill can still call on them.
    folders = (skill.file.parent for skill in catalog.eligible)
    managed = (state / "skills").resolve()  # Closed to file tools even within the workspace.
    part = PromptPart(
        name="skills",
        text=f"{_OPENING}{''.join(items.values())}{_CLOSING}" if items else "",
        readable=tuple(
            each
            for each in folders
            if each.is_relative_to(managed) or not each.is_relative_to(catalog.workspace)
        ),
    )
    return [part]


async def skill_command(host: Host, run: Run, text: str) -> str | Forward | ToolCall:
    catalog = await library_of(host).catalog(run.agent_id, run.workspace)
    if not (words := text.split(maxsplit=1)):
        return _menu(catalog)
    name, request = words[0], "".join(words[1:])
    try:
        skill = catalog.find(name)
        if skill.obstacles:
            return f"{skill.name} is off: {'; '.join(each.reason for each in skill.obstacles)}."
        if not skill.manifest.user_invocable:
            return f"{skill.name} is only for the agent to choose (user-invocable is false)."
        if skill.manifest.command_dispatch and skill.manifest.command_tool:
            return _tool_call(host, skill, skill.manifest.command_tool, request)
        instructions = await asyncio.to_thread(skill.instructions)
    except ClawError as error:
        return str(error)
    opening = f"Follow the skill {skill.name}, whose files are in {skill.file.parent}."
    closing = f"\n\nMy request: {request}" if request else ""
    return Forward(f"{opening}\n\n<instructions>\n{instructions}\n</instructions>{closing}")


def _menu(catalog: SkillCatalog) -> str:
    lines = sorted(
        f"- {slug(skill.name)}: {skill.manifest.description[:120]}"
        for skill in catalog.eligible
        if skill.manifest.user_invocable
    )
    if not lines:
        return "No skill is ready. `claw skills check` says why."
    return "\n".join(["Use one with /skill NAME [request]:", *lines])


def _tool_call(host: Host, skill: Skill, tool_name: str, request: str) -> ToolCall:
    arguments = {"command": request, "commandName": slug(skill.name), "skillName": skill.name}
    tool = host.registry.tools.get(tool_name)
    if tool and (known := tool.parameters.get("properties")) is not None:
        arguments = {name: value for name, value in arguments.items() if name in known}
    return ToolCall(id=f"skill_{os.urandom(6).hex()}", name=tool_name, arguments=arguments)
