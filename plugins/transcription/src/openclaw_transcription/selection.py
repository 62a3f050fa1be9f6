"""Choosing the transcribers to try, and the doctor's check of them."""

from collections.abc import Sequence

from openclaw import CONVERSATIONS, ClawError, Finding, Host
from openclaw_transcription.api import Transcriber
from openclaw_transcription.settings import MediaSettings, TranscriberEntry

DEFAULT_MODELS = {
    "openai": "gpt-transcribe",
    "groq": "whisper-large-v3-turbo",
    "mistral": "voxtral-mini-transcribe-latest",
}
HOW_TO_ADD = "Name a transcriber in tools.media.audio.models."


def entries_for(host: Host, agent_id: str) -> Sequence[TranscriberEntry]:
    """Return the configured entries, or else the provider that reads the conversation anyway."""
    settings = host.config.get(MediaSettings)
    if not settings.audio.enabled:
        return ()
    if settings.entries:
        return settings.entries
    models = {each.id: each.model for each in host.services[CONVERSATIONS].agents()}
    provider = (models.get(agent_id) or "").partition("/")[0]
    return (TranscriberEntry(provider=provider),) if provider in DEFAULT_MODELS else ()


def transcriber_for(host: Host, entry: TranscriberEntry) -> Transcriber | None:
    """Return None for an entry that names an endpoint, and raise if it names nothing."""
    for each in host.registry.extensions.of(Transcriber):
        if each.name == entry.provider and not entry.base_url:
            return each
    if entry.provider == "whisper" and not entry.base_url:
        raise ClawError("the whisper extra is not installed")
    if not (entry.provider or entry.base_url):
        raise ClawError("the entry needs a provider or a baseUrl")
    return None


async def check_transcription(host: Host) -> list[Finding]:
    settings = host.config.get(MediaSettings)
    if not settings.audio.enabled:
        return [Finding("ok", "transcription is off")]
    findings = []
    for entry in settings.entries:
        try:
            transcriber_for(host, entry)
            findings.append(Finding("ok", f"audio goes to {entry.label}"))
        except ClawError as error:
            fix = "Install what it needs, or correct tools.media.audio.models."
            findings.append(Finding("warning", f"{entry.label}: {error}", fix))
    usual = f"audio is transcribed only for agents on {', '.join(DEFAULT_MODELS)}. {HOW_TO_ADD}"
    return findings or [Finding("ok", usual)]
