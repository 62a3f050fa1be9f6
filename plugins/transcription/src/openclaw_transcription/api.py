"""What other plugins may use of this one: adding a way to transcribe."""

from dataclasses import dataclass, field

from openclaw import Extension, Host


@dataclass(frozen=True)
class Recording:
    """The audio of one attachment."""

    data: bytes = field(repr=False)
    """As the sender gave it, so it may not be audio at all."""
    mime_type: str
    suffix: str
    """Such as `.ogg`."""
    language: str | None = None


class Transcriber(Extension):
    """Return one from `register_extensions`. A model entry chooses it by `provider: <name>`."""

    async def transcribe(self, host: Host, recording: Recording, model: str | None) -> str:
        """Return what was said, which may be nothing, or raise `ClawError`."""
        raise NotImplementedError
