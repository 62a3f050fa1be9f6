"""`screen.record`."""

from typing import Any, Literal

from pydantic import Field

from openclaw import Host, RpcError, Value
from openclaw_node_host.commands import devices, ffmpeg, programs


class RecordParams(Value):
    duration_ms: int = Field(default=10_000, ge=250, le=ffmpeg.MAX_DURATION_MS)
    fps: float = Field(default=10, ge=1, le=60)
    screen_index: int = Field(default=0, ge=0)
    include_audio: bool = False
    format: Literal["mp4"] = "mp4"


async def is_available(host: Host) -> bool:
    if not (await programs.find(host, "ffmpeg") and (found := await devices.find(host, "screen"))):
        return False
    # On macOS a trial would ask for permission at every start.
    return programs.SYSTEM == "darwin" or await ffmpeg.can_read(host, found[0].input)


async def record(host: Host, params: RecordParams) -> dict[str, Any]:
    screens = await devices.find(host, "screen")
    if params.screen_index >= len(screens):
        raise RpcError(f"there is no screen {params.screen_index}; this node has {len(screens)}")
    # Left to measure the rate, ffmpeg would first watch for seconds.
    options = ("-framerate", f"{params.fps:g}", "-fpsprobesize", "0")
    source = screens[params.screen_index].input.replace(options=options)
    # A video needs a frame, and a rate that is too low for its length would give none.
    fps = max(params.fps, 1000 / params.duration_ms)
    payload = await ffmpeg.record_video(
        host, source, params.duration_ms, with_audio=params.include_audio, fps=fps
    )
    return payload | {"fps": fps, "screenIndex": params.screen_index}
