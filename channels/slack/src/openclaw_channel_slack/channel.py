"""Describes the Slack channel to the host, without importing its client library."""

import json
import re

from openclaw import Channel, lazy_imports
from openclaw_channel_slack import rich_text
from openclaw_channel_slack.settings import SlackSettings

with lazy_imports():
    from openclaw_channel_slack.transport import SlackTransport

MANIFEST = {
    "display_information": {"name": "OpenClaw"},
    "features": {
        "bot_user": {"display_name": "OpenClaw", "always_online": True},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        "slash_commands": [{"command": "/claw", "description": "Run a command, such as new"}],
    },
    "oauth_config": {
        "scopes": {
            "bot": [
                *("app_mentions:read", "chat:write", "commands", "files:read", "files:write"),
                *("channels:history", "groups:history", "im:history", "mpim:history"),
                *("channels:read", "groups:read", "im:read", "mpim:read"),
                *("im:write", "users:read"),
            ]
        }
    },
    "settings": {
        "socket_mode_enabled": True,
        "interactivity": {"is_enabled": True},
        "event_subscriptions": {
            "bot_events": [
                "app_mention",
                *("message.channels", "message.groups", "message.im", "message.mpim"),
            ]
        },
    },
}

GUIDE = f"""\
1. At https://api.slack.com/apps choose Create New App, then From a manifest, and paste this:

{json.dumps(MANIFEST)}

2. Under Basic Information, generate an App-Level Token with the scope connections:write.
3. Under Install App, install it to your workspace and copy the Bot User OAuth Token."""


def normalise(typed: str) -> str:
    """Accept `user:U123`, `channel:C123`, a pasted mention, and an id in lower case."""
    bare = re.sub(r"^(slack:)?(user:|channel:)?", "", typed.strip(), flags=re.IGNORECASE)
    found = re.fullmatch(r"(?:<[@#])?([BCDGTUW](?=[A-Z]*\d)[A-Z\d]+)(?:\|[^>]*)?>?", bare.upper())
    return found[1] if found else bare


CHANNEL = Channel(
    name="slack",
    settings=SlackSettings,
    transport=SlackTransport,
    limit=4000,
    render=rich_text.render,
    measure=rich_text.measure,
    normalise=normalise,
    has_buttons=True,
    previews=True,
    stall_seconds=120,
    credentials={
        "botToken": "The Bot User OAuth Token (xoxb-...)",
        "appToken": "The App-Level Token (xapp-...)",
    },
    guide=GUIDE,
)
