"""Describes the Discord channel to the host, without importing its client library."""

from openclaw import Channel, lazy_imports
from openclaw_channel_discord import formatting
from openclaw_channel_discord.settings import DiscordSettings, normalise

with lazy_imports():
    from openclaw_channel_discord.transport import DiscordTransport

GUIDE = """\
1. At https://discord.com/developers/applications choose New Application.
2. Under Bot, turn on Message Content Intent, then choose Reset Token and copy the token.
3. Invite the bot to a server of yours, with the Application ID from General Information:
   https://discord.com/oauth2/authorize?scope=bot&permissions=274878008320&client_id=APPLICATION_ID"""


CHANNEL = Channel(
    name="discord",
    settings=DiscordSettings,
    transport=DiscordTransport,
    limit=formatting.LIMIT,
    render=formatting.render,
    normalise=normalise,
    has_buttons=True,
    stall_seconds=150,
    credentials={"token": "The bot's token"},
    guide=GUIDE,
)
