"""The config keys that this plugin reads."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from openclaw import Host, Settings
from openclaw_commons.names import Names, channels
from openclaw_commons.roster import AgentId
from openclaw_commons.zones import ZoneName, known_zone
from openclaw_scheduler.durations import parse_duration


def _interval(text: str) -> str:
    text = f"{text}m" if text.isdigit() else text
    parse_duration(text)
    return text


def _time_of_day(text: str) -> str:
    hours, _, minutes = text.strip().partition(":")
    is_time = hours.isdigit() and minutes.isdigit() and int(minutes) < 60
    if not is_time or (int(hours), int(minutes)) > (24, 0):
        raise ValueError('expected a time of day such as "08:00"')
    return f"{int(hours):02}:{int(minutes):02}"


def _accounts(host: Host) -> list[str]:
    tables = (host.config.value(f"channels.{name}.accounts") for name in channels(host))
    return [id for table in tables for id in table or ()]


TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]
_ToolName = Annotated[
    str, Names("tool", lambda host: host.registry.tools, is_pattern=True, is_open=True)
]


class ActiveHours(Settings):
    start: TimeOfDay = "00:00"
    end: TimeOfDay = "24:00"
    timezone: Annotated[
        str, AfterValidator(lambda n: n if n in ("user", "local") else known_zone(n))
    ] = "user"


class HeartbeatOptions(Settings):
    every: Annotated[str, AfterValidator(_interval)] = "30m"
    target: Annotated[str, Names("channel", channels, ("last", "owner", "none"))] = "last"
    """`last` for the owner's chat, `none`, or a channel."""
    to: str | None = None
    account_id: Annotated[str, Names("channel account", _accounts, ("default",))] | None = None
    prompt: str | None = None
    model: str | None = None
    tools_allow: tuple[_ToolName, ...] | None = None
    timeout_seconds: PositiveFloat = 600
    active_hours: ActiveHours | None = None
    ack_max_chars: NonNegativeInt = 300


class _Options(Settings):
    user_timezone: ZoneName | None = None
    heartbeat: HeartbeatOptions | None = None


class _Entry(_Options):
    id: AgentId


class _Agents(Settings):
    defaults: _Options = Field(default_factory=_Options)
    list: tuple[_Entry, ...] = ()


class CronOptions(Settings):
    enabled: bool = True
    max_concurrent_runs: PositiveInt = 2


class SchedulerSettings(Settings):
    cron: CronOptions = Field(default_factory=CronOptions)
    agents: _Agents = Field(default_factory=_Agents)

    def zone_of(self, agent_id: str) -> str | None:
        own = (each.user_timezone for each in self.agents.list if each.id == agent_id)
        return next(own, None) or self.agents.defaults.user_timezone

    def heartbeats(self, default_agent: str) -> dict[str, HeartbeatOptions]:
        """Those of the agents that have a `heartbeat` of their own, else the default agent's."""
        usual = self.agents.defaults.heartbeat or HeartbeatOptions()
        own = {
            each.id: usual.model_copy(
                update={name: getattr(options, name) for name in options.model_fields_set}
            )
            for each in self.agents.list
            if (options := each.heartbeat)
        }
        return own or {default_agent: usual}
