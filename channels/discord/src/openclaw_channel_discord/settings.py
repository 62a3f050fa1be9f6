"""The keys under `channels.discord`, and the ids that people write in them."""

import re
from typing import Annotated

from pydantic import Field, SecretStr

from openclaw_messaging.api import ChannelSettings, Coalesce, proxy_check


class DiscordSettings(ChannelSettings):
    """One Discord account's settings."""

    token: SecretStr = SecretStr("")
    allow_bots: bool = False
    api_root: str = Field(default="https://discord.com/api", pattern=r"^https?://[^/\s]+\S*$")
    proxy: Annotated[SecretStr | None, proxy_check()] = None
    block_streaming_coalesce: Coalesce | None = Field(
        default_factory=lambda: Coalesce(min_chars=1500)
    )


def normalise(typed: str) -> str:
    """Accept `user:123`, `channel:123`, and a pasted mention."""
    bare = re.sub(r"^(discord:)?(user:|channel:)?", "", typed.strip(), flags=re.IGNORECASE)
    found = re.fullmatch(r"<(?:@[!&]?|#)(\d+)>", bare)
    return found[1] if found else bare
