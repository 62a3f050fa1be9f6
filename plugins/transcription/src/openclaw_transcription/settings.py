"""`tools.media`, as far as it concerns audio."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from openclaw import Settings
from openclaw_commons.names import Names

_Capability = Annotated[str, Names("capability", lambda _: ("audio", "image", "video"))]


class TranscriberEntry(Settings):
    """An entry of `models`: a plugin's transcriber, a provider, or an endpoint."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    language: str | None = None
    timeout_seconds: PositiveFloat | None = None
    capabilities: tuple[_Capability, ...] = ()

    @property
    def label(self) -> str:
        return "/".join(filter(None, (self.provider, self.model))) or "the transcriber"


class AudioSettings(Settings):
    """`tools.media.audio`."""

    enabled: bool = True
    models: tuple[TranscriberEntry, ...] = ()
    language: str | None = None
    max_bytes: PositiveInt = 20 * 2**20
    timeout_seconds: PositiveFloat = 300
    echo_transcript: bool = False
    echo_format: str = "Heard: {transcript}"


class MediaSettings(Settings):
    """All of this plugin's keys."""

    at = "tools.media"

    audio: AudioSettings = Field(default_factory=AudioSettings)
    models: tuple[TranscriberEntry, ...] = ()

    @property
    def entries(self) -> tuple[TranscriberEntry, ...]:
        return (*self.audio.models, *(e for e in self.models if "audio" in e.capabilities))
