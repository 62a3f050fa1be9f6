"""The keys under `channels.whatsapp`."""

from typing import Annotated

from pydantic import SecretStr

from openclaw_messaging.api import ChannelSettings, proxy_check


class WhatsAppSettings(ChannelSettings):
    """One WhatsApp account's settings."""

    proxy: Annotated[SecretStr, proxy_check("socks5")] = SecretStr("")
