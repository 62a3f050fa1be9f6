"""Gets a reply out of the model: the loop, with the retries and compaction around each call."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from openclaw import AssistantMessage, ClawError, DraftDropped, Message, ModelError, ModelRefused
from openclaw_agent.context.compaction import Compactor
from openclaw_agent.context.request import RequestBuilder
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.replies.shaping import StreamShaper, is_blank
from openclaw_agent.sessions.view import user_message
from openclaw_agent.turn.limits import check_progress
from openclaw_agent.turn.loop import ModelStream, run_loop
from openclaw_agent.turn.models import RunModels
from openclaw_agent.turn.recorder import RunRecorder
from openclaw_agent.turn.state import RunState

log = logging.getLogger(__name__)

REMINDER = (
    "[From the gateway: your reply was empty. Go on with the task, or tell the user the result. "
    "If they have it already, reply NO_REPLY.]"
)


@dataclass
class Responder:
    """Runs the loop for one run, compacting on overflow and asking again after an empty reply."""

    state: RunState
    recorder: RunRecorder
    models: RunModels
    gate: ToolGate
    requests: RequestBuilder
    compactor: Compactor
    shaper: StreamShaper
    _may_compact_early: bool = True

    async def respond(self, steer: Callable[[], Awaitable[None]]) -> None:
        state, record = self.state, self.recorder.write
        await run_loop(
            model=self._ask, tools=self.gate, record=record, steer=steer, emit=self.shaper
        )
        last = state.closing_message
        assert last
        if last.stop_reason == "length":
            if is_blank(last):
                raise ClawError(
                    "the model ran out of output tokens before it gave a reply; try again"
                )
            state.notices.append("Note: the model ran out of output tokens, so this is cut short.")
        elif is_blank(last):
            if not state.has_used_tools:
                raise ClawError("the model gave no reply; try again")
            # A failure is reported in the reply's place, and a job need not have anything to say.
            result = state.messages[-2]
            if not (state.run.is_unattended or (result.role == "toolResult" and result.is_error)):
                state.notices.append("Note: the model used its tools, and then wrote no reply.")

    async def _ask(self) -> ModelStream:
        check_progress(self.state.messages, self.requests.profile.options.max_tool_rounds)
        await self._compact_if_near_limit()
        retries = [True, False]  # The second keeps nothing but the request itself.
        reminder: list[Message] = []
        while True:
            request = self.requests.build()
            request = replace(request, messages=[*request.messages, *reminder])
            try:
                async with aclosing(self.models.stream(request)) as stream:
                    async for item in stream:
                        if not isinstance(item, AssistantMessage):
                            yield item
                        elif reminder or not self._needs_reminder(item):
                            if self.shaper.draft and not item.text:  # It was a call, in bare JSON.
                                yield DraftDropped()
                            yield item
                            return
                reminder = [user_message(REMINDER)]
                yield DraftDropped()
            except ModelError as error:
                if error.kind != "overflow":
                    raise
                yield DraftDropped()
                if not (retries and await self.compactor.compact("overflow", keep=retries.pop(0))):
                    hint = "Send a shorter message, start afresh with /new, or use a larger model"
                    raise ModelError("overflow", f"{str(error).rstrip('.')}. {hint}") from None

    def _needs_reminder(self, reply: AssistantMessage) -> bool:
        return self.state.has_used_tools and reply.stop_reason != "length" and is_blank(reply)

    async def _compact_if_near_limit(self) -> None:
        if not self._may_compact_early or self.requests.context_tokens <= self.compactor.threshold:
            return
        try:
            await self.compactor.compact("threshold")
        except ClawError as error:
            self._may_compact_early = False
            log.warning("run %r: %s", self.state.run.id, error)
            if not (self.state.run.caller.is_guest or isinstance(error, ModelRefused)):
                self.state.notices.append(f"Note: {error}")
