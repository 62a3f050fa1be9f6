"""The devices of this machine that cannot be found by looking."""

from pydantic import Field

from openclaw import Settings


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


class DeviceSettings(Settings):
    """The devices under `nodeHost`."""

    at = "nodeHost"

    location: FixedLocation | None = None
    camera: FfmpegInput | None = None
    microphone: FfmpegInput | None = None
