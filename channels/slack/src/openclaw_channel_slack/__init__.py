"""Slack for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Channel, Settings
    from openclaw_channel_slack import channel, settings


@hookimpl
def register_config() -> type[Settings]:
    return settings.SlackSettings.section("slack")


@hookimpl
def register_channels() -> list[Channel]:
    return [channel.CHANNEL]
