"""WhatsApp for OpenClaw."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import hookimpl

if TYPE_CHECKING:
    from openclaw import Channel, Check, Settings


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_channel_whatsapp.settings import WhatsAppSettings

    return WhatsAppSettings.section("whatsapp")


@hookimpl
def register_channels() -> list[Channel]:
    from openclaw_channel_whatsapp.channel import CHANNEL

    return [CHANNEL]


@hookimpl
async def register_checks() -> list[Check]:
    from openclaw_commons.versions import version_check

    return [
        version_check(
            "channels/whatsapp/*/messages.db", "openclaw_channel_whatsapp.store:MIGRATIONS"
        )
    ]
