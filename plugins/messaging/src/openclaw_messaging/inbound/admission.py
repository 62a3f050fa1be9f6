"""Who may speak, with what rights, and in which conversation. Nothing here has side effects."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from openclaw import Caller, ChannelMessage, Host
from openclaw_messaging import keys
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.channel_settings import Room
from openclaw_messaging.inbound.bindings import AgentChoice, choose_agent
from openclaw_messaging.settings import MessagingSettings
from openclaw_messaging.stores.senders import PairedRole

Action = Literal["run", "overhear", "pair", "refuse"]


@dataclass(frozen=True)
class Admission:
    """The decision about one incoming message."""

    action: Action
    """Start a turn, only add it to the group's history, offer a pairing code, or ignore it."""
    rule: str
    """Why, in words."""
    caller: Caller
    agent: AgentChoice
    session_key: str
    system_prompt: str | None
    """The owner's instructions for the group."""


class _Rooms:
    """The config entries that cover a group message, the narrowest first."""

    def __init__(self, account: ChannelAccount, message: ChannelMessage) -> None:
        self._account = account
        self._entries: list[Room] = []
        self.is_named = False
        """An entry names it by id, rather than by `*`."""
        settings = account.settings
        guild = self._enter(settings.guilds, message.guild_id) if message.guild_id else None
        inner = guild.channels if guild else {}
        in_guild = self._enter(inner, message.chat_id, *message.chat_aliases)
        chats = {**settings.channels, **settings.groups}
        chat = self._enter(chats, message.chat_id, *message.chat_aliases)
        if message.thread_id and (room := chat or in_guild):
            is_named = self.is_named
            self._enter(room.topics, message.thread_id)
            self.is_named = is_named  # Anyone can give a group of their own a topic of that id.
        self.is_listed = bool(chat or in_guild or (guild and not inner))
        self.has_list = bool(settings.groups or settings.channels or settings.guilds)

    def get(self, *names: str) -> Any:
        values = (getattr(room, name) for room in self._entries for name in names)
        return next((value for value in values if value is not None), None)

    def _enter(self, table: Mapping[str, Room], *ids: str) -> Room | None:
        named = (k for k in table if k != "*" and {k, self._account.normalise(k)} & {*ids})
        key = next(named, None)
        self.is_named = self.is_named or key is not None
        found = [table[each] for each in (key, "*") if each is not None and each in table]
        self._entries[:0] = found
        return found[0] if found else None


def admit(
    host: Host,
    account: ChannelAccount,
    message: ChannelMessage,
    paired: PairedRole,
    agent_id: str | None = None,
) -> Admission:
    """Decide what happens to a message. An `agent_id` overrides the bindings' choice."""
    agent = choose_agent(host, account, message)
    agent = replace(agent, agent_id=agent_id or agent.agent_id)
    settings = host.config.get(MessagingSettings)
    ids = (message.sender_id, *message.sender_aliases)
    owns = message.is_self or is_owner(settings, account, ids, agent.agent_id, paired)
    links = settings.session.identity_links.items()
    name = next((n for n, each in links if account.is_listed(ids, account.own_entries(each))), None)
    rooms = None if message.kind == "direct" else _Rooms(account, message)
    caller = Caller(
        user_id=f"linked:{name}" if name else f"{account.channel.name}:{message.sender_id}",
        source_channel=account.channel.name,
        is_owner=owns,
        in_group=rooms is not None,
        is_trusted_group=bool(rooms and rooms.get("trusted")),
    )
    key = keys.session_key(
        agent.agent_id, account, message, agent.dm_scope, is_guest=caller.is_guest, linked_name=name
    )
    if rooms is None:
        return Admission(*_direct_action(account, ids, owns, paired), caller, agent, key, None)
    if refusal := _group_refusal(account, ids, rooms):
        return Admission("refuse", refusal, caller, agent, key, None)
    patterns = settings.mention_patterns(agent.agent_id)
    is_named = message.is_mention or any(re.search(p, message.text, re.I) for p in patterns)
    if is_named or rooms.get("require_mention") is False:
        prompt = rooms.get("system_prompt")
        return Admission("run", "the group is allowed", caller, agent, key, prompt)
    rule = "requireMention is on, and it names no bot"
    return Admission("overhear", rule, caller, agent, key, None)


def is_owner(
    settings: MessagingSettings,
    account: ChannelAccount,
    ids: Iterable[str],
    agent_id: str,
    paired: PairedRole,
) -> bool:
    if paired == "owner" and settings.agent_owners(agent_id) is None:
        return True
    return account.is_listed(ids, configured_owners(settings, account, agent_id))


def configured_owners(
    settings: MessagingSettings, account: ChannelAccount, agent_id: str
) -> list[str]:
    """Return the agent's `ownerAllowFrom`, else the global one, else the account's `allowFrom`."""
    if (listed := settings.agent_owners(agent_id)) is None and settings.commands:
        listed = settings.commands.owner_allow_from
    entries = account.settings.allow_from if listed is None else account.own_entries(listed)
    return [each for each in entries if each != "*"]


def _direct_action(
    account: ChannelAccount, ids: tuple[str, ...], owns: bool, paired: PairedRole
) -> tuple[Action, str]:
    policy, allowed = account.settings.dm_policy, account.settings.allow_from
    if policy == "disabled":
        return "refuse", "dmPolicy is disabled"
    if account.is_listed(ids, allowed):
        return "run", "the sender is in allowFrom"
    if owns or paired:
        return "run", "the sender is an owner" if owns else "the sender is paired"
    if "*" in allowed:
        return "run", 'allowFrom has "*"'
    if policy == "pairing":
        return "pair", "dmPolicy is pairing, and the sender is not paired"
    lacking = 'neither the sender nor "*"' if policy == "open" else "not the sender"
    return "refuse", f"dmPolicy is {policy}, and allowFrom names {lacking}"


def _group_refusal(account: ChannelAccount, ids: tuple[str, ...], rooms: _Rooms) -> str | None:
    settings = account.settings
    if settings.group_policy == "disabled":
        return "groupPolicy is disabled"
    if rooms.get("enabled", "allow") is False:
        return "the group's entry switches it off"
    senders, source = rooms.get("allow_from", "users"), "the group's allowFrom"
    if settings.group_policy == "allowlist":
        if not rooms.is_listed and (rooms.has_list or not settings.group_allow_from):
            return "groupPolicy is allowlist, and the group is not listed"
        if senders is None:
            senders, source = settings.group_allow_from, "groupAllowFrom"
        # Anyone can add a bot to a group, so `*` alone must not open it to everyone.
        if senders is None and not rooms.is_named:
            senders, source = settings.allow_from, "allowFrom"
    if senders is None or "*" in senders or account.is_listed(ids, senders):
        return None
    return f"the sender is not in {source}"
