"""Discord for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Channel, Settings
    from openclaw_channel_discord import channel, settings


@hookimpl
def register_config() -> type[Settings]:
    return settings.DiscordSettings.section("discord")


@hookimpl
def register_channels() -> list[Channel]:
    return [channel.CHANNEL]
