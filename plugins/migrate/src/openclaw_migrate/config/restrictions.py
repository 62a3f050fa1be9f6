"""Upstream's restrictions that have no key here. What each one restricts is switched off."""

from collections.abc import Iterable

from openclaw import ClawError, Host
from openclaw_migrate.config.agents import with_defaults
from openclaw_migrate.config.section import ConfigSection, format_key
from openclaw_migrate.config.tools import SESSION_TOOLS, deny
from openclaw_migrate.upstream.files import as_dict, as_list

_SENDING = ("actions.sendMessage", "actions.messages")
_CROSSING = ("crossContext.allowWithinProvider", "crossContext.allowAcrossProviders")
_SHARED_WITH_CHANNELS = {
    "messages.groupChat.historyLimit": "historyLimit",
    "agents.defaults.mediaMaxMb": "mediaMaxMb",
    "channels.defaults.contextVisibility": "contextVisibility",
    "channels.defaults.heartbeatVisibility": "heartbeatVisibility",
}


def translate(config: ConfigSection, host: Host) -> None:
    channels = [each for each in config.each("channels") if each.key[-1] in host.registry.channels]
    for key, name in _SHARED_WITH_CHANNELS.items():
        if channels and (value := config.pop(key)) is not None:
            for channel in channels:
                if channel.get(name) is None:
                    channel.put(name, value)
    _require_proxy(config, host, channels)
    for channel in channels:
        for account in (channel, *channel.each("accounts")):
            _limit_context(account, channel)
            _limit_account(config, account)
    for holder in (config, *config.each("agents.list")):
        _limit_message_tool(holder / "tools")
    _limit_other_agents(config)
    _limit_features(config)


def _in_place_of(section: ConfigSection, key: str) -> str:
    return f"in place of {format_key((section / key).key)}, which cannot be applied here"


def _require_proxy(config: ConfigSection, host: Host, channels: list[ConfigSection]) -> None:
    """Stop if upstream has a proxy that is not in the environment, which model calls follow."""
    is_on = config.get("proxy.enabled")
    is_general = is_on is not False and (is_on or config.get("proxy.proxyUrl"))
    keys = [(config / "proxy").key] if is_general else []
    keys += [
        (each / "request.proxy").key
        for each in config.each("models.providers")
        if each.get("request.proxy.mode") == "explicit-proxy"
    ]
    if keys and not (host.env.get("HTTPS_PROXY") or host.env.get("https_proxy")):
        raise ClawError(
            f"upstream's {format_key(keys[0])} sends requests through a proxy. So that they do "
            f"not go around it, set HTTPS_PROXY and HTTP_PROXY in {host.paths.state / '.env'} "
            "first. Nothing was imported."
        )
    if is_general:
        deny(config / "tools", ["group:web"], _in_place_of(config, "proxy"))
        for channel in (each for each in channels if not each.get("proxy")):
            url = config.get("proxy.proxyUrl") or host.env.get("HTTPS_PROXY")
            channel.put("proxy", url or host.env["https_proxy"], "upstream's general proxy")


def _limit_context(account: ConfigSection, channel: ConfigSection) -> None:
    visibility = account.get("contextVisibility") or channel.get("contextVisibility")
    why = _in_place_of(account, "contextVisibility")
    if visibility == "allowlist_quote":
        account.put("historyLimit", 0, f"0, {why}")
    elif visibility not in (None, "all"):  # Here a reply brings what it quotes, whoever wrote it.
        account.put("groupPolicy", "disabled", f"disabled, {why}")


def _limit_account(config: ConfigSection, account: ConfigSection) -> None:
    for key in _SENDING:
        if account.get(key) is False:
            deny(config / "tools", ["message"], f"denies `message`, {_in_place_of(account, key)}")
    if account.get("heartbeatVisibility.showAlerts") is False:
        _silence_heartbeats(with_defaults(config), _in_place_of(account, "heartbeatVisibility"))
    limits_group_dms = account.get("dm.groupEnabled") is False or account.get("dm.groupChannels")
    if limits_group_dms and account.get("groupPolicy") == "open":
        account.put("groupPolicy", "allowlist", f"allowlist, {_in_place_of(account, 'dm')}")
    if any(room.get("allowBots") is False for room in account.each("channels")):
        account.put("allowBots", False, "false, since one of its rooms kept bots out")
    if _has_owner_who_may_not_approve(config, account):
        why = f"switched off, {_in_place_of(account, 'execApprovals.approvers')}"
        deny(config / "tools", ["exec"], why)


def _has_owner_who_may_not_approve(config: ConfigSection, account: ConfigSection) -> bool:
    approvers = {str(each).split(":")[-1] for each in account.items("execApprovals.approvers")}
    if (named := config.get("commands.ownerAllowFrom")) is None:
        channel = config.child(*account.key[:2])
        owners = account.items("allowFrom") or channel.items("allowFrom")
    else:
        owners = [each for each in named if each.startswith(f"{account.key[1]}:")]
    return bool(approvers and {str(each).split(":")[-1] for each in owners} - {"*", *approvers})


def _silence_heartbeats(agents: Iterable[ConfigSection], why: str) -> None:
    for agent in agents:
        if agent.key[-1] == "defaults" or agent.get("heartbeat"):
            agent.put("heartbeat.target", "none", f"none, {why}")


def _limit_message_tool(tools: ConfigSection) -> None:
    actions = tools.items("message.actions.allow")
    switches = ("allowCrossContextSend", *_CROSSING)
    is_confined = any(tools.get(f"message.{key}") is False for key in switches)
    if is_confined or (actions and "send" not in actions):
        deny(tools, ["message"], f"denies `message`, {_in_place_of(tools, 'message')}")


def _limit_other_agents(config: ConfigSection) -> None:
    """Deny the session tools where `subagents.allowAgents` would open more than upstream did."""
    between = config / "tools.agentToAgent"
    is_limited = (
        between.get("enabled") is False
        or {*map(str, between.items("allow"))} - {"*"}
        or config.get("tools.sessions.visibility") == "agent"
    )
    for agent in with_defaults(config):
        if is_limited and agent.get("subagents.allowAgents"):
            tools = (config if agent.key[-1] == "defaults" else agent) / "tools"
            why = "denies the session tools, which upstream kept from other agents"
            deny(tools, SESSION_TOOLS, why)


def _limit_features(config: ConfigSection) -> None:
    for agent in with_defaults(config):
        if agent.get("heartbeat.directPolicy") == "block":
            agents = with_defaults(config) if agent.key[-1] == "defaults" else [agent]
            _silence_heartbeats(agents, _in_place_of(agent, "heartbeat.directPolicy"))
    audio = config / "tools.media.audio"
    rules = (as_dict(each).get("action") for each in as_list(audio.get("scope.rules")))
    if "deny" in (audio.get("scope.default"), *rules):
        audio.put("enabled", False, f"switched off, {_in_place_of(audio, 'scope')}")
    search = config / "tools.web.search"
    if search.get(key := "openaiCodex.allowedDomains"):
        search.put("enabled", False, f"switched off, {_in_place_of(search, key)}")
