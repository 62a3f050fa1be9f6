"""Takes the next messages of a session to their outcome, whatever happens on the way."""

import asyncio
import logging
from functools import partial

from openclaw import (
    RUN_EVENTS,
    AssistantMessage,
    ClawError,
    Forward,
    Host,
    Inbound,
    Outcome,
    Reply,
    Run,
    ToolCall,
    Usage,
    describe_error,
)
from openclaw_agent.context.compaction import Compactor
from openclaw_agent.context.request import RequestBuilder
from openclaw_agent.context.workspace import remove_bootstrap_if_done
from openclaw_agent.gate.calls import new_call_id
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.gate.policy import answers_an_agent
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.queueing.backlog import Backlog, QueuedMessage, run_command
from openclaw_agent.queueing.slots import RunSlots
from openclaw_agent.replies.reasoning import ImplicitReasoningModels
from openclaw_agent.replies.shaping import DisplayOptions, StreamShaper, named_files
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.tracing import trace
from openclaw_agent.turn.attachments import attach_files
from openclaw_agent.turn.models import RunModels, choose_models
from openclaw_agent.turn.picture_retries import retry_without_pictures
from openclaw_agent.turn.recorder import RunRecorder
from openclaw_agent.turn.responder import Responder
from openclaw_agent.turn.state import RunState, outcome_of
from openclaw_commons.tasks import in_background
from openclaw_router.api import RunEventPublisher, has_reply_guards

log = logging.getLogger(__name__)


