"""Which tools and commands a caller may use. The gate is given its tools from here."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from openclaw import Caller, ClawError, Host, ModelRefused, Run, SlashCommand, Tool, describe_error
from openclaw_agent.profiles import AgentProfile

GUEST_FILES = ("AGENTS.md", "SOUL.md", "IDENTITY.md")

RELAY_PREFIX = "relay:"
"""Starts the id of a run that another run asked for. It may ask for no more, so chains end."""

REPORT_PREFIX = "report:"
"""Starts the id of a run that reads a sub-agent's report."""

_PRESETS = {
    "minimal": (),
    "coding": (
        "group:fs",
        "group:runtime",
        "group:sessions",
        "group:memory",
        "group:web",
        "group:mcp",
    ),
    "messaging": ("group:messaging", "group:sessions", "group:mcp"),
    "full": ("*",),
}
_UPSTREAM_NAMES = {"bundle-mcp": "group:mcp"}


def tools_for(
    host: Host, profile: AgentProfile, run: Run, sourced: Mapping[str, Tool]
) -> dict[str, Tool]:
    """Return the run's tools, by name, so that the order never changes the prompt."""
    tools = sorted({**sourced, **host.registry.tools}.items())
    general, own = profile.policies
    preset = _PRESETS[own.profile or general.profile or "full"]
    allow_lists = [preset, general.allow or ("*",), own.allow or ("*",)]
    if run.tools is not None:
        allow_lists.append(run.tools)
    allow_lists = [each for each in allow_lists if "*" not in each]
    denied = (*general.deny, *own.deny, *(["group:sessions"] if is_subagent(run) else ()))
    for_guests = (*general.guest_allow, *own.guest_allow)
    is_guest, is_colleague = run.caller.is_guest, run.caller.is_remote_session
    return {
        name: tool
        for name, tool in tools
        if not (denied and matches(tool, denied))
        and all(matches(tool, each) for each in allow_lists)
        and (
            not is_guest
            or tool.guest_safe
            or (is_colleague and tool.colleague_safe)
            or matches(tool, for_guests)
        )
    }


def matches(tool: Tool, patterns: Iterable[str]) -> bool:
    return _is_named(tool.name, tool.group, tuple(patterns))


@lru_cache(maxsize=4096)  # Every turn asks the same of every tool.
def _is_named(name: str, group: str | None, patterns: tuple[str, ...]) -> bool:
    return any(
        _UPSTREAM_NAMES.get(pattern, pattern) == f"group:{group}"
        or fnmatchcase(name.lower(), pattern)
        for pattern in map(str.lower, patterns)
    )


def is_subagent(run: Run) -> bool:
    return run.session_key.startswith(f"agent:{run.agent_id}:subagent:")


def answers_an_agent(run: Run) -> bool:
    """Whether another session reads the reply, which then gets no notices or tool summaries."""
    return is_subagent(run) or run.id.startswith(RELAY_PREFIX)


def speaks_for_owner(caller: Caller) -> bool:
    """Whether the caller may use the owner's commands, as the owner in a group still may."""
    return caller.is_owner and not caller.is_remote_session


def explain_failure(host: Host, caller: Caller, error: Exception) -> str:
    """Say why a run failed. Causes name paths, servers and accounts, which are not for guests."""
    if caller.is_guest and not isinstance(error, ModelRefused):
        return "this message could not be answered; the reason is in the owner's log"
    return host.secrets.redact(describe_error(error))


def may_command(caller: Caller, command: SlashCommand) -> bool:
    return command.guest_safe or speaks_for_owner(caller)


def check_may_manage(caller: Caller, command: str) -> None:
    if not caller.may_manage:
        raise ClawError(f"/{command} needs the scope operator.admin, which this connection lacks")
