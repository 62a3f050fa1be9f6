"""`nodeHost` in the config."""

from typing import Literal

from pydantic import Field

from openclaw import Settings
from openclaw_commons.names import CommandName


class FixedLocation(Settings):
    """Where this machine stands."""

    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    accuracy_meters: float = Field(default=100, gt=0)
    altitude_meters: float | None = None


class FfmpegInput(Settings):
    """What ffmpeg is given as `-f FORMAT -i DEVICE`."""

    format: str = Field(min_length=1)
    device: str = Field(min_length=1)
    options: tuple[str, ...] = ()
    """Arguments that come before those."""

    @property
    def arguments(self) -> list[str]:
        return [*self.options, "-f", self.format, "-i", self.device]


class NodeHostSettings(Settings):
    """The node's gateway and name, and the devices that cannot be detected."""

    at = "nodeHost"

    location: FixedLocation | None = None
    camera: FfmpegInput | None = None
    microphone: FfmpegInput | None = None
    gateway: str | None = None
    tls_fingerprint: str | None = None
    name: str | None = Field(default=None, max_length=256)
    description: str = Field(default="", max_length=2000)
    scope: Literal["account", "enterprise"] = "account"
    deny_commands: tuple[CommandName, ...] = ()


class NodeExecSettings(Settings):
    """The keys of `tools.exec` that also govern `system.run`."""

    at = "tools.exec"

    security: str = ""
    ask: str = ""
    allowlist: tuple[str, ...] = ()
