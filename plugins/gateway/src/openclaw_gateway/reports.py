"""What the gateway reports of its host: health, agents and plugins."""

import os
from collections.abc import Sequence

from openclaw import CONVERSATIONS, MESSAGING, AgentInfo, Caller, ChannelStatus, Host, SessionQuery
from openclaw_client.api import AgentRow, Health, PluginRow
from openclaw_client.api import system as wire
from openclaw_gateway.extension_points import HEARTBEATS


class HealthMonitor:
    """Keeps the gateway's uptime, and the latest health with a count of its changes."""

    def __init__(self, host: Host) -> None:
        self._host, self._started = host, host.clock.monotonic()
        self.latest = Health()
        self.version = 0

    @property
    def uptime_ms(self) -> int:
        return int((self._host.clock.monotonic() - self._started) * 1000)

    async def check(self) -> Health:
        fresh = await _health(self._host)
        if (fresh.agents, fresh.channels) != (self.latest.agents, self.latest.channels):
            self.version += 1
        self.latest = fresh
        return fresh


def agents(host: Host) -> Sequence[AgentInfo]:
    conversations = host.services.get(CONVERSATIONS)
    return conversations.agents() if conversations else ()


def default_agent(host: Host) -> AgentInfo | None:
    return next((agent for agent in agents(host) if agent.is_default), None)


def main_key(agent: AgentInfo) -> str:
    return agent.main_session_key.removeprefix(f"agent:{agent.id}:")


def model_defaults(agent: AgentInfo | None) -> wire.ModelDefaults:
    if not agent or not agent.model:
        return wire.ModelDefaults()
    provider, _, model = agent.model.partition("/")
    return wire.ModelDefaults(
        model_provider=provider, model=model, context_tokens=agent.context_window
    )


def agent_rows(host: Host) -> tuple[AgentRow, ...]:
    return tuple(
        AgentRow(
            id=agent.id,
            name=agent.name,
            workspace=str(agent.workspace),
            model=wire.AgentModel(primary=agent.model, fallbacks=agent.fallbacks),
            problem=agent.problem,
        )
        for agent in agents(host)
    )


def plugin_rows(host: Host) -> tuple[PluginRow, ...]:
    return tuple(PluginRow(**plugin._asdict()) for plugin in host.plugins)


async def _health(host: Host) -> Health:
    began = host.clock.now_ms()
    itself = Caller(user_id="owner", is_owner=True, source_channel="gateway")
    rows = []
    for agent in agents(host):
        query = SessionQuery(agent_id=agent.id, limit=0)
        _, count = await host.services[CONVERSATIONS].sessions(itself, query)
        path = os.path.relpath(agent.sessions_dir, host.paths.state)  # noqa: ASYNC240
        tally = wire.SessionTally(path=path, count=count)
        beat = _heartbeat(host, agent.id)
        rows.append(
            wire.AgentHealth(
                agent_id=agent.id, is_default=agent.is_default, heartbeat=beat, sessions=tally
            )
        )
    default = next((row for row in rows if row.is_default), None)
    channels: dict[str, wire.ChannelHealth] = {}
    # Of a channel's accounts, one that is not connected speaks for it.
    accounts = await channel_accounts(host)
    for each in sorted(accounts, key=lambda each: each.enabled and not each.connected):
        if each.enabled or each.channel not in channels:
            channels[each.channel] = wire.ChannelHealth(**vars(each))
    now = host.clock.now_ms()
    return Health(
        channels=channels,
        channel_order=tuple(sorted(channels)),
        channel_labels={name: name.title() for name in channels},
        ts=now,
        duration_ms=now - began,
        heartbeat_seconds=(default.heartbeat.every_ms or 0) // 1000 if default else 0,
        default_agent_id=default.agent_id if default else None,
        agents=tuple(rows),
        sessions=default.sessions if default else wire.SessionTally(),
    )


def _heartbeat(host: Host, agent_id: str) -> wire.Heartbeat:
    if (intervals := host.services.get(HEARTBEATS)) and (found := intervals().get(agent_id)):
        return wire.Heartbeat(enabled=True, every=found[0], every_ms=found[1])
    return wire.Heartbeat()


async def channel_accounts(host: Host) -> Sequence[ChannelStatus]:
    messaging = host.services.get(MESSAGING)
    return await messaging.status() if messaging else ()
