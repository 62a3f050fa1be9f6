"""`health`, `status` and the lists beside them."""

import os

from openclaw import ClawError, Host, MethodCall, NoParams
from openclaw_client.api import VERSION, AgentList, Health, PluginList, PresenceEntry, Status
from openclaw_client.api import system as wire
from openclaw_gateway import reports
from openclaw_gateway.server.dispatch import connection_of
from openclaw_gateway.service import GATEWAY


async def health(call: MethodCall, _: NoParams) -> Health:
    if call.caller.has_account:
        return Health(ts=call.host.clock.now_ms())
    return await call.host.services[GATEWAY].health.check()


async def status(call: MethodCall, _: NoParams) -> Status:
    return await status_of(call.host)


async def presence(call: MethodCall, _: NoParams) -> tuple[PresenceEntry, ...]:
    return call.host.services[GATEWAY].presence.entries(connection_of(call))


async def plugins(call: MethodCall, _: NoParams) -> PluginList:
    return PluginList(plugins=reports.plugin_rows(call.host))


async def agents(call: MethodCall, _: NoParams) -> AgentList:
    if (default := reports.default_agent(call.host)) is None:
        raise ClawError("this gateway has no agent")
    rows = reports.agent_rows(call.host)
    return AgentList(default_id=default.id, main_key=reports.main_key(default), agents=rows)


async def status_of(host: Host) -> Status:
    gateway, config, redact = host.services[GATEWAY], host.config, host.secrets.redact
    current = await gateway.health.check()
    warnings = [*config.warnings, *gateway.listener.warnings, *gateway.auth.warnings]
    return Status(
        runtime_version=VERSION,
        gateway=wire.GatewayState(
            urls=await gateway.listener.urls(),
            pid=os.getpid(),
            uptime_ms=gateway.health.uptime_ms,
            auth_mode=gateway.auth.mode,
            tls_fingerprint=gateway.listener.tls_fingerprint,
            connections=len(gateway.connections.all),
            pending_devices=len(gateway.devices.pending()),
            state_dir=str(host.paths.state),
        ),
        default_agent_id=current.default_agent_id,
        agents=reports.agent_rows(host),
        sessions=wire.StatusSessions(
            paths=tuple(str(agent.sessions_dir) for agent in reports.agents(host)),
            count=sum(agent.sessions.count for agent in current.agents),
            defaults=reports.model_defaults(reports.default_agent(host)),
        ),
        plugins=reports.plugin_rows(host),
        channel_summary=tuple(
            f"{each.channel}/{each.account_id}: {each.state}. {each.detail}".removesuffix(". ")
            for each in await reports.channel_accounts(host)
        ),
        config=wire.ConfigState(
            path=str(host.paths.config),
            error=redact(str(config.error)) if config.error else None,
            warnings=tuple(map(redact, warnings)),
        ),
    )
