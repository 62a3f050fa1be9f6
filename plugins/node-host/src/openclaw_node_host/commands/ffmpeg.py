"""Capture pictures and videos with ffmpeg, small enough to send."""

import asyncio
import base64
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from openclaw import Host, RpcError
from openclaw_node_host.commands import devices, programs
from openclaw_node_host.settings import FfmpegInput

MAX_BYTES = 9 << 20
"""As base64 it fits a frame of 25 MiB twice: the caller gets `payload` and `payloadJSON`."""
MAX_DURATION_MS = 60_000
MAX_VIDEO_WIDTH = 1920
MAX_BITS_A_SECOND = 8_000_000
SPARE_SECONDS = 20

_FFMPEG = ("ffmpeg", "-nostdin", "-loglevel", "error")
_ADDRESS = re.compile(r"\w+://\S+")  # A network camera's holds its password.


async def can_read(host: Host, source: FfmpegInput) -> bool:
    argv = [*_FFMPEG, *source.arguments, "-t", "0.01", "-c", "copy", "-f", "null", "-"]
    return await programs.succeeds(host, argv)


async def take_picture(
    host: Host, source: FfmpegInput, *, delay: float, max_width: int, quality: float
) -> dict[str, Any]:
    output = ["-ss", f"{delay:.3f}", "-frames:v", "1", "-vf", f"scale='min({max_width},iw)':-1"]
    output += ["-q:v", str(round(31 - 29 * quality)), "-f", "mjpeg"]
    async with _captured(host, [source], output, delay) as file:
        argv = [*_FFMPEG, "-f", "mjpeg", "-i", str(file), "-f", "framecrc", "-"]
        header = (await programs.run(host, argv, SPARE_SECONDS)).stdout
        if not (size := re.search(r"#dimensions 0: (\d+)x(\d+)", header)):
            raise RpcError("the camera gave no picture", code="UNAVAILABLE")
        data = await asyncio.to_thread(_encoded, file)
    return {"format": "jpg", "base64": data, "width": int(size[1]), "height": int(size[2])}


async def record_video(
    host: Host, source: FfmpegInput, duration_ms: int, *, with_audio: bool, fps: float | None = None
) -> dict[str, Any]:
    """Return an MP4. Without a microphone that works it is silent, and `hasAudio` says so."""
    seconds, sources = duration_ms / 1000, [source]
    microphones = await devices.find(host, "microphone") if with_audio else []
    if has_audio := bool(microphones) and await can_read(host, microphones[0].input):
        sources.append(microphones[0].input)
    # A second's buffer may come on top of the rate, and the sound needs room too.
    rate = str(min(int(MAX_BYTES * 8 * 0.85 / (seconds + 1)), MAX_BITS_A_SECOND))
    filters = [f"fps={fps}"] if fps else []
    filters += [f"scale='trunc(min({MAX_VIDEO_WIDTH},iw)/2)*2':-2", "format=yuv420p"]
    output = ["-map", "0:v:0", *(["-map", "1:a:0", "-b:a", "64k"] if has_audio else [])]
    output += ["-t", f"{seconds:.3f}", "-vf", ",".join(filters), "-preset", "veryfast"]
    output += ["-maxrate:v", rate, "-bufsize:v", rate, "-movflags", "+faststart", "-f", "mp4"]
    async with _captured(host, sources, output, seconds) as file:
        data = await asyncio.to_thread(_encoded, file)
    return {"format": "mp4", "base64": data, "durationMs": duration_ms, "hasAudio": has_audio}


@asynccontextmanager
async def _captured(
    host: Host, sources: Sequence[FfmpegInput], output: Sequence[str], seconds: float
) -> AsyncIterator[Path]:
    folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="claw-capture-")
    try:
        file, inputs = Path(folder, "capture"), (a for each in sources for a in each.arguments)
        argv = [*_FFMPEG, *inputs, *output, "-fs", str(2 * MAX_BYTES), str(file)]
        done = await programs.run(host, argv, seconds + SPARE_SECONDS)
        if done.code != 0:
            stderr = _ADDRESS.sub("[address]", done.stderr)
            why = replace(done, stderr=stderr).failure_reason
            raise RpcError(f"ffmpeg could not capture: {why}", code="UNAVAILABLE")
        yield file
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _encoded(file: Path) -> str:
    if file.stat().st_size > MAX_BYTES:
        raise RpcError(
            f"the capture is over {MAX_BYTES >> 20} MiB; ask for a smaller or shorter one",
            code="PAYLOAD_TOO_LARGE",
        )
    return base64.b64encode(file.read_bytes()).decode()
