"""What `claw doctor` checks of the channels."""

from collections.abc import Iterator

from openclaw import Finding, Host, did_you_mean
from openclaw_commons.roster import Roster
from openclaw_messaging.accounts import ChannelAccount, configured_accounts, install_hint
from openclaw_messaging.inbound.admission import configured_owners
from openclaw_messaging.settings import MessagingSettings
from openclaw_messaging.stores import read_senders


async def check_channels(host: Host) -> list[Finding]:
    settings = host.config.get(MessagingSettings)
    agents = [each.id for each in host.config.get(Roster).list] or ["main"]
    accounts = configured_accounts(host)
    findings = [*_packages(host), *_bindings(settings, agents, accounts)]
    pairings = await read_senders(host, lambda store: store.pairings()) if accounts else None
    paired_owners = {(each.channel, each.account_id) for each in pairings or () if each.is_owner}
    for account in (each for each in accounts if each.settings.enabled):
        has_owner = account.key in paired_owners or any(
            configured_owners(settings, account, agent) for agent in agents
        )
        faults = list(_account(account, has_owner))
        findings += faults or [Finding("ok", f"{account.name} is set up")]
    return findings


def _packages(host: Host) -> Iterator[Finding]:
    sections = host.config.value("channels")
    for name in sections if isinstance(sections, dict) else ():
        if name not in host.registry.channels:
            message = f"channels.{name} is configured, but no plugin provides it"
            yield Finding("error", message, install_hint(host, name))


def _bindings(
    settings: MessagingSettings, agents: list[str], accounts: list[ChannelAccount]
) -> Iterator[Finding]:
    for index, binding in enumerate(settings.bindings):
        name, match = f"bindings[{index}]", binding.match
        if binding.agent_id not in agents:
            hint = did_you_mean(binding.agent_id, agents)
            fix = f"Run `claw agents add {binding.agent_id}`.{hint}"
            message = f"{name} names the unknown agent {binding.agent_id!r}, so its messages fail"
            yield Finding("error", message, fix)
        ids = [each.id for each in accounts if each.channel.name == match.channel.lower()]
        if not ids or match.account_id not in ("*", *ids):
            message = f"{name} is for a {match.channel} account that is not set up"
            yield Finding("warning", message, "Correct it, or run `claw channels add`.")


def _account(account: ChannelAccount, has_owner: bool) -> Iterator[Finding]:
    name, settings = account.name, account.settings
    if account.problem:
        yield Finding("error", f"{name} cannot start", f"{account.problem}.")
    if settings.dm_policy != "disabled" and "*" in settings.allow_from:
        message = f"{name} answers anyone's direct messages, at your cost"
        yield Finding("warning", message, 'Take "*" out of allowFrom, unless that is meant.')
    elif settings.dm_policy == "open":
        message = f'{name} has dmPolicy open, which lets nobody new in without "*" in allowFrom'
        yield Finding("warning", message, 'Add "*" to allowFrom, or set dmPolicy to pairing.')
    tables = (settings.groups, settings.channels, settings.guilds)
    if any("*" in table and table["*"].trusted for table in tables):
        message = f"{name} trusts every group with your memory and files"
        yield Finding("warning", message, "Set `trusted` on single groups instead.")
    if not has_owner:
        fix = "Put your id in allowFrom, or write to the bot and `claw pairing approve --owner`."
        yield Finding("warning", f"{name} names no owner, so every sender is a guest", fix)
