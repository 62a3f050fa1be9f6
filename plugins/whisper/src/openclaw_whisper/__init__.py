"""Transcription on this machine for OpenClaw, with no key."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Extension
    from openclaw_whisper.transcriber import Whisper


@hookimpl
async def register_extensions() -> list[Extension]:
    return [Whisper()]
