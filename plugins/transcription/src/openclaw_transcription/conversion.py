"""Turn the audio formats that hosted services refuse into one that they take."""

from __future__ import annotations

import asyncio
import shutil
from dataclasses import replace

from openclaw import ClawError, Host
from openclaw_commons.environment import inherited_env
from openclaw_commons.processes import run_process
from openclaw_transcription.api import Recording

LARGEST_UPLOAD = 25_000_000


async def for_upload(host: Host, recording: Recording) -> Recording:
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
