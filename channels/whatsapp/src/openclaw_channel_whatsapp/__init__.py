"""WhatsApp for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Channel, Check, Settings
    from openclaw_channel_whatsapp import channel, settings
    from openclaw_channel_whatsapp.store import MIGRATIONS
    from openclaw_commons.versions import version_check


@hookimpl
def register_config() -> type[Settings]:
    return settings.WhatsAppSettings.section("whatsapp")


@hookimpl
def register_channels() -> list[Channel]:
    return [channel.CHANNEL]


@hookimpl
async def register_checks() -> list[Check]:
    return [version_check("channels/whatsapp/*/messages.db", MIGRATIONS)]
