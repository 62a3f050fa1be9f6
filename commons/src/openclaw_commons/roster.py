"""Which agents there are, and where each keeps its things."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from openclaw import ClawError, Paths, Settings, did_you_mean

MAIN = "main"
MAX_KEY_LENGTH = 512


def agent_id(text: str) -> str:
    """Return the id as it is used in keys and folder names."""
    normal = text.strip().lower() or MAIN
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", normal):
        raise ValueError("an agent id has up to 64 letters, digits, _ and -, such as `work`")
    return normal


AgentId = Annotated[str, AfterValidator(agent_id)]


@dataclass(frozen=True)
class AgentHome:
    """An agent's identity and folders."""

    id: str
    name: str | None
    is_default: bool
    workspace: Path
    agent_dir: Path
    """Its credentials, which no other agent shares."""
    sessions_dir: Path


class RosterDefaults(Settings):
    """The roster's keys under `agents.defaults`."""

    workspace: str | None = None


class RosterEntry(Settings):
    """The roster's keys in an entry of `agents.list`."""

    id: AgentId
    default: bool = False
    name: str | None = None
    workspace: str | None = None
    agent_dir: str | None = None


class RosterSection(Settings):
    """The `agents` section. A subclass reads more of it, and keeps the roster's checks."""

    defaults: RosterDefaults = Field(default_factory=RosterDefaults)
    list: tuple[RosterEntry, ...] = ()

    @model_validator(mode="after")
    def _check_unique(self, info: ValidationInfo) -> Self:
        ids = [entry.id for entry in self.list]
        if duplicates := {each for each in ids if ids.count(each) > 1}:
            raise ValueError(f"two agents in the list have the id {min(duplicates)!r}")
        owners: dict[Path, str] = {}
        for home in self.homes(info.context).values() if info.context else ():
            if (owner := owners.setdefault(home.agent_dir.resolve(), home.id)) != home.id:
                raise ValueError(
                    f"agents {owner!r} and {home.id!r} share an agentDir; "
                    "give each its own, or leave it out"
                )
        return self

    def homes(self, paths: Paths) -> dict[str, AgentHome]:
        entries = self.list or (RosterEntry(id=MAIN),)
        default = next((entry for entry in entries if entry.default), entries[0])
        homes: dict[str, AgentHome] = {}
        for entry in entries:
            own = paths.state / "agents" / entry.id
            usual = f"workspace-{entry.id}"
            if entry is default:
                usual = self.defaults.workspace or "workspace"
            agent_dir = paths.resolve(entry.agent_dir) if entry.agent_dir else own / "agent"
            homes[entry.id] = AgentHome(
                entry.id,
                entry.name,
                entry is default,
                paths.resolve(entry.workspace or usual),
                agent_dir,
                own / "sessions",
            )
        return homes

    def home(self, paths: Paths, name: str | None = None) -> AgentHome:
        """Return one agent's home, or with no name the default agent's."""
        return pick(self.homes(paths), name)


class Roster(RosterSection):
    """The configured agents, as `config.get(Roster)` returns them."""

    at = "agents"


def pick(homes: dict[str, AgentHome], name: str | None) -> AgentHome:
    if not name:
        return next(home for home in homes.values() if home.is_default)
    if home := homes.get(name.strip().lower()):
        return home
    hint = did_you_mean(name, homes) or f" The agents are: {', '.join(homes)}."
    raise ClawError(f"there is no agent {name!r}.{hint}")


def full_key(
    key: str | None, agent: str | None, choose: Callable[[str | None], str], main_key: str = MAIN
) -> str:
    """Return `agent:<id>:<name>`. `choose` gives the id for a key that does not hold one."""
    rest = (key or "").strip().lower() or MAIN
    if len(rest) > MAX_KEY_LENGTH or not rest.isprintable():
        raise ClawError(f"a session key has up to {MAX_KEY_LENGTH} printable characters")
    if rest.startswith("agent:"):
        named, _, rest = rest.removeprefix("agent:").partition(":")
        if not named or not rest:
            raise ClawError("a full session key has the form agent:<agent id>:<name>")
        if agent and agent.strip().lower() != named:
            raise ClawError(f"that session belongs to agent {named!r}, not {agent!r}")
    else:
        named = choose(agent)
    return f"agent:{named}:{main_key if rest == MAIN else rest}"
