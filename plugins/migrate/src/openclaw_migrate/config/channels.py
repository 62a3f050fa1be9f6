"""Channels, owners and bindings. A rule that cannot be expressed here closes what it guarded."""

from collections.abc import Iterator
from typing import Any

from openclaw import ClawError
from openclaw_migrate.config.section import ConfigSection, value_at
from openclaw_migrate.config.variables import SecretResolver, literal
from openclaw_migrate.upstream.files import as_dict, as_list

_SENDER_LISTS = ("allowFrom", "groupAllowFrom", "users")
_TOOL_LIMITS = ("tools", "toolsBySender")
_ACCESS_GROUP = "accessGroup:"
_TOKEN_VARIABLES = {
    "telegram": {"botToken": "TELEGRAM_BOT_TOKEN"},
    "discord": {"token": "DISCORD_BOT_TOKEN"},
    "slack": {"botToken": "SLACK_BOT_TOKEN", "appToken": "SLACK_APP_TOKEN"},
}


def add_tokens(config: ConfigSection, resolver: SecretResolver, *, is_sqlite: bool) -> None:
    """Write out the token variables that upstream implies for a channel's default account."""
    for name, variables in _TOKEN_VARIABLES.items():
        channel = config.child("channels", name)
        # Later releases start no channel that the config does not mention.
        is_implied = not is_sqlite and all(map(resolver.has, variables.values()))
        if not (is_implied or config.get(f"channels.{name}") is not None):
            continue
        for account in list(channel.each("accounts")) or [channel]:
            if False in (channel.get("enabled"), account.get("enabled")):
                continue
            for key, variable in variables.items():
                if any(each.get(k) for each in (channel, account) for k in (key, "tokenFile")):
                    continue
                if account is channel or account.key[-1] == "default":
                    # If it is unset, the plan says so and the channel waits for another import.
                    token = resolver.translate(f"${{{variable}}}")
                    account.put(key, token, f"{variable}, as upstream assumes")
                else:
                    account.put("enabled", False, f"switched off, since it has no {key}")


def translate(config: ConfigSection, resolver: SecretResolver) -> None:
    group_policy = config.pop("channels.defaults.groupPolicy")
    for channel in config.each("channels"):
        name = str(channel.key[-1])
        if name == "defaults":
            continue
        if group_policy and channel.get("groupPolicy") is None:
            channel.put("groupPolicy", group_policy)
        if why := _why_off(config, name):
            channel.put("enabled", False, f"switched off, since {why}")
        for account in (channel, *channel.each("accounts")):
            _rename(account, resolver)
            for place in (account, *_rooms(account)):
                _expand_access_groups(config, place, name)
            _close_direct_chats(account)
            _close_groups(account, channel)
        if name == "telegram":
            _follow_bound_account(config, channel)
    _translate_owners(config)
    for binding in config.each("bindings"):
        if binding.get("type") == "acp":
            binding.put("type", "route", "an ACP binding becomes a plain one, to the same agent")
        if not binding.get("match.accountId"):
            why = "default, the only account that upstream applied it to"
            binding.put("match.accountId", "default", why)


def _why_off(config: ConfigSection, name: str) -> str | None:
    plugins = config / "plugins"
    is_off = False in (plugins.get("enabled"), plugins.child("entries", name).get("enabled"))
    if is_off or name in plugins.items("deny"):
        return "its plugin was off upstream"
    if name == "whatsapp" and config.get("web.enabled") is False:
        return "web.enabled was false"
    policy = config / "session.sendPolicy"
    denied = [r.get("match.channel") for r in policy.each("rules") if r.get("action") == "deny"]
    if policy.get("default") == "deny" or name in denied or None in denied:
        return "session.sendPolicy kept replies from some of its chats, which cannot be done here"
    return None


def _rename(account: ConfigSection, resolver: SecretResolver) -> None:
    account.move("dm.policy", "dmPolicy")
    account.move("dm.allowFrom", "allowFrom")
    if account.pop("dm.enabled") is False:
        account.put("dmPolicy", "disabled")
    account.move("streaming.block.enabled", "blockStreaming")
    account.move("streaming.block.coalesce", "blockStreamingCoalesce")
    if isinstance(account.get("streaming"), dict):
        mode = account.pop("streaming.mode")
        for name, rest in as_dict(account.pop("streaming")).items():
            if rest != {}:
                account.note_skip(f"streaming.{name}", "there is no such setting here")
        if mode:
            account.put("streaming", mode)
    if (mode := account.get("streaming")) in ("block", "progress"):
        account.put("streaming", "partial", f"{mode} becomes partial, the nearest mode")
    if (file := account.pop("tokenFile")) and not account.get("botToken"):
        try:
            account.put("botToken", literal(resolver.file(file)), "read from tokenFile")
        except ClawError as error:
            account.note_skip("tokenFile", str(error))


