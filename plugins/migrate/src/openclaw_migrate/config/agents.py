"""The roster, sessions, queues and heartbeats."""

import os
from collections.abc import Iterator
from pathlib import Path

from openclaw import Paths
from openclaw_migrate.config.section import ConfigSection
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import as_dict

_MODES_LIKE_STEER = ("queue", "steer-backlog", "steer+backlog", "interrupt")
_UPSTREAMS_DEFAULT = "as upstream has it by default"


def with_defaults(config: ConfigSection) -> Iterator[ConfigSection]:
    yield config / "agents.defaults"
    yield from config.each("agents.list")


def normalise_agent_list(config: ConfigSection) -> None:
    """Convert the form of later releases, which key agents by id and name the default apart."""
    if entries := as_dict(config.pop("agents.entries")):
        config.put("agents.list", [{"id": name} | as_dict(each) for name, each in entries.items()])
    config.pop("agents.ownership")
    default = config.pop("agents.defaults.systemAgent.agentId")
    heartbeat_agent = config.pop("agents.defaults.heartbeat.agentId")
    config.move("memory.search", "agents.defaults.memorySearch")
    for agent in config.each("agents.list"):
        agent.put("id", str(agent.get("id") or "main").strip().lower())
        agent.move("memory.search", "memorySearch")
        agent.move("identity.name", "name")
        if default:
            agent.pop("default")
            if agent.get("id") == default:
                agent.put("default", True)
        if agent.get("id") == heartbeat_agent != default and not agent.get("heartbeat"):
            agent.put("heartbeat.every", config.get("agents.defaults.heartbeat.every") or "30m")


def relocate_folders(
    config: ConfigSection, directory: UpstreamDirectory, paths: Paths
) -> list[Path]:
    """Make folders within upstream's directory relative to ours, and return the workspaces."""

    def place(section: ConfigSection, name: str, folder: Path) -> Path:
        folder = Path(os.path.normpath(folder))
        is_within = folder.is_relative_to(directory.root) and folder != directory.root
        section.put(name, (folder.relative_to(directory.root) if is_within else folder).as_posix())
        return folder

    def given(section: ConfigSection, name: str) -> Path | None:
        text = section.get(name)
        return directory.find(text) if isinstance(text, str) and text and "${" not in text else None

    defaults, agents = config / "agents.defaults", list(config.each("agents.list"))
    shared = given(defaults, "workspace")
    usual, at_home = directory.root / "workspace", paths.home / ".openclaw" / "workspace"
    if shared:
        usual = place(defaults, "workspace", shared)
    elif not defaults.get("workspace") and not usual.exists() and at_home.is_dir():
        is_ours = at_home == paths.state / "workspace"
        usual = at_home if is_ours else place(defaults, "workspace", at_home)
    default = next((each for each in agents if each.get("default")), agents[0] if agents else None)
    workspaces = [usual]
    for agent in agents:
        name = agent.get("id")
        if folder := given(agent, "agentDir"):
            place(agent, "agentDir", folder)
        own = shared / name if shared else directory.root / f"workspace-{name}"
        # In later releases even the default agent may have a folder by its name.
        may_be_named = agent is not default or (directory.is_sqlite and len(agents) > 1)
        if folder := given(agent, "workspace"):
            workspaces.append(place(agent, "workspace", folder))
        elif not agent.get("workspace") and may_be_named and own.is_dir():
            workspaces.append(place(agent, "workspace", own))
        elif not agent.get("workspace") and agent is not default:
            workspaces.append(directory.root / f"workspace-{name}")
    return workspaces


def translate_sessions(config: ConfigSection, *, is_sqlite: bool) -> None:
    session = config / "session"
    session.pop("store")
    if session.get("dmScope") is None:
        session.put("dmScope", "main", f"main, {_UPSTREAMS_DEFAULT}: owners share one conversation")
    session.move("resetByType.dm", "resetByType.direct")
    if session.get("idleMinutes") and not session.get("reset"):
        session.put("reset", {"mode": "idle", "idleMinutes": session.pop("idleMinutes")})
    if is_sqlite and not session.get("reset"):
        session.put("reset.mode", "off", f"off, {_UPSTREAMS_DEFAULT}")
    for rule in (session / "reset", *session.each("resetByType"), *session.each("resetByChannel")):
        if rule.get("mode") == "none":
            rule.put("mode", "off")


def map_queue_modes(config: ConfigSection) -> None:
    queue = config / "messages.queue"
    by_channel = queue / "byChannel"
    for section, name in ((queue, "mode"), *((by_channel, each) for each in by_channel.data)):
        if (mode := section.get(name)) in _MODES_LIKE_STEER:
            section.put(name, "steer", f"{mode} becomes steer, the nearest mode")


def translate_heartbeats(config: ConfigSection, *, is_sqlite: bool) -> None:
    if not is_sqlite and config.get("agents.defaults.heartbeat.target") is None:
        config.put("agents.defaults.heartbeat.target", "none", f"none, {_UPSTREAMS_DEFAULT}")
    for agent in with_defaults(config):
        if agent.get("heartbeat.target") == "owner":
            agent.put("heartbeat.target", "last")
