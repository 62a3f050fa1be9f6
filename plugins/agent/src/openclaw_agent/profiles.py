"""Each agent's effective settings, and the session keys that belong to it."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from openclaw import AgentInfo, ClawError, Host, ModelInfo
from openclaw_agent.settings import AgentOptions, AgentSettings, ListedAgent, ModelChain, ToolPolicy
from openclaw_commons.per_agent import overlay
from openclaw_commons.roster import AgentHome, full_key, pick
from openclaw_models.api import MODELS

DEFAULT_WINDOW = 200_000


@dataclass(frozen=True)
class AgentProfile:
    """One agent's folders, options and tool policies."""

    home: AgentHome
    options: AgentOptions
    policies: tuple[ToolPolicy, ToolPolicy]
    """The gateway's and the agent's own. A tool must pass both."""

    @property
    def model(self) -> ModelChain:
        model = self.options.model
        return model if isinstance(model, ModelChain) else ModelChain(primary=model)

    def permit(self, model: ModelInfo) -> ModelInfo:
        """Return a model that was chosen by hand, or raise if the agent may not use it."""
        allowed = self.options.model_policy.allow
        if allowed and not any(
            fnmatchcase(model.ref.lower(), each.lower())
            for each in (*allowed, self.model.primary or "")
        ):
            raise ClawError(
                f"{model.ref} is not in this agent's modelPolicy.allow: {', '.join(allowed)}"
            )
        return model

    def window(self, model: ModelInfo) -> int:
        limits = (model.context_window, self.options.context_tokens)
        return min(filter(None, limits), default=DEFAULT_WINDOW)

    def local_time(self, epoch_ms: int) -> datetime:
        zone = self.options.user_timezone
        return datetime.fromtimestamp(epoch_ms / 1000).astimezone(ZoneInfo(zone) if zone else None)


class AgentProfiles:
    """Looks up agents in the config, and resolves them again only when it has changed."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._source: AgentSettings | None = None
        self._homes: dict[str, AgentHome] = {}
        self._profiles: dict[str, AgentProfile] = {}

    @property
    def settings(self) -> AgentSettings:
        return self._host.config.get(AgentSettings)

    def all(self) -> dict[str, AgentProfile]:
        if (settings := self.settings) is not self._source:
            self._homes = settings.agents.homes(self._host.paths)
            entries = {entry.id: entry for entry in settings.agents.list}
            self._profiles = {}
            for name, home in self._homes.items():
                entry = entries.get(name) or ListedAgent(id=name)
                options = overlay(settings.agents.defaults, entry)
                if entry.model:  # It does not inherit another model's fallbacks.
                    options = options.model_copy(update={"model": entry.model})
                self._profiles[name] = AgentProfile(home, options, (settings.tools, entry.tools))
            self._source = settings
        return self._profiles

    def get(self, agent_id: str | None) -> AgentProfile:
        return self.all()[pick(self._homes, agent_id).id]

    def full_key(self, key: str | None, agent_id: str | None = None) -> str:
        main_key = self.settings.session.main_key.lower()
        return full_key(key, agent_id, lambda name: self.get(name).home.id, main_key)

    def is_main(self, key: str) -> bool:
        return key.split(":", 2)[2] == self.settings.session.main_key.lower()

    def describe(self, profile: AgentProfile) -> AgentInfo:
        home, model, problem = profile.home, None, None
        try:
            model = self._host.services[MODELS].resolve(profile.model.primary, home.id)
        except ClawError as error:
            problem = str(error)
        return AgentInfo(
            id=home.id,
            name=home.name,
            is_default=home.is_default,
            main_session_key=self.full_key(None, home.id),
            workspace=home.workspace,
            sessions_dir=home.sessions_dir,
            model=model.ref if model else None,
            fallbacks=profile.model.fallbacks,
            context_window=profile.window(model) if model else None,
            problem=problem,
        )


def agent_of(key: str) -> str:
    return key.split(":", 2)[1]
