"""The cameras, microphones and screens of each system, as inputs for ffmpeg."""

from __future__ import annotations

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from openclaw import Host
from openclaw_node_host.commands import programs
from openclaw_node_host.settings import FfmpegInput, NodeHostSettings

Kind = Literal["camera", "microphone", "screen"]

VIDEO4LINUX = Path("/sys/class/video4linux")
DEV = Path("/dev")


@dataclass(frozen=True)
class CaptureDevice:
    """A camera, a microphone or a screen."""

    kind: Kind
    id: str
    name: str
    input: FfmpegInput


async def find(host: Host, kind: Kind) -> list[CaptureDevice]:
    """List the devices of a kind, switching none on. One in the config replaces the rest."""
    if configured := getattr(host.config.get(NodeHostSettings), kind, None):
        return [CaptureDevice(kind, "configured", f"The configured {kind}", configured)]
    if programs.SYSTEM == "darwin":
        found = _on_macos(await _listing(host, "avfoundation"))
    elif programs.SYSTEM == "win32":
        desktop = _device("screen", "0", "Desktop", "gdigrab", "desktop")
        found = [desktop] if kind == "screen" else _on_windows(await _listing(host, "dshow"))
    elif kind == "camera":
        found = await asyncio.to_thread(_linux_cameras)
    else:
        found = [_device("microphone", "0", "Default", "pulse", "default")]
        # Under Wayland, X11 shows only a black screen.
        if (display := host.env.get("DISPLAY")) and not host.env.get("WAYLAND_DISPLAY"):
            found.append(_device("screen", "0", display, "x11grab", display))
    return [device for device in found if device.kind == kind]


def _device(kind: Kind, id: str, name: str, format: str, path: str, *options: str) -> CaptureDevice:
    return CaptureDevice(kind, id, name, FfmpegInput(format=format, device=path, options=options))


async def _listing(host: Host, format: str) -> str:
    argv = ["ffmpeg", "-hide_banner", "-f", format, "-list_devices", "true", "-i", ""]
    return (await programs.run(host, argv, programs.PROBE_SECONDS)).stderr


def _on_macos(listing: str) -> list[CaptureDevice]:
    def entries(text: str) -> list[tuple[str, str]]:
        return re.findall(r"\] \[(\d+)\] (.+)", text)

    video, _, audio = listing.partition("AVFoundation audio devices")
    found = []
    for number, name in entries(video):
        source = ("avfoundation", f"{number}:none")
        if name.startswith("Capture screen"):
            found.append(_device("screen", number, name, *source))
        else:  # ffmpeg's own choice, 29.97, is one that these cameras refuse.
            found.append(_device("camera", number, name, *source, "-framerate", "30"))
    if entries(audio):
        found.append(_device("microphone", "0", "Default", "avfoundation", "none:default"))
    return found


def _on_windows(listing: str) -> list[CaptureDevice]:
    entries = re.findall(r'\] "(.+)" \((video|audio).*\n.*Alternative name "(.+)"', listing)
    kinds: dict[str, Kind] = {"video": "camera", "audio": "microphone"}
    return [
        _device(kinds[media], id, name, "dshow", f"{media}={id}") for name, media, id in entries
    ]


def _linux_cameras() -> list[CaptureDevice]:
    found = []
    for entry in sorted(VIDEO4LINUX.glob("video*"), key=lambda each: (len(each.name), each)):
        path = str(DEV / entry.name)
        with suppress(OSError):  # It was unplugged meanwhile.
            # A camera's further entries carry metadata, not pictures.
            is_first = (entry / "index").read_bytes().strip() == b"0"
            if is_first and os.access(path, os.R_OK | os.W_OK):
                name = (entry / "name").read_text("utf-8", "replace").strip()
                found.append(_device("camera", path, name, "v4l2", path))
    return found
