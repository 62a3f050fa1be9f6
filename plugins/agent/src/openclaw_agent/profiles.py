"""Each agent as the config now has it, and the session keys that belong to it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import TypeVar
from zoneinfo import ZoneInfo

from openclaw import ClawError, Host, ModelInfo, Settings
from openclaw_agent.settings import AgentEntry, AgentOptions, AgentSettings, ModelChoice, ToolPolicy
from openclaw_commons.roster import AgentHome, full_key, pick

S = TypeVar("S", bound=Settings)

DEFAULT_WINDOW = 200_000


@dataclass(frozen=True)
class Profile:
    home: AgentHome
    options: AgentOptions
    policies: tuple[ToolPolicy, ToolPolicy]
    """The gateway's and the agent's own. A tool must pass both."""

    @property
    def model(self) -> ModelChoice:
        model = self.options.model
        return model if isinstance(model, ModelChoice) else ModelChoice(primary=model)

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


class Profiles:
    """Worked out again only when the config has changed."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._source: AgentSettings | None = None
        self._homes: dict[str, AgentHome] = {}
        self._profiles: dict[str, Profile] = {}

    @property
    def settings(self) -> AgentSettings:
        return self._host.config.get(AgentSettings)

    def all(self) -> dict[str, Profile]:
        if (settings := self.settings) is not self._source:
            self._homes = settings.agents.homes(self._host.paths)
            entries = {entry.id: entry for entry in settings.agents.list}
            self._profiles = {}
            for name, home in self._homes.items():
                entry = entries.get(name) or AgentEntry(id=name)
                options = _overlay(settings.agents.defaults, entry)
                self._profiles[name] = Profile(home, options, (settings.tools, entry.tools))
            self._source = settings
        return self._profiles

    def get(self, agent_id: str | None) -> Profile:
        return self.all()[pick(self._homes, agent_id).id]

    def full_key(self, key: str | None, agent_id: str | None = None) -> str:
        main_key = self.settings.session.main_key.lower()
        return full_key(key, agent_id, lambda name: self.get(name).home.id, main_key)

    def is_main(self, key: str) -> bool:
        return key.split(":", 2)[2] == self.settings.session.main_key.lower()


def agent_of(key: str) -> str:
    return key.split(":", 2)[1]


def _overlay(base: S, changes: Settings) -> S:
    update = {}
    for name in changes.model_fields_set & type(base).model_fields.keys():
        old, new = getattr(base, name), getattr(changes, name)
        # An agent that names its model does not inherit another model's fallbacks.
        is_section = isinstance(old, Settings) and name != "model"
        update[name] = _overlay(old, new) if is_section else new
    return base.model_copy(update=update)
