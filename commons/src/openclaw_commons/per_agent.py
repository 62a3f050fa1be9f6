"""Settings that `agents.defaults` gives to every agent, and `agents.list` changes for one."""

from functools import cache, cached_property
from typing import Any, Generic, TypeVar, cast
from zoneinfo import ZoneInfo

from pydantic import Field, create_model

from openclaw import Config, Settings
from openclaw_commons.roster import AgentId
from openclaw_commons.zones import ZoneName

D = TypeVar("D", bound=Settings)
E = TypeVar("E", bound=Settings)


class PerAgent(Settings, Generic[D, E]):
    """A plugin's view of `agents`: its keys under `defaults`, and its keys in an entry of `list`.

    Declare `agents: PerAgent[Mine, Mine] = Field(default_factory=PerAgent[Mine, Mine])`.
    """

    at = "agents"

    defaults: D = cast(Any, None)  # `_section` gives it the real default.
    list: tuple[E, ...] = ()

    def __class_getitem__(cls, models: Any) -> Any:
        return _section(*models)

    @cached_property
    def entries(self) -> dict[str, E]:
        """Each listed agent's own keys, by its id."""
        return {vars(each)["id"]: each for each in self.list}

    def of(self, agent_id: str | None) -> D:
        """Return the defaults, with the keys that this agent sets laid over them."""
        entry = self.entries.get(agent_id or "")
        return overlay(self.defaults, entry) if entry else self.defaults


@cache
def _section(defaults: type[Settings], entry: type[Settings]) -> type[Settings]:
    listed: Any = create_model("AgentEntry", __base__=entry, id=(AgentId, ...))
    return create_model(
        "Agents",
        __base__=PerAgent,
        defaults=(defaults, Field(default_factory=defaults)),
        list=(tuple[listed, ...], ()),
    )


def overlay(base: D, changes: Settings) -> D:
    """Return `base` with each key that `changes` sets. Sections within are merged key by key."""
    update = {}
    for name in changes.model_fields_set & type(base).model_fields.keys():
        old, new = getattr(base, name), getattr(changes, name)
        is_section = isinstance(old, Settings) and isinstance(new, Settings)
        update[name] = overlay(old, new) if is_section else new
    return base.model_copy(update=update)


class UserZone(Settings):
    """The `userTimezone` key. A plugin that calls `user_zone` inherits it, to have it checked."""

    user_timezone: ZoneName | None = None


def user_zone(config: Config, agent_id: str | None = None) -> ZoneInfo | None:
    """Return the time zone of an agent's user, or the default one. None means the machine's."""
    name = config.get(PerAgent[UserZone, UserZone]).of(agent_id).user_timezone
    return ZoneInfo(name) if name else None