def _rooms(parent: ConfigSection) -> Iterator[ConfigSection]:
    for table in ("groups", "guilds", "channels", "topics"):
        for room in parent.each(table):
            yield room
            yield from _rooms(room)


def _expand_access_groups(config: ConfigSection, place: ConfigSection, channel: str) -> None:
    for name in _SENDER_LISTS:
        senders: list[Any] = []
        for entry in (given := place.items(name)):
            if str(entry).startswith(_ACCESS_GROUP):
                group = config.child("accessGroups", entry.removeprefix(_ACCESS_GROUP), "members")
                senders += [*as_list(group.get("*")), *as_list(group.get(channel))]
            else:
                senders.append(entry)
        if senders != given:
            place.put(name, senders, "access groups are replaced by the senders that they list")


def _close_direct_chats(account: ConfigSection) -> None:
    limits = ("dmPolicy", "allowFrom", "requireTopic", "topics", *_TOOL_LIMITS)
    for chat in account.each("direct"):
        is_limited = any(chat.get(name) for name in limits) or chat.get("skills") is not None
        if is_limited or chat.get("enabled") is False:
            why = "disabled, since `direct` set rules for single chats, which cannot be done here"
            account.put("dmPolicy", "disabled", why)


def _close_groups(account: ConfigSection, channel: ConfigSection) -> None:
    def inherited(name: str) -> Any:
        return channel.get(name) if account.get(name) is None else account.get(name)

    senders = as_list(inherited("groupAllowFrom")) or as_list(inherited("allowFrom"))
    # In a group that is listed by id we let anyone speak. On these two, upstream does not.
    name = channel.key[-1]
    falls_back = name == "whatsapp" or (name == "telegram" and senders)
    if falls_back and inherited("groups") and not account.get("groupAllowFrom"):
        was_given = channel.get("groupAllowFrom") != channel.get("allowFrom")
        own = senders if was_given or account.get("allowFrom") is None else account.get("allowFrom")
        account.put("groupAllowFrom", list(own), "set to the senders that upstream falls back on")
    for room in _rooms(account):
        policy = room.pop("groupPolicy")
        if policy == "disabled":
            room.put("enabled", False)
        elif policy == "allowlist" and not room.get("allowFrom"):
            room.put("allowFrom", list(senders), "stands in for the room's own groupPolicy")
        if room.get("roles") and not room.get("users"):
            room.put("users", [], "nobody, since roles admit no one here; list the users")
        if room.get("agentId"):
            why = "switched off, since it had an agent of its own; add a binding, and enable it"
            room.put("enabled", False, why)
        if any(room.get(each) for each in _TOOL_LIMITS):
            why = "switched off, since it had tool limits of its own, which cannot be kept here"
            for each in (room, *_rooms(room)):
                each.put("enabled", False, why)


def _follow_bound_account(config: ConfigSection, channel: ConfigSection) -> None:
    """Move a lone bot to the account that its bindings name, which is how upstream runs it."""
    bound = {
        str(binding.get("match.accountId"))
        for binding in config.each("bindings")
        if binding.get("match.channel") == "telegram" and binding.get("match.accountId")
    } - {"*"}
    is_lone = channel.get("botToken") and not channel.get("accounts")
    if is_lone and len(bound) == 1 and bound != {"default"}:
        why = "moved to the account that the bindings name, as upstream ran it"
        channel.child("accounts", *bound).put("botToken", channel.pop("botToken"), why)


def _translate_owners(config: ConfigSection) -> None:
    channels = [name for name in as_dict(config.get("channels")) if name != "defaults"]
    given = config.items("commands.ownerAllowFrom")
    config.pop("commands.ownerAllowFrom")  # Empty, it means upstream's default and not nobody.
    owners = []
    for entry in map(str, given):
        if entry.startswith("tg:"):
            owners.append(f"telegram:{entry[3:]}")
        elif "${" in entry or (":" in entry and not entry.startswith("user:")):
            owners.append(entry)
        elif entry != "*":
            owners += (f"{name}:{entry}" for name in channels)
    if given:
        why = "each owner is named with a channel, and `*` makes nobody one"
        config.put("commands.ownerAllowFrom", owners, why * (owners != given))
    elif commanders := as_dict(config.get("commands.allowFrom")):
        # Otherwise everyone in allowFrom would be an owner, and so free to give commands.
        for name in channels:
            entries = as_list(commanders.get(name, commanders.get("*")))
            allowed = {str(each).split(":")[-1] for each in entries}
            listed = map(str, as_list(value_at(config.root, "channels", name, "allowFrom")))
            owners += (
                f"{name}:{each}"
                for each in listed
                if each != "*" and allowed & {"*", each.split(":")[-1]}
            )
        config.put("commands.ownerAllowFrom", owners, "the senders that commands.allowFrom names")
