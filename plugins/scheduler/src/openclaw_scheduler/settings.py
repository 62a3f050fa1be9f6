"""The config keys that this plugin reads, and the name of its database."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from openclaw import Host, Settings
from openclaw_commons.names import Names, channels
from openclaw_commons.per_agent import PerAgent, UserZone
from openclaw_commons.zones import known_zone
from openclaw_scheduler.durations import parse_duration

STORE_FILE = "scheduler.sqlite"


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
    """The part of the day in which the heartbeat runs."""

    start: TimeOfDay = "00:00"
    end: TimeOfDay = "24:00"
    timezone: Annotated[
        str, AfterValidator(lambda n: n if n in ("user", "local") else known_zone(n))
    ] = "user"


class HeartbeatOptions(Settings):
    """An agent's `heartbeat` section."""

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


class _AgentOptions(UserZone):
    heartbeat: HeartbeatOptions | None = None


class CronOptions(Settings):
    """The `cron` section."""

    enabled: bool = True
    max_concurrent_runs: PositiveInt = 2


class SchedulerSettings(Settings):
    """The scheduler's part of the config."""

    cron: CronOptions = Field(default_factory=CronOptions)
    agents: PerAgent[_AgentOptions, _AgentOptions] = Field(
        default_factory=PerAgent[_AgentOptions, _AgentOptions]
    )

    def heartbeats(self, default_agent: str) -> dict[str, HeartbeatOptions]:
        """Return the options of each agent with its own `heartbeat`, else the default agent's."""
        usual = self.agents.defaults.heartbeat or HeartbeatOptions()
        own = {  # Not `agents.of`: an agent's `activeHours` replaces the default one as a whole.
            id: usual.model_copy(
                update={name: getattr(options, name) for name in options.model_fields_set}
            )
            for id, entry in self.agents.entries.items()
            if (options := entry.heartbeat)
        }
        return own or {default_agent: usual}
