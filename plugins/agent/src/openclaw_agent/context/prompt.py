"""The system prompt: built once from every plugin's sections, then kept for the session."""

import asyncio
import logging
from collections.abc import Sequence

from openclaw import Host, PromptPart, PromptSection, Run
from openclaw_agent.context import workspace
from openclaw_agent.gate.policy import GUEST_FILES, is_subagent
from openclaw_agent.gate.sourced import offers_of, sourced_tools
from openclaw_agent.profiles import AgentProfile, AgentProfiles
from openclaw_agent.sessions.entries import PromptSnapshot
from openclaw_commons.private import make_folder

log = logging.getLogger(__name__)

SECTION_SECONDS = 15

_BASICS = """\
You are a personal assistant that runs on your owner's own machine.
Your working directory is {workspace}.
The gateway puts the time, in brackets, before each message; do not write it yourself.
When a message needs no answer, reply with exactly NO_REPLY."""
_GUEST = (
    "This conversation is not private to your owner. Act for them only as far as a guest may ask."
)
_SUBAGENT = (
    "You are a sub-agent with one task. Your last message is your report; nobody can answer you."
)


async def take_snapshot(host: Host, run: Run) -> PromptSnapshot:
    sections = sorted(host.registry.prompt_sections.values(), key=lambda s: (s.order, s.name))
    parts: list[PromptPart] = []
    for section in sections:
        if run.caller.is_guest and not section.guest_safe:
            continue
        try:
            async with host.clock.timeout(SECTION_SECONDS):
                parts += PromptSnapshot(parts=tuple(await section.build(host, run))).parts
        except Exception:
            log.exception("the prompt's %s section is left out", section.name)
    return PromptSnapshot(parts=tuple(parts), tools=offers_of(await sourced_tools(host)))


def system_prompt(parts: Sequence[PromptPart]) -> str:
    return "\n\n".join(
        f"## {part.name}\n\n{part.text.strip()}" if part.name in workspace.FILES else part.text
        for part in parts
    )


def basics(opening: str, run: Run) -> PromptPart:
    """Return the prompt's first part, which says whom the agent is working for."""
    lines = [opening]
    lines += [_GUEST] if run.caller.is_guest else []
    lines += [_SUBAGENT] if is_subagent(run) else []
    return PromptPart(name="basics", text="\n".join(lines))


async def _basics(host: Host, run: Run) -> list[PromptPart]:
    # The path of a guest's folder would give away the owner's login and layout.
    folder = "a scratch folder" if run.caller.is_guest else run.workspace
    return [basics(_BASICS.format(workspace=folder), run)]


async def _project_context(host: Host, run: Run) -> list[PromptPart]:
    parts = await asyncio.to_thread(_read_workspace, AgentProfiles(host).get(run.agent_id), run)
    return [PromptPart(name="heading", text="# Project Context"), *parts] if parts else []


def _read_workspace(profile: AgentProfile, run: Run) -> list[PromptPart]:
    workspace.prepare(profile)
    workspace.remove_bootstrap_if_done(profile.home.workspace)
    if run.caller.is_guest:
        make_folder(run.workspace)
        return workspace.read_parts(profile, GUEST_FILES)
    may_meet_owner = not (is_subagent(run) or run.caller.in_group)
    names = [name for name in workspace.FILES if may_meet_owner or name != workspace.BOOTSTRAP]
    return workspace.read_parts(profile, names)


SECTIONS = [
    PromptSection("basics", _basics, order=0, guest_safe=True),
    PromptSection("workspace", _project_context, order=70, guest_safe=True),
]
