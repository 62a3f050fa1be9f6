"""When sweeps are due, in the user's time zone."""

from math import inf
from zoneinfo import ZoneInfo

from openclaw import Config
from openclaw_commons.cron import next_cron_time
from openclaw_commons.per_agent import user_zone
from openclaw_dreaming.settings import DreamingSettings


def sweep_zone(config: Config, agent_id: str) -> ZoneInfo | None:
    """Return Dreaming's own zone, or else the user's. None means the machine's."""
    name = config.get(DreamingSettings).timezone
    return ZoneInfo(name) if name else user_zone(config, agent_id)


def next_sweep(config: Config, agent_id: str, after: float) -> float:
    """Return the time of the next sweep in seconds since the epoch, or `inf` for never."""
    expression = config.get(DreamingSettings).frequency
    time_ms = next_cron_time(expression, int(after * 1000), sweep_zone(config, agent_id))
    return inf if time_ms is None else time_ms / 1000