class Turn:
    """Leads one run through its steps: a slash command, hooks, the model's reply, the outcome."""

    def __init__(
        self,
        host: Host,
        store: AgentStore,
        slots: RunSlots,
        pictures: PictureFitter,
        reasoning: ImplicitReasoningModels,
        conversation: Conversation,
        backlog: Backlog,
    ) -> None:
        inbound = backlog.next_turn()
        events = RunEventPublisher(host, RUN_EVENTS, conversation.run_for(inbound[0].message))
        self.id, self.state = events.run.id, RunState(inbound, events, host.clock.now_ms())
        self._host, self._store, self._slots, self._pictures = host, store, slots, pictures
        self._reasoning, self._conversation, self._backlog = reasoning, conversation, backlog
        self._recorder: RunRecorder | None = None
        """None for a slash command that answers by itself, which stays out of the transcript."""
        self._responder: Responder | None = None
        self._task: asyncio.Task[str | None] | None = None

    def abort(self) -> bool:
        """Stop the run, and return whether there was still something to stop."""
        if self._task is None or self._task.done():
            return False
        if not self.state.is_aborted:
            self.state.is_aborted = True
            self._task.cancel()
        return True

    async def run(self) -> Outcome:
        """If cancelled, as at a shutdown, it leaves its messages in the inbox to be resumed."""
        answer, failure = None, None
        try:
            async with in_background(self._work_within_deadline()) as self._task:
                answer = await self._task
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self.state.is_aborted = True
        except Exception as error:
            unexpected = None if isinstance(error, ClawError) else error
            log.warning("run %r failed: %s", self.id, describe_error(error), exc_info=unexpected)
            trace(self._host, self.id, "failure", describe_error(error))
            failure = error
        finally:
            self._slots.release(self.id)
        return await self._conclude(answer, failure)

    async def prepare_model(self) -> Responder:
        """Choose the models, wait for a slot, and connect all that the loop needs."""
        host, state, conversation = self._host, self.state, self._conversation
        recorder = self._recorder or await self._new_recorder()
        run, profile, transcript = state.run, conversation.profile, recorder.transcript
        chosen = await choose_models(host, conversation, run, state.inbound[0].message)
        models = RunModels(host, state, conversation, chosen, self._slots, self._reasoning)
        await models.acquire_slot()
        state.events.start()
        await recorder.fit_earlier_pictures()
        gate = ToolGate(host, state.events, self._store, self._slots, self._pictures, models.window)
        requests = RequestBuilder(host, run, profile, transcript, models, gate)
        emit, options = state.events.publish, profile.options.compaction
        compactor = Compactor(host, run, emit, options, requests, models, gate)
        self._reasoning.observe_latest(transcript.live)
        may_lack_opener = partial(self._reasoning.includes, models.primary)
        shaper = StreamShaper(state.events, state.display, may_lack_opener, has_reply_guards(host))
        self._responder = Responder(state, recorder, models, gate, requests, compactor, shaper)
        state.usage = Usage()
        await requests.prepare_prompt_and_tools()
        return self._responder

    async def _work_within_deadline(self) -> str | None:
        usual = self._conversation.profile.options.timeout_seconds
        seconds = self.state.inbound[0].message.timeout_seconds or usual
        try:
            async with self._host.clock.timeout(seconds) as deadline:
                return await self._work()
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ClawError(f"the run timed out after {seconds:g} s") from None

    async def _work(self) -> str | None:
        """Return a command's answer. Any other reply is in the state's messages."""
        state, conversation, first = self.state, self._conversation, self.state.inbound[0]
        action: str | Forward | ToolCall | None = None
        if not await self._resume():
            await conversation.renew_if_due(first.message, first.accepted_at)
            if first.command:
                action = await run_command(self._host, self._rebind(), first)
            if isinstance(action, str):
                return action
            if isinstance(action, Forward):
                forwarded = first.message.replace(text=action.text)
                state.inbound[0] = QueuedMessage(forwarded, first.accepted_at)
        self._recorder = recorder = await self._new_recorder()
        await self._apply_read_hooks(state.inbound)
        if not answers_an_agent(self._rebind()):
            chosen, defaults = conversation.session.options, conversation.profile.options
            state.display = DisplayOptions.of(chosen, defaults)
        if not state.closing_message:
            await self._answer(recorder, action if isinstance(action, ToolCall) else None)
        if named := named_files(state.messages):
            await attach_files(state, named, (self._responder or await self.prepare_model()).gate)
        return None

    async def _resume(self) -> bool:
        """Take up what this run stored before a restart, and return whether there was any."""
        state, latest = self.state, (await self._conversation.transcript()).latest_run()
        if stored := [entry for entry in latest if entry.run_id == self.id]:
            state.messages = [entry.message for entry in stored]
            state.stored_ids = {entry.inbound_id for entry in stored if entry.inbound_id}
            state.is_held = any(entry.is_held for entry in stored)
            state.inbound += self._backlog.remove(state.stored_ids)
        return bool(stored)

    async def _answer(self, recorder: RunRecorder, call: ToolCall | None) -> None:
        state, is_fresh = self.state, not self.state.messages
        self._conversation.record_activity(state.inbound[0].message)
        recorder.close_open_calls()
        try:
            responder = await self.prepare_model()
        except ClawError:
            # A plugin may answer even where no model can.
            if is_fresh and await self._answer_by_hook(recorder):
                return
            raise
        await recorder.add_inbound(state.inbound, await responder.requests.apply_hooks())
        if call:  # A slash command named it, in the model's place.
            call, now = call.replace(id=new_call_id()), self._host.clock.now_ms()
            await recorder.write([AssistantMessage(content=(call,), timestamp=now)])
            recorder.add(result := await responder.gate.run(call))
            await recorder.write_reply(result.text)
        elif not (is_fresh and await self._answer_by_hook(recorder)):
            respond = partial(responder.respond, partial(self._steer, recorder))
            await retry_without_pictures(recorder.transcript, state.picture_notices, respond)
        if state.has_used_tools and not state.run.caller.is_guest:
            await asyncio.to_thread(remove_bootstrap_if_done, state.run.workspace)

    async def _answer_by_hook(self, recorder: RunRecorder) -> bool:
        reply = await self._host.hooks.first("before_agent_reply", Reply, run=self.state.run)
        if reply is not None:
            await recorder.add_inbound(self.state.inbound)
            await recorder.write_reply(reply.text)
        return reply is not None

    async def _steer(self, recorder: RunRecorder) -> None:
        arrived = self._backlog.steering(self.state.inbound[0])
        self.state.inbound += arrived
        await self._apply_read_hooks(arrived)
        await recorder.add_inbound(arrived)

    async def _apply_read_hooks(self, arrived: list[QueuedMessage]) -> None:
        for queued in (each for each in arrived if each.message.id not in self.state.stored_ids):
            read = await self._host.hooks.chain(
                "before_message_read", Inbound, message=queued.message, run=self.state.run
            )
            if read is not queued.message:
                queued.message = queued.message.replace(
                    text=read.text, context=read.context, attachments=read.attachments
                )

    def _rebind(self) -> Run:
        """Tie the run to the session as it is now, since a reset may just have replaced it."""
        self.state.events.run = self._conversation.run_for(self.state.inbound[0].message)
        return self.state.run

    async def _new_recorder(self) -> RunRecorder:
        transcript, profile = await self._conversation.transcript(), self._conversation.profile
        self._rebind()
        self.state.is_held |= has_reply_guards(self._host)
        return RunRecorder(self._host, self.state, profile, transcript, self._pictures)

    async def _conclude(self, answer: str | None, failure: Exception | None) -> Outcome:
        state, conversation, responder = self.state, self._conversation, self._responder
        if self._recorder and (failure or state.is_aborted):
            try:
                draft = responder.shaper.visible_draft if responder else ""
                await self._recorder.write_interruption(draft, failure)
            except Exception as error:  # Its messages must end all the same.
                cause = describe_error(error)
                log.error("the end of run %r is not in its transcript: %s", self.id, cause)
        outcome = outcome_of(self._host, state, answer, failure)
        if responder and state.usage:
            total = conversation.session.usage + state.usage
            conversation.update(usage=total, context_tokens=responder.requests.context_tokens)
            if outcome.model:
                conversation.update(provider=outcome.provider, model=outcome.model)
        if conversation.record:
            conversation.update(updated_at=outcome.ended_at)
        if self._recorder:
            messages = tuple(state.messages)
            self._host.hooks.notify("agent_end", run=state.run, outcome=outcome, messages=messages)
        return outcome
