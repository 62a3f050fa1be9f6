"""What channel packages and importers may use of this one."""

from openclaw import lazy_imports

with lazy_imports(export=True):
    from openclaw_messaging.channel_helpers import Marker as Marker
    from openclaw_messaging.channel_helpers import http_error as http_error
    from openclaw_messaging.channel_helpers import join_lines as join_lines
    from openclaw_messaging.channel_helpers import read_limited as read_limited
    from openclaw_messaging.channel_helpers import read_state as read_state
    from openclaw_messaging.channel_helpers import render as render
    from openclaw_messaging.channel_helpers import utf16_length as utf16_length
    from openclaw_messaging.channel_helpers import write_state as write_state
    from openclaw_messaging.channel_settings import ChannelSettings as ChannelSettings
    from openclaw_messaging.channel_settings import proxy_check as proxy_check
    from openclaw_messaging.importing import add_sender as add_sender
    from openclaw_messaging.importing import conversation_of as conversation_of
    from openclaw_messaging.settings import Coalesce as Coalesce
