"""Replace older messages with a summary, for the model only: the file keeps them all."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from openclaw import (
    ClawError,
    Compaction,
    CompactionPlan,
    Host,
    Message,
    ModelError,
    ModelRefused,
    Progress,
    Run,
    RunStep,
    ToolResult,
)
from openclaw_agent.context.flush import save_notes, saving_instruction
from openclaw_agent.context.request import RequestBuilder
from openclaw_agent.context.summarise import piece_size, render, summarise
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.gate.policy import is_subagent
from openclaw_agent.sessions.entries import MessageEntry, SummaryEntry
from openclaw_agent.sessions.view import size_of, user_message
from openclaw_agent.settings import CompactionOptions
from openclaw_agent.turn.models import RunModels
from openclaw_commons.text import abridge

log = logging.getLogger(__name__)

Reason = Literal["overflow", "threshold", "manual"]

DEFAULT_RESERVE = 20_000
DEFAULT_ROOM_FOR_NOTES = 4000
MAX_ATTEMPTS = 3


@dataclass
class Compactor:
    """Summarises a session's older messages, after a silent turn in which the model saves notes."""

    host: Host
    run: Run
    emit: Callable[[RunStep], None]
    options: CompactionOptions
    requests: RequestBuilder
    models: RunModels
    gate: ToolGate

    @property
    def threshold(self) -> int:
        """The size past which to compact. The defaults shrink to suit a small window."""
        options, window = self.options, self.models.window
        reserve = options.reserve_tokens or min(DEFAULT_RESERVE, window // 4)
        reserve = max(reserve, options.reserve_tokens_floor)
        if options.memory_flush.enabled:
            room = options.memory_flush.soft_threshold_tokens
            reserve += min(DEFAULT_ROOM_FOR_NOTES, window // 50) if room is None else room
        return max(window - reserve, window // 4)

    async def compact(self, reason: Reason, instructions: str = "", *, keep: bool = True) -> bool:
        """Return whether anything was summarised. If it fails, the history is as it was."""
        transcript, room = self.requests.transcript, self.threshold - self.requests.fixed_tokens
        if reason == "threshold" and room < self.models.window // 10:
            return False  # The prompt alone fills the window, so it would fire on every call.
        budget = min(self.options.keep_recent_tokens, room // 3) if keep else 0
        live = transcript.live
        cut = _cut(live, len(transcript.latest_run()), budget, room // 2 if keep else 0)
        pinned = [
            stored
            for stored in transcript.latest_run()
            if stored.inbound_id and (cut == len(live) or stored.seq < live[cut].seq)
            if reason != "manual" or size_of(stored.message) <= budget
        ]
        if cut == len(pinned):
            return False
        older = tuple(stored.message for stored in live[:cut])
        plan = CompactionPlan(reason=reason, messages=older, instructions=instructions)
        self.emit(Progress(stream="compaction", data={"phase": "start", "reason": reason}))
        summary = None
        try:
            summary = await self._within_deadline(plan, flush=keep)
        finally:
            self.emit(Progress(stream="compaction", data={"phase": "end", "ok": bool(summary)}))
        # Messages that an earlier summary pinned stand alone, so the unbroken rest begins later.
        first_kept = transcript.live[cut].seq if cut < len(transcript.live) else transcript.next_seq
        first_kept = max(first_kept, transcript.summary.first_kept if transcript.summary else 0)
        still_pinned = (stored for stored in transcript.live[cut:] if stored.seq < first_kept)
        transcript.add(
            SummaryEntry(
                summary=summary,
                first_kept=first_kept,
                pinned=(*pinned, *still_pinned),
                tokens_before=transcript.view.tokens,
                timestamp=self.host.clock.now_ms(),
            )
        )
        await self.requests.prepare_prompt_and_tools()
        await transcript.flush()
        return True

    async def _within_deadline(self, plan: CompactionPlan, *, flush: bool) -> str:
        seconds, earlier = self.options.timeout_seconds, self.requests.transcript.summary
        try:
            async with self.host.clock.timeout(seconds):
                if flush:
                    await self._save_notes(plan.messages, fits=plan.reason != "overflow")
                return await self._summarise(earlier.summary if earlier else "", plan)
        except TimeoutError:
            cause = f"it did not finish within {seconds:g} s"
        except ModelRefused:
            raise
        except ClawError as error:
            cause = str(error)
        raise ClawError(f"compaction failed, so the history is unchanged: {cause}")

    async def _summarise(self, earlier: str, plan: CompactionPlan) -> str:
        hooks, run, text = self.host.hooks, self.run, render(plan.messages)
        plan = await hooks.chain("before_compaction", CompactionPlan, plan=plan, run=run)
        instructions = plan.instructions
        for attempt in range(1, MAX_ATTEMPTS + 1):
            summary = await summarise(self.models, earlier, text, instructions)
            draft = Compaction(summary=summary, instructions=instructions, attempt=attempt)
            result = await hooks.chain("after_compaction", Compaction, compaction=draft, run=run)
            if not result.retry:
                break
            instructions = result.instructions
        if not result.summary.strip():
            raise ClawError("the summary is empty")
        return result.summary

    async def _save_notes(self, older: Sequence[Message], *, fits: bool) -> None:
        run, request = self.run, self.requests.build()
        how = saving_instruction(self.gate) if self.options.memory_flush.enabled else None
        if not how or run.caller.is_guest or is_subagent(run):
            return
        how = how.format(date=self.requests.profile.local_time(self.host.clock.now_ms()).date())
        excerpt = user_message(abridge(render(older), piece_size(self.models.window) // 2))
        for attempt in ([request] if fits else []) + [replace(request, messages=[excerpt])]:
            try:
                await save_notes(self.models, self.gate, attempt, run.workspace, how)
                return
            except ClawError as error:
                log.warning("notes were not saved before a compaction: %s", error)
                if not (isinstance(error, ModelError) and error.kind == "overflow"):
                    return


def _cut(live: Sequence[MessageEntry], latest_run: int, budget: int, last_round_budget: int) -> int:
    """Return the index of the first message to keep. It is never a result without its call."""
    cut, size = len(live), 0
    for index in reversed(range(len(live))):
        size += size_of(live[index].message)
        if size > (max(budget, last_round_budget) if cut == len(live) else budget):
            return cut
        if not isinstance(live[index].message, ToolResult):
            cut = index
    # By our estimate all of it fits, yet room is wanted: keep the latest run at most.
    return len(live) - latest_run or len(live)
