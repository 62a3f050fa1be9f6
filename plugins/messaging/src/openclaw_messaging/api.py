"""What channel packages and importers may use of this one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw_messaging.channel_settings import ChannelSettings, proxy_check
from openclaw_messaging.settings import Coalesce
from openclaw_messaging.toolbox import (
    Marker,
    http_error,
    join_lines,
    read_limited,
    read_state,
    render,
    utf16_length,
    write_state,
)

if TYPE_CHECKING:
    from openclaw_messaging.importing import add_sender, conversation_of
else:

    def __getattr__(name):
        # Every channel imports this module as the config is read, and must not pay for these.
        if name not in ("add_sender", "conversation_of"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from openclaw_messaging import importing

        return getattr(importing, name)


__all__ = [
    "ChannelSettings",
    "Coalesce",
    "Marker",
    "add_sender",
    "conversation_of",
    "http_error",
    "join_lines",
    "proxy_check",
    "read_limited",
    "read_state",
    "render",
    "utf16_length",
    "write_state",
]
