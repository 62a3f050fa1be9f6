"""The keys under `channels.telegram`, and the ids that people write in them."""

import re
from typing import Annotated

from pydantic import SecretStr, field_validator

from openclaw_messaging.api import ChannelSettings, proxy_check


class TelegramSettings(ChannelSettings):
    """One Telegram account's settings."""

    bot_token: SecretStr = SecretStr("")
    api_root: str = "https://api.telegram.org"
    proxy: Annotated[SecretStr, proxy_check("socks5", "socks5h")] = SecretStr("")
    webhook_url: str = ""
    webhook_secret: SecretStr = SecretStr("")
    link_preview: bool = False

    @field_validator("bot_token")
    @classmethod
    def _check_token(cls, token: SecretStr) -> SecretStr:
        bare = token.get_secret_value().strip()
        _expect(r"\d+:[\w-]+", bare, "a token from @BotFather, which looks like 123456:ABC-def")
        return SecretStr(bare)

    @field_validator("api_root", "webhook_url")
    @classmethod
    def _check_address(cls, address: str) -> str:
        _expect(r"https?://[^\s/]+\S*", address, "an address that starts with https:// or http://")
        return address.rstrip("/")

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr) -> SecretStr:
        _expect(r"[\w-]{1,256}", secret.get_secret_value(), "up to 256 letters, digits, _ and -")
        return secret


def normalise(typed: str) -> str:
    """Accept an id with a `telegram:` or `tg:` prefix."""
    return typed.strip().lower().removeprefix("telegram:").removeprefix("tg:")


def _expect(pattern: str, value: str, wanted: str) -> None:
    if value and not re.fullmatch(pattern, value, re.ASCII):
        raise ValueError(f"expected {wanted}")
