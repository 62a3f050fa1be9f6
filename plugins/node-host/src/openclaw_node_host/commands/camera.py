"""`camera.list`, `camera.snap` and `camera.clip`."""

import asyncio
import re
from typing import Any, Literal

from pydantic import Field

from openclaw import Host, NoParams, RpcError, Value
from openclaw_node_host.command import NodeCommand, command
from openclaw_node_host.commands import devices, ffmpeg, programs
from openclaw_node_host.settings import FfmpegInput, NodeHostSettings

PROBE_CACHE_SECONDS = 10


class _CameraChoice(Value):
    facing: Literal["front", "back"] = "front"
    device_id: str | None = None


class SnapParams(_CameraChoice):
    max_width: int = Field(default=1600, ge=16, le=16_384)
    quality: float = Field(default=0.9, ge=0, le=1)
    format: Literal["jpg", "jpeg"] = "jpg"
    delay_ms: int = Field(default=500, ge=0, le=10_000)
    """A camera's first frames are dark."""


class ClipParams(_CameraChoice):
    duration_ms: int = Field(default=3000, ge=250, le=ffmpeg.MAX_DURATION_MS)
    include_audio: bool = True
    format: Literal["mp4"] = "mp4"


class Cameras:
    """The camera commands, which take turns, since a camera serves one program at a time."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._probed_at, self._works = float("-inf"), False

    def commands(self) -> list[NodeCommand]:
        return [
            command("camera.list", NoParams, self._list, self._is_available),
            command("camera.snap", SnapParams, self._snap, self._is_available),
            command("camera.clip", ClipParams, self._clip, self._is_available),
        ]

    async def _is_available(self, host: Host) -> bool:
        """Probe for a camera, once for all three commands."""
        async with self._lock:
            if host.clock.monotonic() - self._probed_at > PROBE_CACHE_SECONDS:
                self._works = await _has_camera(host)
                self._probed_at = host.clock.monotonic()
            return self._works

    async def _list(self, host: Host, params: NoParams) -> dict[str, Any]:
        rows = [
            {"id": d.id, "name": d.name, "position": _position(d), "deviceType": d.input.format}
            for d in await devices.find(host, "camera")
        ]
        return {"devices": rows}

    async def _snap(self, host: Host, params: SnapParams) -> dict[str, Any]:
        source, delay = await _chosen(host, params), params.delay_ms / 1000
        async with self._lock:
            return await ffmpeg.take_picture(
                host, source, delay=delay, max_width=params.max_width, quality=params.quality
            )

    async def _clip(self, host: Host, params: ClipParams) -> dict[str, Any]:
        source, with_audio = await _chosen(host, params), params.include_audio
        async with self._lock:
            return await ffmpeg.record_video(
                host, source, params.duration_ms, with_audio=with_audio
            )


async def _has_camera(host: Host) -> bool:
    if not await programs.find(host, "ffmpeg"):
        return False
    if configured := host.config.get(NodeHostSettings).camera:
        return await ffmpeg.can_read(host, configured)
    return bool(await devices.find(host, "camera"))


async def _chosen(host: Host, choice: _CameraChoice) -> FfmpegInput:
    cameras = await devices.find(host, "camera")
    if not cameras:
        raise RpcError("this node has no camera now", code="CAMERA_DISABLED")
    if choice.device_id and not (cameras := [c for c in cameras if c.id == choice.device_id]):
        raise RpcError(f"there is no camera {choice.device_id[:200]!r}; camera.list names them")
    return max(cameras, key=lambda camera: _position(camera) == choice.facing).input


def _position(camera: devices.CaptureDevice) -> str:
    if re.search(r"\b(back|rear)\b", camera.name, re.I):
        return "back"
    is_front = re.search(r"\b(front|facetime|macbook|integrated)\b", camera.name, re.I)
    return "front" if is_front else "unspecified"
