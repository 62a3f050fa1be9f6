"""Settings that name what this install lacks: a channel, a provider, a tool, a skill or a plugin.

Only what grants or chooses is taken out. A denial stays, for the day when that thing is installed.
"""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from openclaw import Host
from openclaw_migrate.config.agents import with_defaults
from openclaw_migrate.config.models import presets, provider_of
from openclaw_migrate.config.plugins import SEARCH_ENGINES
from openclaw_migrate.config.section import ConfigSection
from openclaw_migrate.config.tools import deny
from openclaw_migrate.config.validation import EXTRAS
from openclaw_migrate.upstream.files import as_dict, as_list

_BY_CHANNEL = (
    "session.resetByChannel",
    "messages.queue.byChannel",
    "messages.queue.debounceMsByChannel",
)
# These are offered only once they are set up, so a host does not list them.
_OCCASIONAL_TOOLS = ("message", "group:messaging", "web_fetch", "web_search", "group:web")


def has_channel(host: Host, name: object) -> bool:
    """Whether a channel is installed, or is one of our extras and so may yet be."""
    return str(name).lower() in (*host.registry.channels, *EXTRAS)


def prune_references(config: ConfigSection, host: Host, skill_folders: Iterable[Path]) -> None:
    _channels(config, host)
    _agents(config)
    _models(config, host)
    _memory(config, host)
    _transcribers(config)
    _tools(config, host)
    _skills(config, [*skill_folders, *(each.path for each in host.registry.skills.values())])
    if (engine := config.get("tools.web.search.provider")) not in (None, *SEARCH_ENGINES):
        config.discard("tools.web.search.provider", f"there is no search engine {engine} here")


def _prune(section: ConfigSection, key: str, kind: str, is_known: Callable[[str], object]) -> bool:
    """Cut a list or a table down to the names that are known. Return whether that emptied it."""
    given = section.get(key)
    if not isinstance(given, list | dict):
        return False
    if not (lacking := [str(each) for each in given if not is_known(str(each))]):
        return False
    kept = [each for each in given if str(each) not in lacking]
    section.put(key, kept if isinstance(given, list) else {name: given[name] for name in kept})
    section.note_skip(key, f"there is no such {kind} here: {', '.join(lacking)}")
    return not kept


def _channels(config: ConfigSection, host: Host) -> None:
    def is_known(text: str) -> bool:
        return "${" in text or has_channel(host, text.partition(":")[0])

    for key in _BY_CHANNEL:
        _prune(config, key, "channel", lambda name: name == "webchat" or is_known(name))
    _prune(config, "commands.ownerAllowFrom", "channel", is_known)
    for person in list(as_dict(config.get("session.identityLinks"))):
        _prune(config / "session.identityLinks", person, "channel", is_known)
    for binding in reversed(list(config.each("bindings"))):
        if (name := binding.get("match.channel")) and not is_known(str(name)):
            binding.drop(f"there is no channel {name} here")
    for agent in with_defaults(config):
        target = agent.get("heartbeat.target")
        if target not in (None, "last", "none") and not is_known(str(target)):
            agent.put("heartbeat.target", "none", f"none, since there is no channel {target} here")
            for key in ("heartbeat.to", "heartbeat.accountId"):
                agent.pop(key)


def _agents(config: ConfigSection) -> None:
    ids = [str(each.get("id")) for each in config.each("agents.list")] or ["main"]
    for agent in with_defaults(config):
        _prune(agent, "subagents.allowAgents", "agent", lambda name: name.lower() in ("*", *ids))


def _models(config: ConfigSection, host: Host) -> None:
    ours = as_dict(host.config.value("models.providers", resolved=False))
    declared = (*as_dict(config.get("models.providers")), *ours, *presets(host))
    providers = {name.lower() for name in declared}

    def is_known(ref: object) -> bool:
        return "${" in str(ref) or provider_of(ref) in (None, *providers)

    _prune(config, "auth.order", "provider", providers.__contains__)
    _prune(config, "agents.defaults.models", "provider", lambda r: "/" in r and is_known(r))
    for agent in with_defaults(config):
        _prune(agent, "model.fallbacks", "provider", is_known)
        primary, fallbacks = agent.get("model.primary"), as_list(agent.get("model.fallbacks"))
        if fallbacks and not is_known(primary):
            why = f"{fallbacks[0]}, the first fallback, since {primary} has no provider here"
            agent.put("model.primary", fallbacks.pop(0), why)
        for key in ("heartbeat.model", "subagents.model"):
            if not is_known(ref := agent.get(key)):
                agent.discard(key, f"{ref} has no provider here, so the agent's own model is used")


def _memory(config: ConfigSection, host: Host) -> None:
    known = ("builtin", "core", "none", *host.registry.memory_backends)
    for key in ("plugins.slots.memory", "memory.backend"):
        name = str(config.get(key) or "core")
        if name.lower().removeprefix("openclaw-").removeprefix("memory-") not in known:
            config.discard(key, f"{name} is not installed here, so the built-in search is used")
    for agent in with_defaults(config):
        search = agent / "memorySearch"
        if (name := search.get("provider")) not in (None, "auto", "none", *host.registry.embedders):
            why = f"keywords alone, since there is no embedder {name} here"
            search.put("provider", "none", why)
            for key in ("model", "remote"):
                search.pop(key)


def _transcribers(config: ConfigSection) -> None:
    media = config / "tools.media"
    entries = [*media.each("models"), *media.each("audio.models")]
    programs = [each for each in entries if each.get("type") == "cli" or each.get("command")]
    for entry in reversed(programs):
        entry.drop("no program is run to read media here")
    if programs and len(programs) == len(entries):  # Or a hosted one might be picked instead.
        media.put("audio.enabled", False, "switched off, since only a local program heard audio")


def _tools(config: ConfigSection, host: Host) -> None:
    tools = host.registry.tools.values()
    names = [*_OCCASIONAL_TOOLS, *(t.name for t in tools), *(f"group:{t.group}" for t in tools)]

    def is_known(pattern: str) -> bool:
        if config.get("mcp.servers") and re.search(r"__|\*|^group:mcp$", pattern):
            return True
        return any(fnmatchcase(name, pattern.lower()) for name in names)

    for holder in (config, *config.each("agents.list")):
        if _prune(holder, "tools.allow", "tool", is_known):
            deny(holder / "tools", ["*"], "denies all, since none of the allowed tools is here")


def _skills(config: ConfigSection, folders: list[Path]) -> None:
    patterns = ("SKILL.md", "*/SKILL.md", "*/*/SKILL.md")
    names: set[str] = set()
    for file in (file for folder in folders for each in patterns for file in folder.glob(each)):
        text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
        names |= {file.parent.name, *re.findall(r"""(?:^name|skillKey)\W+([\w.-]+)""", text, re.M)}
    off = {each.key[-1] for each in config.each("skills.entries") if each.get("enabled") is False}
    _prune(config, "skills.entries", "skill", (names | off).__contains__)
    if config.get("skills.allowBundled") == []:  # Upstream takes that for all, and we for none.
        config.pop("skills.allowBundled")
    _prune(config, "skills.allowBundled", "skill", names.__contains__)
    for agent in with_defaults(config):
        _prune(agent, "skills", "skill", names.__contains__)
