"""Describes the Telegram channel to the host, without importing its client library."""

from __future__ import annotations

from openclaw import Channel, lazy_imports
from openclaw_channel_telegram.formatting import LIMIT, measure, to_html
from openclaw_channel_telegram.settings import TelegramSettings, normalise

with lazy_imports():
    from openclaw_channel_telegram.transport import TelegramTransport


CHANNEL = Channel(
    name="telegram",
    settings=TelegramSettings,
    transport=TelegramTransport,
    limit=LIMIT,
    render=to_html,
    measure=measure,
    normalise=normalise,
    thread_word="topic",
    has_buttons=True,
    previews=True,
    streams_blocks=True,
    stall_seconds=90,
    credentials={"botToken": "The bot's token"},
    guide=(
        "In Telegram, write /newbot to @BotFather, and choose a name and a username.\n"
        "It answers with the bot's token, which looks like 123456:ABC-def."
    ),
)
