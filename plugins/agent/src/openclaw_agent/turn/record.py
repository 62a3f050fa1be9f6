"""One run's part of the transcript."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from openclaw import (
    AssistantMessage,
    ClawError,
    Image,
    Message,
    ModelError,
    Run,
    Text,
    ToolResult,
    UserMessage,
)
from openclaw_agent.parts import Parts
from openclaw_agent.profiles import Profile
from openclaw_agent.queueing.backlog import Pending
from openclaw_agent.sessions.entries import Refusal, Revision, Said
from openclaw_agent.sessions.refusals import first_refused
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.sessions.view import has_images
from openclaw_agent.turn import attachments
from openclaw_commons.text import abridge

ABRIDGED_CHARS = 500

_REFUSED = "the model declined to answer this"
_AFTER_REFUSAL = (
    "It will not be sent this turn again, so you can go on. If it keeps declining, send /new"
)


class RunRecord:
    """After a restart it begins with what the run had already stored."""

    def __init__(
        self, transcript: Transcript, run: Run, profile: Profile, parts: Parts, *, is_guarded: bool
    ) -> None:
        self.transcript = transcript
        self.notices: list[str] = []
        """What the chat must be told of its pictures."""
        self._run, self._profile = run, profile
        self._clock, self._fitter = parts.host.clock, parts.pictures
        is_resumed = bool(transcript.live) and transcript.live[-1].run_id == run.id
        earlier = transcript.latest_run() if is_resumed else []
        self.messages: list[Message] = [said.message for said in earlier]
        self.inbound_ids = {said.inbound_id for said in earlier if said.inbound_id}
        self._is_held = is_guarded or any(said.is_held for said in earlier)

    @property
    def closing_message(self) -> AssistantMessage | None:
        """The message with which the run ended, if it has."""
        last = self.messages[-1] if self.messages else None
        return last if isinstance(last, AssistantMessage) and not last.tool_calls else None

    @property
    def has_used_tools(self) -> bool:
        return any(isinstance(each, ToolResult) for each in self.messages)

    async def hear(self, arrived: Sequence[Pending], context: str = "") -> None:
        """Add those that are new to it. They need no sync yet, since the inbox still holds them."""
        for pending in arrived:
            if pending.message.id not in self.inbound_ids:
                await self._hear(pending, context)
            context = ""

    async def say(self, text: str, **fields: Any) -> None:
        """End the run with words that no model wrote."""
        content = (Text(text=text),) if text else ()
        await self.keep(
            [AssistantMessage(content=content, timestamp=self._clock.now_ms(), **fields)]
        )

    async def keep(self, messages: Sequence[Message]) -> None:
        """Add messages, and return once they are on disk."""
        for message in messages:
            self.add(message)
        await self.transcript.flush()

    def add(
        self, message: Message, inbound_id: str | None = None, context: str | None = None
    ) -> None:
        said = Said(run_id=self._run.id, message=message, inbound_id=inbound_id, context=context)
        if self._is_held and isinstance(message, AssistantMessage):
            said = said.replace(is_held=True)
        if has_images(message):
            said = said.replace(is_fit=True)
        self.transcript.add(said)
        self.messages.append(message)

    async def fit_earlier_pictures(self) -> None:
        """Make fit those that were imported, or stored by a release that took them as they came."""
        for said in list(self.transcript.live):
            if not said.is_fit and has_images(said.message):
                assert not isinstance(said.message, AssistantMessage)
                content = await self._fitter.fit_blocks(said.message.content, self._run)
                revised = said.replace(message=said.message.replace(content=content), is_fit=True)
                self.transcript.add(Revision(messages=(revised,)))

    def close_open_calls(self) -> None:
        for result in self.transcript.view.missing_results():
            self.add(result.replace(timestamp=self._clock.now_ms()))

    async def cut_off(
        self, taken: Sequence[Pending], draft: str, failure: Exception | None, error: str | None
    ) -> None:
        """Close a run that failed or was stopped, with every message that it had taken."""
        draft = "" if self.closing_message else draft
        self.close_open_calls()
        for pending in taken:
            with suppress(ClawError, OSError):  # Its attachments may be what failed.
                await self.hear([pending])
        if is_refusal(failure):
            await self._withdraw(error)
        else:
            await self.say(
                draft, stop_reason="error" if failure else "aborted", error_message=error
            )

    async def _withdraw(self, error: str | None) -> None:
        """Take a turn that the model's service refused out of the model's context."""
        if first := first_refused(self.transcript.live, self._run.id):
            self.transcript.add(Refusal(first=first))
        cause = error if error and not self._run.caller.is_guest else _REFUSED
        explanation = f"{cause.rstrip('.')}. {_AFTER_REFUSAL}"
        await self.say("", stop_reason="error", error_message=explanation)
        await self.transcript.reload()

    async def _hear(self, pending: Pending, context: str) -> None:
        message = pending.message
        text = abridge(message.text, ABRIDGED_CHARS) if pending.is_abridged else message.text
        blocks: list[Text | Image] = [Text(text=text)] if text.strip() else []
        if message.attachments:
            files, notices = await attachments.unpack(message, self._run, self._fitter)
            blocks += files
            self.notices += notices
        stamp = f"[{self._profile.local_time(pending.accepted_at):%a %Y-%m-%d %H:%M %Z}]"
        self.add(
            UserMessage(content=tuple(blocks), timestamp=pending.accepted_at),
            inbound_id=message.id,
            context="\n".join(filter(None, (context, message.context, stamp))),
        )
        self.inbound_ids.add(message.id)


def is_refusal(failure: Exception | None) -> bool:
    return isinstance(failure, ModelError) and failure.kind == "refusal"
