"""Which agent a message is for."""

from dataclasses import dataclass

from openclaw import ChannelMessage, Host
from openclaw_commons.roster import Roster
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.settings import Binding, BindingMatch, DmScope, MessagingSettings

TIERS = ("peer", "parentPeer", "anyPeer", "guild+roles", "guild", "team", "account", "channel")


@dataclass(frozen=True)
class BindingResult:
    """One binding tried on a message: the tier in which it matches, or why it does not."""

    index: int
    binding: Binding
    tier: str | None
    mismatch: str | None


@dataclass(frozen=True)
class AgentChoice:
    """The agent that a message goes to, and the bindings that decided it."""

    agent_id: str
    dm_scope: DmScope
    winner: BindingResult | None
    results: list[BindingResult]


def choose_agent(host: Host, account: ChannelAccount, message: ChannelMessage) -> AgentChoice:
    settings = host.config.get(MessagingSettings)
    results = []
    for index, binding in enumerate(settings.bindings):
        mismatch = _mismatch(binding.match, account, message)
        tier = None if mismatch else _tier(binding.match, account, message)
        results.append(BindingResult(index, binding, tier, mismatch))
    matching = (each for each in results if each.tier)
    if not (winner := min(matching, key=lambda each: TIERS.index(each.tier), default=None)):
        return AgentChoice(default_agent(host), settings.session.dm_scope, None, results)
    own_scope = winner.binding.session.dm_scope if winner.binding.session else None
    scope = own_scope or settings.session.dm_scope
    return AgentChoice(winner.binding.agent_id, scope, winner, results)


def default_agent(host: Host) -> str:
    # Not `Roster.home`, which looks at the disk.
    entries = host.config.get(Roster).list
    return next((each.id for each in entries if each.default), entries[0].id if entries else "main")


def _mismatch(match: BindingMatch, account: ChannelAccount, message: ChannelMessage) -> str | None:
    if match.channel.lower() != account.channel.name:
        return f"it is for the channel {match.channel}"
    if match.account_id not in ("*", account.id):
        return f"it is for the account {match.account_id}"
    if match.peer and not _peer_tier(match, account, message):
        return f"it is for the {match.peer.kind} peer {match.peer.id}"
    if match.guild_id and match.guild_id != message.guild_id:
        return f"it is for the guild {match.guild_id}"
    if match.team_id and match.team_id != message.team_id:
        return f"it is for the team {match.team_id}"
    if match.roles and set(match.roles).isdisjoint(message.roles):
        return f"it needs one of the roles {', '.join(match.roles)}"
    return None


def _tier(match: BindingMatch, account: ChannelAccount, message: ChannelMessage) -> str | None:
    if match.peer:
        return _peer_tier(match, account, message)
    if match.guild_id:
        return "guild+roles" if match.roles else "guild"
    if match.team_id:
        return "team"
    return "channel" if match.account_id == "*" else "account"


def _peer_tier(match: BindingMatch, account: ChannelAccount, message: ChannelMessage) -> str | None:
    assert match.peer
    is_direct = message.kind == "direct"
    if is_direct != (match.peer.kind in ("direct", "dm")):
        return None
    if match.peer.id == "*":
        return "anyPeer"
    wanted = account.normalise(match.peer.id)
    chats = (message.chat_id, *message.chat_aliases)
    if is_direct:
        return "peer" if wanted in (message.sender_id, *chats, *message.sender_aliases) else None
    if message.thread_id is None:
        return "peer" if wanted in chats else None
    in_full = (f"{chat}:{account.channel.thread_word}:{message.thread_id}" for chat in chats)
    if match.peer.id in (message.thread_id, *in_full):
        return "peer"
    return "parentPeer" if wanted in chats else None
