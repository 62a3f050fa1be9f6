"""The names of agents and message sources that the agent's settings are checked against."""

from collections.abc import Iterable
from typing import Annotated

from openclaw import Host
from openclaw_commons.names import Names, channels
from openclaw_commons.roster import MAIN, Roster


def agents(host: Host) -> Iterable[str]:
    return [each.id for each in host.config.get(Roster).list] or [MAIN]


_BUILT_IN_SOURCES = ("webchat", "cli", "gateway", "node", "cron", "heartbeat", "canvas")

SourceName = Annotated[str, Names("channel", channels, _BUILT_IN_SOURCES)]
"""Where a message comes from."""
