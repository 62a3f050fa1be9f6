"""What `claw doctor` checks of the agents."""

import asyncio
import os
from collections.abc import Iterator

from openclaw import ClawError, Finding, Host, did_you_mean
from openclaw_agent.context import workspace
from openclaw_agent.gate.policy import matches
from openclaw_agent.gate.sourced import sourced_tools
from openclaw_agent.profiles import AgentProfile, AgentProfiles
from openclaw_commons.names import is_near_miss


async def check_workspaces(host: Host) -> list[Finding]:
    profiles = AgentProfiles(host).all().values()
    return await asyncio.to_thread(lambda: [f for each in profiles for f in _inspect(each)])


def _inspect(profile: AgentProfile) -> Iterator[Finding]:
    folder, agent = profile.home.workspace, f"agent {profile.home.id}"
    if not folder.exists():
        yield Finding("ok", f"{agent}: `claw up` will create the workspace {folder}")
        return
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        fix = "Make it a folder that you can write to, or set the agent's `workspace`."
        yield Finding("error", f"{agent}: the workspace {folder} cannot be written", fix)
        return
    for part in workspace.read_parts(profile):
        try:
            workspace.read_file(folder / part.name)
        except ClawError as error:
            fix = f"Mend or remove {folder / part.name}."
            yield Finding("error", f"{agent}: {part.name} is left out: {error}", fix)
            continue
        sizes = (
            f"{agent}: {part.name}: {part.raw_chars:,} characters raw, {len(part.text):,} injected"
        )
        if part.raw_chars == len(part.text):
            yield Finding("ok", sizes)
        else:
            fix = (
                "Shorten it, or raise agents.defaults.bootstrapMaxChars or bootstrapTotalMaxChars."
            )
            yield Finding("warning", f"{sizes} (truncated)", fix)


async def check_tool_lists(host: Host) -> list[Finding]:
    """Warn of names that match no tool, since a misspelt one in a deny list denies nothing."""
    tools = await sourced_tools(host) | host.registry.tools
    names = {*tools, *(f"group:{tool.group}" for tool in tools.values() if tool.group)}
    policies = [each for profile in AgentProfiles(host).all().values() for each in profile.policies]
    patterns = {name for each in policies for name in (*each.allow, *each.guest_allow)}
    # To deny a tool that is not installed is no mistake, unless the name is nearly one that is.
    denied = {name for each in policies for name in each.deny}
    patterns |= {name for name in denied if is_near_miss(name, names)}
    return [
        Finding(
            "warning",
            f"a tool list names {pattern!r}, which matches no tool",
            f"Correct or remove it.{did_you_mean(pattern, names)}",
        )
        for pattern in sorted(patterns)
        if not any(matches(tool, [pattern]) for tool in tools.values())
    ]
