"""Wires the loop to a session: its prompt, its tools, its limits and its compaction."""

from __future__ import annotations

import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from uuid import uuid4

from openclaw import (
    AssistantMessage,
    ClawError,
    DraftDropped,
    Message,
    ModelError,
    ModelRefused,
    ModelRequest,
    Prompt,
    PromptPart,
    Tool,
    ToolCall,
)
from openclaw_agent.context.compaction import Compactor, Reason
from openclaw_agent.context.prompt import system_prompt, take_snapshot
from openclaw_agent.context.small_prompt import for_small_model
from openclaw_agent.gate.gate import Gate
from openclaw_agent.gate.policy import tools_for
from openclaw_agent.gate.sourced import as_offered
from openclaw_agent.parts import Parts
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.sessions.view import user_says
from openclaw_agent.turn.limits import check_progress
from openclaw_agent.turn.loop import ModelStream, run_loop
from openclaw_agent.turn.media import Enclosed, enclose
from openclaw_agent.turn.record import RunRecord
from openclaw_agent.turn.shaping import Display, StreamShaper, is_blank
from openclaw_agent.turn.speaker import Speaker
from openclaw_commons.text import estimate_tokens
from openclaw_router.api import RunEventPublisher, has_reply_guards

log = logging.getLogger(__name__)

REMINDER = (
    "[From the gateway: your reply was empty. Go on with the task, or tell the user the result. "
    "If they have it already, reply NO_REPLY.]"
)


