"""Turn voice notes into text."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Inbound, Run, Settings
    from openclaw_transcription import settings
    from openclaw_transcription.messages import MessageTranscriber
    from openclaw_transcription.selection import check_transcription


@hookimpl
def register_config() -> type[Settings]:
    return settings.MediaSettings


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("transcription", check_transcription)]


@hookimpl
async def before_message_read(host: Host, message: Inbound, run: Run) -> Inbound | None:
    if not message.attachments:
        return None
    return await MessageTranscriber(host, message, run).run()
