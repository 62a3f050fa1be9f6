"""Slash commands, under the names that Telegram's menu allows."""

from __future__ import annotations

import re

from telegram import BotCommand

from openclaw import Host

MAX_COMMANDS = 100
MAX_DESCRIPTION_CHARS = 256


def menu_commands(host: Host) -> list[BotCommand]:
    commands = host.registry.slash_commands
    return [
        BotCommand(shown, (commands[name].help.strip() or name)[:MAX_DESCRIPTION_CHARS])
        for shown, name in menu_names(host).items()
    ][:MAX_COMMANDS]


def menu_names(host: Host) -> dict[str, str]:
    """Map each name in the menu, where a hyphen cannot stand, to the command's own."""
    names: dict[str, str] = {}
    for name in host.registry.slash_commands:
        shown = name.replace("-", "_")
        if re.fullmatch("[a-z0-9_]{1,32}", shown) and (shown == name or shown not in names):
            names[shown] = name
    return names
