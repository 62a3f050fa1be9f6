"""What `claw doctor` checks of the agents and their stored conversations."""

import asyncio
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from openclaw import ClawError, Finding, Host, Paths, did_you_mean, write_atomically
from openclaw_agent.context import workspace
from openclaw_agent.gate.policy import matches
from openclaw_agent.gate.sourced import sourced_tools
from openclaw_agent.profiles import AgentProfile, AgentProfiles
from openclaw_agent.sessions.entries import VERSION, HeaderEntry, encode_line, header_of
from openclaw_agent.sessions.locations import index_path, transcript_path
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.store import open_store, readable_sessions
from openclaw_agent.storage.usage import megabytes, sizes
from openclaw_commons.agent_files import TRANSCRIPTS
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
        raw, injected = part.raw_chars, len(part.text)
        sizes = f"{agent}: {part.name}: {raw:,} characters raw, {injected:,} injected"
        fix = "Shorten it, or raise agents.defaults.bootstrapMaxChars or bootstrapTotalMaxChars."
        if raw == injected:
            yield Finding("ok", sizes)
        else:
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


async def check_conversations(host: Host) -> list[Finding]:
    agents, index = await sizes(host), index_path(host.paths)
    findings = [
        Finding(
            "ok",
            f"agent {each.agent_id}: transcripts take {megabytes(each.transcripts)}, and files "
            f"{megabytes(each.attachments + each.guest_files)}; `claw storage` has more",
        )
        for each in agents
    ]
    if any(each.conversations for each in agents) and not await asyncio.to_thread(index.exists):
        fix = "`claw up` or `claw doctor --fix` rebuilds the session index from the transcripts."
        findings.append(Finding("warning", f"{index} is missing", fix, partial(_rebuild, host)))
    return findings


async def _rebuild(host: Host) -> str:
    async with open_store(host.paths) as store:
        count = await rebuild_if_new(host, store)
    return f"the session index is rebuilt from the transcripts. Conversations found: {count}"


async def check_transcripts(host: Host) -> list[Finding]:
    """Check that each transcript can be opened, and says whose it is."""
    return await asyncio.to_thread(lambda: list(_transcript_findings(host.paths)))


def _transcript_findings(paths: Paths) -> Iterator[Finding]:
    in_use = {
        transcript_path(paths, each.key, each.session_id): each for each in readable_sessions(paths)
    }
    for path in sorted(paths.state.glob(TRANSCRIPTS)):
        try:
            path.open("rb").close()
        except FileNotFoundError:
            continue
        except OSError as error:
            fix = "See that it is a file of yours, and that its disk works."
            yield Finding("error", f"{path} cannot be read: {error.strerror}", fix)
            continue
        if header := header_of(path):
            if header.version > VERSION:
                yield Finding("error", f"{path} was written by a newer release", "Upgrade claw.")
        elif session := in_use.get(path):  # Any other may be upstream's.
            yield Finding(
                "error",
                f"{path} is damaged: it has lost its first line, and perhaps more",
                "Restore a backup, or stop the gateway and run `claw doctor --fix`.",
                partial(asyncio.to_thread, _restore_header, path, session),
            )


def _restore_header(path: Path, session: SessionRecord) -> str:
    write_atomically(path, encode_line(HeaderEntry.of(session)) + path.read_bytes())
    return f"{path} has its first line again. Lines that cannot be read are skipped"
