"""The channel accounts in the config."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from pydantic import SecretStr

from openclaw import Address, Channel, ChannelMessage, ClawError, Host, did_you_mean
from openclaw_messaging.channel_settings import DEFAULT_ACCOUNT, ChannelSettings

PACKAGED = ("discord", "slack", "telegram", "whatsapp")


@dataclass(frozen=True)
class ChannelAccount:
    """One bot or linked account on a channel, with its own keys over the channel's."""

    channel: Channel
    id: str
    settings: ChannelSettings

    @property
    def key(self) -> tuple[str, str]:
        return self.channel.name, self.id

    @property
    def name(self) -> str:
        return self.channel.name if self.id == DEFAULT_ACCOUNT else f"{self.channel.name}/{self.id}"

    @property
    def limit(self) -> int:
        return min(self.channel.limit, self.settings.text_chunk_limit or self.channel.limit)

    @property
    def credentials(self) -> dict[str, str]:
        fields = _credential_fields(self.channel)
        return {key: _revealed(getattr(self.settings, field)) for key, field in fields.items()}

    @property
    def problem(self) -> str | None:
        if missing := [key for key, value in self.credentials.items() if not value]:
            command = f"claw channels add {self.cli_arguments}"
            return f"{' and '.join(missing)} must be set; run `{command}`"
        return None

    @property
    def cli_arguments(self) -> str:
        return self.name.replace("/", " --account ")

    @property
    def transport_settings(self) -> dict[str, Any]:
        """The keys that only a new connection takes up."""
        shared = ChannelSettings.model_fields
        return {key: value for key, value in vars(self.settings).items() if key not in shared}

    def address(self, to: str, thread_id: str | None = None) -> Address:
        return Address(channel=self.channel.name, account_id=self.id, to=to, thread_id=thread_id)

    def chat_of(self, message: ChannelMessage) -> Address:
        return self.address(message.chat_id, message.thread_id)

    def normalise(self, typed: str) -> str:
        return self.channel.normalise(typed.strip().removeprefix(f"{self.channel.name}:"))

    def is_listed(self, ids: Iterable[str], entries: Iterable[str]) -> bool:
        """Whether a list names one of these ids. `*` names nobody."""
        return not {self.normalise(each) for each in entries if each != "*"}.isdisjoint(ids)

    def own_entries(self, identities: Iterable[str]) -> list[str]:
        """Return the ids of this channel among entries such as `telegram:1234`."""
        pairs = (each.partition(":") for each in identities)
        return [rest for channel, _, rest in pairs if channel.lower() == self.channel.name]


def configured_accounts(host: Host) -> list[ChannelAccount]:
    accounts = []
    for channel in host.registry.channels.values():
        if (section := section_of(host, channel)) is None:
            continue
        secret = tuple(_credential_fields(channel).values())
        ids = list(section.accounts)
        has_own_credential = any(_revealed(getattr(section, field)) for field in secret)
        if DEFAULT_ACCOUNT not in ids and (not ids or has_own_credential):
            ids.insert(0, DEFAULT_ACCOUNT)
        for id in ids:
            own = section.for_account(id, not_inherited=() if id == DEFAULT_ACCOUNT else secret)
            accounts.append(ChannelAccount(channel, id, own))
    return accounts


def find_channel(host: Host, name: str) -> Channel:
    if channel := host.registry.channels.get(name.lower()):
        return channel
    raise ClawError(f"there is no channel {name!r}. {install_hint(host, name.lower())}")


def install_hint(host: Host, name: str) -> str:
    if name in PACKAGED:
        return (
            f"Install it with `claw plugins install {name}`, and restart the gateway. "
            "If it is installed, `claw plugins list` says why it is off."
        )
    hint = did_you_mean(name, {*host.registry.channels, *PACKAGED})
    return hint.strip() or "Install the plugin that provides it."


def pick_account(
    accounts: Iterable[ChannelAccount], channel: str, account_id: str | None
) -> ChannelAccount:
    """With no id, return the channel's default account, or else its first."""
    own = {each.id: each for each in accounts if each.channel.name == channel.lower()}
    if not own:
        raise ClawError(f"{channel} is not set up; run `claw channels add {channel}`")
    if account_id is None:
        return own.get(DEFAULT_ACCOUNT) or next(iter(own.values()))
    if account_id not in own:
        raise ClawError(f"{channel} has no account {account_id!r}, only {', '.join(own)}")
    return own[account_id]


def section_of(host: Host, channel: Channel) -> ChannelSettings | None:
    model = cast("type[ChannelSettings]", channel.settings)
    section = host.config.get(model.section(channel.name))
    return cast("ChannelSettings | None", vars(section)["value"])


def _credential_fields(channel: Channel) -> dict[str, str]:
    by_key = {field.alias: name for name, field in channel.settings.model_fields.items()}
    return {key: by_key.get(key, key) for key in channel.credentials}


def _revealed(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value or "")
