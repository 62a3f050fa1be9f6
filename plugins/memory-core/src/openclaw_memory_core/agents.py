"""Each agent's folders and memory settings, as the config has them."""

from datetime import date, datetime
from typing import NamedTuple

from openclaw import Host
from openclaw_commons.per_agent import user_zone
from openclaw_commons.roster import AgentHome, Roster
from openclaw_memory_core.settings import AgentMemorySettings, MemorySettings


class MemoryAgent(NamedTuple):
    """What memory needs to know of one agent."""

    home: AgentHome
    options: AgentMemorySettings
    backend: str

    def today(self, host: Host) -> date:
        return datetime.fromtimestamp(host.clock.now(), user_zone(host.config, self.home.id)).date()


def get_agent(host: Host, agent_id: str | None) -> MemoryAgent:
    """Return an agent, or with no id the default one."""
    return _agent(host, host.config.get(Roster).home(host.paths, agent_id))


def all_agents(host: Host) -> list[MemoryAgent]:
    return [_agent(host, home) for home in host.config.get(Roster).homes(host.paths).values()]


def _agent(host: Host, home: AgentHome) -> MemoryAgent:
    settings = host.config.get(MemorySettings)
    return MemoryAgent(home, settings.of(home.id), settings.backend)
