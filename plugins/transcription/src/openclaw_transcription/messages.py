"""Adding transcripts to an incoming message."""

import asyncio
import base64
import logging

from openclaw import (
    MESSAGING,
    TRACES,
    ClawError,
    Host,
    Inbound,
    ModelUse,
    Run,
    Trace,
    describe_error,
)
from openclaw_commons.text import abridge, one_line, well_formed
from openclaw_transcription.api import Recording
from openclaw_transcription.endpoint import transcribe
from openclaw_transcription.formats import format_of
from openclaw_transcription.selection import HOW_TO_ADD, entries_for, transcriber_for
from openclaw_transcription.settings import MediaSettings, TranscriberEntry

log = logging.getLogger(__name__)

MESSAGE_SECONDS = 540  # Less than the hook has, so that a timeout is still reported.
LONGEST_TRANSCRIPT = 100_000


class MessageTranscriber:
    """Transcribes the audio in one message, or says why that failed."""

    def __init__(self, host: Host, message: Inbound, run: Run) -> None:
        self._host, self._message, self._agent_id = host, message, run.agent_id
        self._use = ModelUse("transcription", run.caller, message.id, run)
        self._settings = host.config.get(MediaSettings).audio
        self._entries = entries_for(host, run.agent_id)
        self._deadline = host.clock.monotonic() + MESSAGE_SECONDS

    async def run(self) -> Inbound:
        """Return the message with its transcripts. Its attachments stay, to be saved as files."""
        message = self._message
        texts, notes = [message.text], [message.context]
        recordings = [(each, kind) for each in message.attachments if (kind := format_of(each))]
        for number, (attachment, kind) in enumerate(recordings, 1):
            name = "audio" if len(recordings) == 1 else f"audio file {number}"
            try:
                transcript = await self._transcribe(attachment.data, *kind)
            except ClawError as error:
                notes.append(await self._report_failure(name, str(error)))
                continue
            texts.append(f"[Transcript of the {name}]\n{transcript or '(no speech)'}")
            if transcript and self._settings.echo_transcript:
                echo = self._settings.echo_format.replace("{transcript}", transcript)
                await self._notify_sender(name, echo)
        return message.replace(text=_joined(texts), context=_joined(notes))

    async def _transcribe(self, encoded: str, mime_type: str, suffix: str) -> str:
        if not self._settings.enabled:
            raise ClawError("tools.media.audio.enabled is false")
        if not self._entries:
            raise ClawError(f"Nothing is set up to hear it. {HOW_TO_ADD}")
        data = await asyncio.to_thread(base64.b64decode, encoded)
        if len(data) > self._settings.max_bytes:
            raise ClawError(f"it is over tools.media.audio.maxBytes ({self._settings.max_bytes})")
        if block := await self._host.hooks.veto("before_model_call", use=self._use):
            raise ClawError(block.reason)
        causes = []
        for entry in self._entries:
            recording = Recording(
                data, mime_type, suffix, entry.language or self._settings.language
            )
            try:
                transcript = await self._transcribe_with(entry, recording)
            except Exception as error:
                cause = self._host.secrets.redact(f"{entry.label}: {describe_error(error)}")
                causes.append(one_line(cause, 400))
                log.warning("a transcription failed: %s", causes[-1])
            else:
                self._trace(f"Its audio was transcribed by {entry.label}.")
                return abridge(transcript.strip(), LONGEST_TRANSCRIPT)
        raise ClawError("; ".join(causes))

    async def _transcribe_with(self, entry: TranscriberEntry, recording: Recording) -> str:
        host = self._host
        allowed = entry.timeout_seconds or self._settings.timeout_seconds
        if (seconds := min(allowed, self._deadline - host.clock.monotonic())) <= 0:
            raise ClawError("no time was left for it")
        try:
            async with host.clock.timeout(seconds):
                if transcriber := transcriber_for(host, entry):
                    transcript = await transcriber.transcribe(host, recording, entry.model)
                else:
                    transcript = await transcribe(host, entry, recording, self._agent_id)
        except TimeoutError:
            raise ClawError(f"it did not finish within {seconds:.0f} s") from None
        return well_formed(transcript)

    async def _report_failure(self, name: str, cause: str) -> str:
        """Notify the sender, and return a note for the model."""
        self._trace(f"Its {name} was not transcribed: {cause}")
        # A cause names servers and settings, which are not for guests.
        why = "" if self._message.caller.is_guest else f" Reason: {cause.rstrip('.')}."
        notice = f"The {name} could not be transcribed.{why}"
        # With nothing set up, audio that comes with text may not be meant for transcription.
        should_notify = bool(self._entries) or not self._message.text.strip()
        was_notified = should_notify and await self._notify_sender(name, notice)
        advice = "The sender has been told." if was_notified else "Say so if it matters."
        return f"{notice} You cannot hear it. {advice}"

    async def _notify_sender(self, name: str, text: str) -> bool:
        messaging, message = self._host.services.get(MESSAGING), self._message
        if not (messaging and message.reply_to):
            return False
        try:
            sent = await messaging.send(message.reply_to, text, key=f"heard:{message.id}:{name}")
        except ClawError as error:
            log.warning("the sender of a recording could not be told: %s", error)
            return False
        return sent.state in ("waiting", "sent")

    def _trace(self, text: str) -> None:
        trace = Trace(message_id=self._message.id, stage="transcription", text=text)
        self._host.events.publish(TRACES, trace)


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, parts))
