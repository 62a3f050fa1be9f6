"""Describes the WhatsApp channel to the host, without importing its client library."""

from __future__ import annotations

from openclaw import Channel, lazy_imports
from openclaw_channel_whatsapp.formatting import to_markup
from openclaw_channel_whatsapp.ids import normalise
from openclaw_channel_whatsapp.settings import WhatsAppSettings

with lazy_imports():
    from openclaw_channel_whatsapp.transport import WhatsAppTransport

CHANNEL = Channel(
    name="whatsapp",
    settings=WhatsAppSettings,
    transport=WhatsAppTransport,
    render=to_markup,
    normalise=normalise,
    guide=(
        "The gateway becomes a linked device of a WhatsApp account, best one with a spare number.\n"
        "WhatsApp does not approve of such clients, and may ban the number.\n"
        "On your own number, first run `claw config set channels.whatsapp.dmPolicy allowlist`,\n"
        "or contacts who write to you get a pairing code. Then talk in the chat with yourself."
    ),
)
