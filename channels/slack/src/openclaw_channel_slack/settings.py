"""The keys under `channels.slack`."""

from typing import Annotated

from pydantic import Field, SecretStr

from openclaw_messaging.api import ChannelSettings, Coalesce, proxy_check


class SlackSettings(ChannelSettings):
    """One Slack account's settings."""

    bot_token: SecretStr = SecretStr("")
    app_token: SecretStr = SecretStr("")
    allow_bots: bool = False
    api_root: str = Field(default="https://slack.com/api", pattern=r"^https?://[^/\s]+\S*$")
    proxy: Annotated[SecretStr | None, proxy_check()] = None
    block_streaming_coalesce: Coalesce | None = Field(
        default_factory=lambda: Coalesce(min_chars=1500)
    )
