"""What the gateway says about the host that it runs in."""

from __future__ import annotations

import os
from collections.abc import Sequence

from openclaw import CONVERSATIONS, MESSAGING, AgentInfo, Caller, ChannelStatus, Host, SessionQuery
from openclaw_gateway import VERSION
from openclaw_gateway.protocol.system import (
    AgentHealth,
    AgentModel,
    AgentRow,
    ChannelHealth,
    ConfigState,
    GatewayState,
    Health,
    Heartbeat,
    ModelDefaults,
    PluginRow,
    SessionTally,
    Status,
    StatusSessions,
)
from openclaw_gateway.seams import HEARTBEATS
from openclaw_gateway.service import GATEWAY


def agents(host: Host) -> Sequence[AgentInfo]:
    conversations = host.services.get(CONVERSATIONS)
    return conversations.agents() if conversations else ()


def default_agent(host: Host) -> AgentInfo | None:
    return next((agent for agent in agents(host) if agent.is_default), None)


def main_key(agent: AgentInfo) -> str:
    return agent.main_session_key.removeprefix(f"agent:{agent.id}:")


def model_defaults(agent: AgentInfo | None) -> ModelDefaults:
    if not agent or not agent.model:
        return ModelDefaults()
    provider, _, model = agent.model.partition("/")
    return ModelDefaults(model_provider=provider, model=model, context_tokens=agent.context_window)


def agent_rows(host: Host) -> tuple[AgentRow, ...]:
    return tuple(
        AgentRow(
            id=agent.id,
            name=agent.name,
            workspace=str(agent.workspace),
            model=AgentModel(primary=agent.model, fallbacks=agent.fallbacks),
            problem=agent.problem,
        )
        for agent in agents(host)
    )


def plugin_rows(host: Host) -> tuple[PluginRow, ...]:
    return tuple(PluginRow(**plugin._asdict()) for plugin in host.plugins)


async def health(host: Host) -> Health:
    began = host.clock.now_ms()
    itself = Caller(user_id="owner", is_owner=True, source_channel="gateway")
    rows = []
    for agent in agents(host):
        query = SessionQuery(agent_id=agent.id, limit=0)
        _, count = await host.services[CONVERSATIONS].sessions(itself, query)
        path = os.path.relpath(agent.sessions_dir, host.paths.state)  # noqa: ASYNC240
        tally = SessionTally(path=path, count=count)
        beat = _heartbeat(host, agent.id)
        rows.append(
            AgentHealth(
                agent_id=agent.id, is_default=agent.is_default, heartbeat=beat, sessions=tally
            )
        )
    default = next((row for row in rows if row.is_default), None)
    channels: dict[str, ChannelHealth] = {}
    # Of a channel's accounts, one that is not connected speaks for it.
    for each in sorted(await _accounts(host), key=lambda each: each.enabled and not each.connected):
        if each.enabled or each.channel not in channels:
            channels[each.channel] = ChannelHealth(**vars(each))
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
        sessions=default.sessions if default else SessionTally(),
    )


def _heartbeat(host: Host, agent_id: str) -> Heartbeat:
    if (intervals := host.services.get(HEARTBEATS)) and (found := intervals().get(agent_id)):
        return Heartbeat(enabled=True, every=found[0], every_ms=found[1])
    return Heartbeat()


async def status(host: Host) -> Status:
    gateway, config, redact = host.services[GATEWAY], host.config, host.secrets.redact
    current = await gateway.check_health()
    return Status(
        runtime_version=VERSION,
        gateway=GatewayState(
            urls=await gateway.urls(),
            pid=os.getpid(),
            uptime_ms=gateway.uptime_ms,
            auth_mode=gateway.auth.mode,
            tls_fingerprint=gateway.tls_fingerprint,
            connections=len(gateway.hub.connections),
            pending_devices=len(gateway.devices.pending()),
            state_dir=str(host.paths.state),
        ),
        default_agent_id=current.default_agent_id,
        agents=agent_rows(host),
        sessions=StatusSessions(
            paths=tuple(str(agent.sessions_dir) for agent in agents(host)),
            count=sum(agent.sessions.count for agent in current.agents),
            defaults=model_defaults(default_agent(host)),
        ),
        plugins=plugin_rows(host),
        channel_summary=tuple(
            f"{each.channel}/{each.account_id}: {each.state}. {each.detail}".removesuffix(". ")
            for each in await _accounts(host)
        ),
        config=ConfigState(
            path=str(host.paths.config),
            error=redact(str(config.error)) if config.error else None,
            warnings=tuple(map(redact, [*config.warnings, *gateway.warnings])),
        ),
    )


async def _accounts(host: Host) -> Sequence[ChannelStatus]:
    messaging = host.services.get(MESSAGING)
    return await messaging.status() if messaging else ()
