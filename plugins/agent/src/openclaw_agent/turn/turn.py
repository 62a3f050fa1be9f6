"""Takes the next messages of a session to their end, whatever happens on the way."""

from __future__ import annotations

import asyncio
import logging

from openclaw import (
    AssistantMessage,
    ClawError,
    Forward,
    Inbound,
    ModelRefused,
    Outcome,
    Reply,
    Run,
    ToolCall,
    describe_error,
)
from openclaw_agent.context.workspace import finish_ritual
from openclaw_agent.gate.policy import answers_an_agent, explain
from openclaw_agent.parts import Parts
from openclaw_agent.pictures.retries import converse_around_pictures
from openclaw_agent.queueing.backlog import Backlog, Pending
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.turn.commands import run_command
from openclaw_agent.turn.exchange import Exchange
from openclaw_agent.turn.media import Enclosed
from openclaw_agent.turn.record import RunRecord, is_refusal
from openclaw_agent.turn.shaping import Display, named_files, quoted_id, reply_texts, why_silent
from openclaw_agent.turn.speaker import Speaker
from openclaw_router.api import has_reply_guards

log = logging.getLogger(__name__)


class Turn:
    def __init__(self, parts: Parts, conversation: Conversation, backlog: Backlog) -> None:
        self.messages = backlog.next_turn()
        """The first gives the run its id. The others were collected or steered into it."""
        self.conversation = conversation
        self._parts, self._host, self._backlog = parts, parts.host, backlog
        self._events = parts.endings.publisher(conversation.run_for(self.messages[0].message))
        self._display = Display()
        self._record: RunRecord | None = None
        """Set once the messages are to be part of the conversation, as a command's are not."""
        self._exchange: Exchange | None = None
        self._enclosed = Enclosed()
        self._body: asyncio.Task[str | None] | None = None
        self._is_aborted = False
        self._started_at = parts.host.clock.now_ms()

    @property
    def id(self) -> str:
        return self._events.run.id

    def abort(self) -> bool:
        """Return whether there was still something to stop."""
        if self._body is None or self._body.done():
            return False
        if not self._is_aborted:
            self._is_aborted = True
            self._body.cancel()
        return True

    async def run(self) -> None:
        """Cancelled, as at a shutdown, it leaves its messages in the inbox for the next start."""
        self._body = asyncio.create_task(self._within_deadline())
        answer, failure = None, None
        try:
            answer = await self._body
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self._is_aborted = True
        except Exception as error:
            trace = None if isinstance(error, ClawError) else error
            log.warning("run %r failed: %s", self.id, describe_error(error), exc_info=trace)
            self._parts.trace(self.id, "failure", describe_error(error))
            failure = error
        finally:
            self._parts.step_aside(self.id)
        outcome = await self._conclude(answer, failure)
        await self._parts.endings.end(self.conversation, self._events, outcome, self.messages[1:])

    async def open_exchange(self) -> Exchange:
        """Load the session and choose the models. Commands that need either call this too."""
        record = self._record or await self._open_record()
        parts, conversation, events = self._parts, self.conversation, self._events
        speaker = await Speaker.choose(parts, conversation, events.run, self.messages[0].message)
        await speaker.take_slot()
        events.start()
        await record.fit_earlier_pictures()
        self._exchange = Exchange(parts, conversation, events, record, speaker, self._display)
        return self._exchange

    async def _within_deadline(self) -> str | None:
        asked = self.messages[0].message.timeout_seconds
        seconds = asked or self.conversation.profile.options.timeout_seconds
        try:
            async with self._host.clock.timeout(seconds) as deadline:
                return await self._work()
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ClawError(f"the run timed out after {seconds:g} s") from None

    async def _work(self) -> str | None:
        """Return a command's answer. Any other reply is in the record."""
        conversation, first = self.conversation, self.messages[0]
        action: str | Forward | ToolCall | None = None
        record = await self._open_record()
        self.messages += self._backlog.remove(record.inbound_ids)
        if not record.messages:  # Otherwise it goes on where a restart cut it off.
            await conversation.renew_if_due(first.message, first.accepted_at)
            if first.command:
                action = await run_command(self._host, self._bind(), first)
            if isinstance(action, str):
                return action
            if isinstance(action, Forward):
                forwarded = first.message.replace(text=action.text)
                self.messages[0] = Pending(forwarded, first.accepted_at)
            record = await self._open_record()
        self._record = record
        await self._read(
            [each for each in self.messages if each.message.id not in record.inbound_ids]
        )
        self._bind()
        if not answers_an_agent(self._events.run):
            self._display = Display.of(conversation.session.options, conversation.profile.options)
        if not record.closing_message:
            await self._answer(record, action if isinstance(action, ToolCall) else None)
        if named := named_files(record.messages):
            self._enclosed = await (self._exchange or await self.open_exchange()).enclose(named)
        return None

    async def _answer(self, record: RunRecord, call: ToolCall | None) -> None:
        run, is_fresh = self._events.run, not record.messages
        self.conversation.note_activity(self.messages[0].message)
        record.close_open_calls()
        try:
            exchange = await self.open_exchange()
        except ClawError:
            # A plugin may answer even where no model can.
            if is_fresh and await self._answer_by_hook(record):
                return
            raise
        await record.hear(self.messages, await exchange.build_prompt())
        if call:
            await exchange.call_tool(call)
        elif not (is_fresh and await self._answer_by_hook(record)):
            await converse_around_pictures(
                record, lambda: exchange.converse(lambda: self._steer(record))
            )
        if record.has_used_tools and not run.caller.is_guest:
            await asyncio.to_thread(finish_ritual, run.workspace)

    async def _answer_by_hook(self, record: RunRecord) -> bool:
        reply = await self._host.hooks.first("before_agent_reply", Reply, run=self._events.run)
        if reply is not None:
            await record.hear(self.messages)
            await record.say(reply.text)
        return reply is not None

    async def _steer(self, record: RunRecord) -> None:
        arrived = self._backlog.steering(self.messages[0])
        self.messages += arrived
        await self._read(arrived)
        await record.hear(arrived)

    async def _read(self, arrived: list[Pending]) -> None:
        for pending in arrived:
            read = await self._host.hooks.chain(
                "before_message_read", Inbound, message=pending.message, run=self._events.run
            )
            if read is not pending.message:
                pending.message = pending.message.replace(
                    text=read.text, context=read.context, attachments=read.attachments
                )

    def _bind(self) -> Run:
        """Tie the run to the session as it is now, since a reset may just have replaced it."""
        self._events.run = self.conversation.run_for(self.messages[0].message)
        return self._events.run

    async def _open_record(self) -> RunRecord:
        transcript, profile = await self.conversation.transcript(), self.conversation.profile
        run = self._bind()
        is_guarded = has_reply_guards(self._host)
        return RunRecord(transcript, run, profile, self._parts, is_guarded=is_guarded)

    async def _conclude(self, answer: str | None, failure: Exception | None) -> Outcome:
        run, record, exchange = self._events.run, self._record, self._exchange
        error = explain(self._host, run.caller, failure) if failure else None
        if record and (failure or self._is_aborted):
            try:
                await record.cut_off(
                    self.messages, exchange.draft if exchange else "", failure, error
                )
            except Exception as cause:  # Its messages must end all the same.
                log.error(
                    "the end of run %r is not in its transcript: %s", run.id, describe_error(cause)
                )
        status = "error" if error else "aborted" if self._is_aborted else "ok"
        last = record and record.closing_message
        if last and last.stop_reason in ("error", "aborted"):  # Perhaps from before a restart.
            status, error = last.stop_reason, last.error_message
        messages = record.messages if record else []
        texts = [answer] if answer else reply_texts(messages, self._display)
        files = self._enclosed.files
        if lines := self._enclosed.lines:  # In the last text, which is all that some readers take.
            texts[-1:] = ["\n\n".join([*texts[-1:], *lines])]
        replies = [each for each in messages if isinstance(each, AssistantMessage) and each.model]
        origin = {"provider": replies[-1].provider, "model": replies[-1].model} if replies else {}
        usage, now = exchange and exchange.speaker.usage, self._host.clock.now_ms()
        if record and not answers_an_agent(run):
            texts += record.notices
        if exchange:
            texts += () if answers_an_agent(run) else exchange.notices
            if self._display.trace and texts:
                texts.append(exchange.speaker.trace(now - self._started_at))
            total = self.conversation.session.usage + exchange.speaker.usage
            self.conversation.update(usage=total, context_tokens=exchange.context_tokens, **origin)
        if self.conversation.record:
            self.conversation.update(updated_at=now)
        if status == "ok" and not (texts or files) and replies:
            self._parts.trace(run.id, "silence", why_silent(replies[-1]))
        facts = {"status": status, "texts": texts, "error": error, "usage": usage, **origin}
        # A chat tells a guest the cause of no other failure.
        tells_guest = is_refusal(failure) and run.caller.is_guest and not run.from_system
        is_refused = isinstance(failure, ModelRefused) or tells_guest
        outcome = self._parts.endings.outcome(
            run, started_at=self._started_at, is_refused=is_refused, **facts
        )
        if run.reply_to:
            outcome = outcome.replace(files=files, reply_to_id=quoted_id(messages))
        if record:
            self._host.hooks.notify("agent_end", run=run, outcome=outcome, messages=tuple(messages))
        return outcome
