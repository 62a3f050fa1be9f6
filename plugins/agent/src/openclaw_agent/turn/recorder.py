"""Writes one run's messages to the transcript."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from openclaw import AssistantMessage, ClawError, Host, Image, Message, Text, UserMessage
from openclaw_agent.gate.policy import explain_failure
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.profiles import AgentProfile
from openclaw_agent.queueing.backlog import QueuedMessage
from openclaw_agent.sessions.entries import MessageEntry, RefusalEntry, RevisionEntry
from openclaw_agent.sessions.refusals import first_refused
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.sessions.view import has_images
from openclaw_agent.turn import attachments
from openclaw_agent.turn.state import RunState, is_refusal
from openclaw_commons.text import abridge

ABRIDGED_CHARS = 500

_REFUSED = "the model declined to answer this"
_AFTER_REFUSAL = (
    "It will not be sent this turn again, so you can go on. If it keeps declining, send /new"
)


@dataclass
class RunRecorder:
    """Adds a run's messages to the transcript and to the run's state."""

    host: Host
    state: RunState
    profile: AgentProfile
    transcript: Transcript
    pictures: PictureFitter

    def add(
        self, message: Message, inbound_id: str | None = None, context: str | None = None
    ) -> None:
        state = self.state
        entry = MessageEntry(
            run_id=state.run.id,
            message=message,
            inbound_id=inbound_id,
            context=context,
            is_held=True if state.is_held and isinstance(message, AssistantMessage) else None,
            is_fit=True if has_images(message) else None,
        )
        self.transcript.add(entry)
        state.messages.append(message)

    async def write(self, messages: Sequence[Message]) -> None:
        """Add messages, and return once they are on disk."""
        for message in messages:
            self.add(message)
        await self.transcript.flush()

    async def write_reply(self, text: str, **fields: Any) -> None:
        """End the run with words that no model wrote."""
        content, now = (Text(text=text),) if text else (), self.host.clock.now_ms()
        await self.write([AssistantMessage(content=content, timestamp=now, **fields)])

    async def add_inbound(self, arrived: Sequence[QueuedMessage], context: str = "") -> None:
        """Add those not yet stored. They need no sync, since the inbox still holds them."""
        for queued in arrived:
            if queued.message.id not in self.state.stored_ids:
                await self._add_user_message(queued, context)
            context = ""

    async def fit_earlier_pictures(self) -> None:
        """Convert those that were imported, or stored by a release that took them as they came."""
        for entry in list(self.transcript.live):
            if not entry.is_fit and has_images(entry.message):
                assert not isinstance(entry.message, AssistantMessage)
                content = await self.pictures.fit_blocks(entry.message.content, self.state.run)
                revised = entry.replace(message=entry.message.replace(content=content), is_fit=True)
                self.transcript.add(RevisionEntry(messages=(revised,)))

    def close_open_calls(self) -> None:
        for result in self.transcript.view.missing_results():
            self.add(result.replace(timestamp=self.host.clock.now_ms()))

    async def write_interruption(self, draft: str, failure: Exception | None) -> None:
        """Close a run that failed or was stopped, with every message that it had taken."""
        state, run = self.state, self.state.run
        error = explain_failure(self.host, run.caller, failure) if failure else None
        draft = "" if state.closing_message else draft
        self.close_open_calls()
        for queued in state.inbound:
            with suppress(ClawError, OSError):  # Its attachments may be what failed.
                await self.add_inbound([queued])
        if not is_refusal(failure):
            reason = "error" if failure else "aborted"
            return await self.write_reply(draft, stop_reason=reason, error_message=error)
        # Take the refused turn out of the model's context.
        if first := first_refused(self.transcript.live, run.id):
            self.transcript.add(RefusalEntry(first=first))
        cause = error if error and not run.caller.is_guest else _REFUSED
        explanation = f"{cause.rstrip('.')}. {_AFTER_REFUSAL}"
        await self.write_reply("", stop_reason="error", error_message=explanation)
        return await self.transcript.reload()

    async def _add_user_message(self, queued: QueuedMessage, context: str) -> None:
        message, state = queued.message, self.state
        text = abridge(message.text, ABRIDGED_CHARS) if queued.is_abridged else message.text
        blocks: list[Text | Image] = [Text(text=text)] if text.strip() else []
        if message.attachments:
            files, notices = await attachments.unpack(message, state.run, self.pictures)
            blocks += files
            state.picture_notices += notices
        stamp = f"[{self.profile.local_time(queued.accepted_at):%a %Y-%m-%d %H:%M %Z}]"
        self.add(
            UserMessage(content=tuple(blocks), timestamp=queued.accepted_at),
            inbound_id=message.id,
            context="\n".join(filter(None, (context, message.context, stamp))),
        )
        state.stored_ids.add(message.id)