class Exchange:
    def __init__(
        self,
        parts: Parts,
        conversation: Conversation,
        events: RunEventPublisher,
        record: RunRecord,
        speaker: Speaker,
        display: Display,
    ) -> None:
        self.notices: list[str] = []
        """What the chat must be told besides the reply."""
        self.speaker = speaker
        run, withhold = events.run, has_reply_guards(parts.host)
        emit = StreamShaper(events, display, withhold=withhold)
        self._host, self._run, self._record, self._emit = parts.host, run, record, emit
        self._reasoners = parts.reasoners
        self._profile = conversation.profile
        self._transcript = record.transcript
        self._gate = Gate(parts, run, {}, emit, speaker.window)  # The snapshot settles its tools.
        self._compactor = Compactor(parts.host, self._profile, run, speaker, self._gate, emit)
        self._system = ""
        self._offered: list[Tool] = []
        self._rewritten_system: str | None = None
        self._may_compact_early = True

    @property
    def draft(self) -> str:
        """What has been shown of a message that is not yet whole."""
        return self._emit.sure_draft

    @property
    def context_tokens(self) -> int:
        view = self._transcript.view
        return view.tokens + (0 if view.is_measured else _fixed_tokens(self._request()))

    async def build_prompt(self) -> str:
        """Settle the system prompt, and return the context that hooks add to the message."""
        await self._load_snapshot()
        prompt = await self._host.hooks.chain(
            "before_prompt_build", Prompt, prompt=Prompt(system=self._system), run=self._run
        )
        if prompt.system != self._system:
            self._rewritten_system = prompt.system
        return prompt.context

    async def converse(self, steer: Callable[[], Awaitable[None]]) -> None:
        await run_loop(
            model=self._ask,
            tools=self._gate,
            record=self._record.keep,
            steer=steer,
            emit=self._emit,
        )
        last = self._record.closing_message
        assert last
        if last.stop_reason == "length":
            if is_blank(last):
                raise ClawError(
                    "the model ran out of output tokens before it gave a reply; try again"
                )
            self.notices.append("Note: the model ran out of output tokens, so this is cut short.")
        elif is_blank(last):
            if not self._record.has_used_tools:
                raise ClawError("the model gave no reply; try again")
            # A failure is reported in the reply's place, and a job need not have anything to say.
            result = self._record.messages[-2]
            if not (self._run.is_unattended or (result.role == "toolResult" and result.is_error)):
                self.notices.append("Note: the model used its tools, and then wrote no reply.")

    async def enclose(self, named: Sequence[str]) -> Enclosed:
        if not self._system:
            await self._load_snapshot()
        return await enclose(named, self._run, self._gate)

    async def call_tool(self, call: ToolCall) -> None:
        """Make the call that a slash command named, in the model's place."""
        call = call.replace(id=f"call_{uuid4().hex[:16]}")
        now = self._host.clock.now_ms()
        await self._record.keep([AssistantMessage(content=(call,), timestamp=now)])
        result = await self._gate.run(call)
        self._record.add(result)
        await self._record.say(result.text)

    async def compact(self, reason: Reason, instructions: str = "", *, keep: bool = True) -> bool:
        """Return whether there was anything to summarise."""
        if not self._system:
            await self._load_snapshot()
        request = self._request()
        done = await self._compactor.compact(
            self._transcript, request, _fixed_tokens(request), reason, instructions, keep=keep
        )
        if done:
            await self._load_snapshot()
            await self._transcript.flush()
        return done

    async def _ask(self) -> ModelStream:
        check_progress(self._record.messages, self._profile.options.max_tool_rounds)
        await self._compact_if_near_limit()
        model, live = self.speaker.models[0], self._transcript.live
        self._emit.may_lack_opener = self._reasoners.includes(model, live)
        retries = [True, False]  # The second keeps nothing but the request itself.
        reminder: list[Message] = []
        while True:
            request = self._request()
            request = replace(request, messages=[*request.messages, *reminder])
            try:
                async with aclosing(self.speaker.stream(request)) as stream:
                    async for item in stream:
                        if not isinstance(item, AssistantMessage):
                            yield item
                        elif reminder or not self._is_worth_a_reminder(item):
                            if self._emit.draft and not item.text:  # It was a call, in bare JSON.
                                yield DraftDropped()
                            yield item
                            return
                reminder = [user_says(REMINDER)]
                yield DraftDropped()
            except ModelError as error:
                if error.kind != "overflow":
                    raise
                yield DraftDropped()
                if not (retries and await self.compact("overflow", keep=retries.pop(0))):
                    hint = "Send a shorter message, start afresh with /new, or use a larger model"
                    raise ModelError("overflow", f"{str(error).rstrip('.')}. {hint}") from None

    def _is_worth_a_reminder(self, reply: AssistantMessage) -> bool:
        return self._record.has_used_tools and reply.stop_reason != "length" and is_blank(reply)

    async def _compact_if_near_limit(self) -> None:
        if not self._may_compact_early or self.context_tokens <= self._compactor.threshold:
            return
        try:
            await self.compact("threshold")
        except ClawError as error:
            self._may_compact_early = False
            log.warning("run %r: %s", self._run.id, error)
            if not (self._run.caller.is_guest or isinstance(error, ModelRefused)):
                self.notices.append(f"Note: {error}")

    async def _load_snapshot(self) -> None:
        if self._transcript.snapshot is None:
            self._transcript.add(await take_snapshot(self._host, self._run))
        assert self._transcript.snapshot
        parts: Sequence[PromptPart] = self._transcript.snapshot.parts
        self._gate.readable = [folder for part in parts for folder in part.readable]
        sourced = await as_offered(self._host, self._transcript.snapshot.tools)
        self._gate.tools = tools_for(self._host, self._profile, self._run, sourced)
        self._offered = list(self._gate.tools.values())
        if self.speaker.models[0].small:
            parts, self._offered = for_small_model(parts, self._offered, self._profile, self._run)
        self._system = system_prompt(parts)

    def _request(self) -> ModelRequest:
        system = self._system if self._rewritten_system is None else self._rewritten_system
        messages = self._transcript.view.messages
        return ModelRequest(system, messages, self._offered, self.speaker.thinking)


def _fixed_tokens(request: ModelRequest) -> int:
    """Estimate the part of a request that no summary can shrink."""
    schemas = (tool.description + json.dumps(tool.parameters) for tool in request.tools)
    return estimate_tokens(request.system + "".join(schemas))
