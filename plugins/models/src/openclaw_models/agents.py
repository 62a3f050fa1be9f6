"""Which servers and credentials each agent has."""

import asyncio
from collections.abc import Iterator, Mapping
from pathlib import Path

from openclaw import Host
from openclaw_commons.roster import AgentHome, Roster, pick
from openclaw_models.contract import NoModel
from openclaw_models.credentials import AgentCredentials
from openclaw_models.registry import ModelRegistry
from openclaw_models.servers import ModelServer, find_servers
from openclaw_models.settings import ModelSettings


class AgentProviders:
    """Each agent's servers and credentials, as of `load`. No agent id means the default agent."""

    def __init__(self, host: Host) -> None:
        self.homes: dict[str, AgentHome] = {}
        self._host = host
        self._roster: Roster | None = None
        self._settings: ModelSettings | None = None
        self._shared: Mapping[str, ModelServer] = {}
        self._credentials: dict[Path, AgentCredentials] = {}
        self._registries: dict[Path, ModelRegistry] = {}

    @property
    def shared_servers(self) -> Mapping[str, ModelServer]:
        """Those of the config and the presets. It is another object after a config change."""
        settings = self._host.config.get(ModelSettings)
        if settings is not self._settings:
            self._shared = find_servers(self._host, settings.models.providers)
            self._settings = settings
        return self._shared

    def servers(self, agent_id: str | None) -> Mapping[str, ModelServer]:
        """Return the agent's own servers, and then the shared ones that have other ids."""
        if (registry := self.registry(agent_id)) and (own := registry.servers):
            return {**own, **self.shared_servers, **own}
        return self.shared_servers

    def all_servers(self) -> Iterator[ModelServer]:
        yield from self.shared_servers.values()
        for registry in self._registries.values():
            yield from registry.servers.values()

    def credentials(self, agent_id: str | None = None) -> AgentCredentials:
        return self._credentials[pick(self.homes, agent_id).agent_dir]

    def registry(self, agent_id: str | None) -> ModelRegistry | None:
        """Return None for an agent that was added a moment ago, and is not loaded yet."""
        if agent_id and agent_id not in self.homes:
            return None
        return self._registries[pick(self.homes, agent_id).agent_dir]

    def require_registry(self, agent_id: str | None) -> None:
        """Raise if the registry never loaded, so that its chats do not go to a shared server."""
        if (registry := self.registry(agent_id)) and registry.problem and not registry.servers:
            raise NoModel(registry.problem)

    async def load(self, *agent_ids: str | None) -> None:
        """Read what has changed in the files of these agents, or else of all."""
        await self._follow_roster()
        for agent_id in agent_ids or list(self.homes):
            folder = pick(self.homes, agent_id).agent_dir
            await self._credentials[folder].store.sync()
            await self._registries[folder].sync()

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for each in self._credentials.values()))

    async def _follow_roster(self) -> None:
        roster = self._host.config.get(Roster)
        if roster is self._roster:
            return
        homes = await asyncio.to_thread(roster.homes, self._host.paths)
        for folder in (home.agent_dir for home in homes.values()):
            if folder not in self._credentials:
                credentials = AgentCredentials(self._host, folder)
                await asyncio.to_thread(credentials.cooldowns.load)
                self._credentials.setdefault(folder, credentials)
                self._registries.setdefault(folder, ModelRegistry(self._host, folder))
        self._roster, self.homes = roster, homes
