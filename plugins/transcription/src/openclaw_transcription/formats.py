"""Recognising and converting audio formats."""

import asyncio
import re
import shutil
from dataclasses import replace
from pathlib import PurePosixPath

from openclaw import Attachment, ClawError, Host
from openclaw_commons.environment import inherited_env
from openclaw_commons.processes import run_process
from openclaw_transcription.api import Recording

LARGEST_UPLOAD = 25_000_000

# By subtype or by a file's suffix. Services know `.ogg`, but not all know `.oga` or `.opus`.
_FORMATS = {
    alias: (f"audio/{subtype}", suffix)
    for subtype, suffix, aliases in (
        ("ogg", ".ogg", "ogg oga opus"),
        ("mpeg", ".mp3", "mpeg mp3 mpga"),
        ("mp4", ".m4a", "mp4 m4a"),
        ("wav", ".wav", "wav wave vnd.wave"),
        ("webm", ".webm", "webm weba"),
        ("flac", ".flac", "flac"),
        ("aac", ".aac", "aac"),
        ("amr", ".amr", "amr"),
    )
    for alias in aliases.split()
}
_UNTYPED = ("application/octet-stream", "application/ogg")
_ALSO_VIDEO = ("mp4", "mpeg", "webm")


def format_of(attachment: Attachment) -> tuple[str, str] | None:
    """Return a type and a suffix of our own spelling, or None if it is not audio."""
    stated = attachment.mime_type.partition(";")[0].strip().lower()
    suffix = PurePosixPath(attachment.name).suffix[1:].lower()
    if found := re.fullmatch(r"audio/(?:x-)?(.+)", stated):
        return _FORMATS.get(found[1]) or _FORMATS.get(suffix) or (_UNTYPED[0], "")
    return _FORMATS.get(suffix) if stated in _UNTYPED and suffix not in _ALSO_VIDEO else None


async def for_upload(host: Host, recording: Recording) -> Recording:
    """Convert a format that hosted services refuse into one that they accept."""
    if recording.suffix not in (".aac", ".amr"):
        return recording
    if recording.data[4:8] == b"ftyp":  # Phones give these names to MP4 files too.
        return replace(recording, mime_type="audio/mp4", suffix=".m4a")
    env = await asyncio.to_thread(inherited_env, host)
    if not (ffmpeg := await asyncio.to_thread(shutil.which, "ffmpeg", path=env.get("PATH"))):
        raise ClawError(f"it takes no {recording.suffix} files; install ffmpeg to convert them")
    argv = (
        # With the format named, a playlist in disguise cannot have it open anything.
        *(ffmpeg, "-f", recording.suffix[1:], "-i", "pipe:0", "-ac", "1", "-c:a", "libopus"),
        *("-b:a", "32k", "-fs", str(LARGEST_UPLOAD), "-f", "ogg", "pipe:1"),
    )
    code, data, _ = await run_process(host.clock, argv, env=env, stdin=recording.data)
    if code:
        raise ClawError(f"ffmpeg could not convert it from {recording.suffix}")
    if len(data) >= LARGEST_UPLOAD:
        raise ClawError("it is too long to upload")
    return replace(recording, data=data, mime_type="audio/ogg", suffix=".ogg")
