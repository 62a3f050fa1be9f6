"""Replace older messages with a summary, for the model only: the file keeps them all."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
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
    ToolResult,
)
from openclaw_agent.context.flush import save_notes, saving_instruction
from openclaw_agent.context.request import RequestBuilder
from openclaw_agent.context.summarise import piece_size, render, summarise
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.gate.policy import is_subagent
from openclaw_agent.sessions.entries import MessageEntry, SummaryEntry
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.sessions.view import size_of, user_message
from openclaw_agent.settings import CompactionOptions
from openclaw_agent.turn.models import RunModels
from openclaw_commons.text import abridge
from openclaw_router.api import RunEventPublisher

log = logging.getLogger(__name__)

Reason = Literal["overflow", "threshold", "manual"]

DEFAULT_RESERVE = 20_000
DEFAULT_ROOM_FOR_NOTES = 4000
MAX_ATTEMPTS = 3


class Compactor:
    """Summarises a session's older messages, after a silent turn in which the model saves notes."""

    def __init__(
        self,
        host: Host,
        events: RunEventPublisher,
        requests: RequestBuilder,
        models: RunModels,
        gate: ToolGate,
    ) -> None:
        self._host, self._run, self._emit = host, events.run, events.publish
        self._requests, self._models, self._gate = requests, models, gate
        self._options = requests.profile.options.compaction
        self.threshold = _threshold(models.window, self._options)

    async def compact(self, reason: Reason, instructions: str = "", *, keep: bool = True) -> bool:
        """Return whether anything was summarised. If it fails, the history is as it was."""
        transcript, room = self._requests.transcript, self.threshold - self._requests.fixed_tokens
        if reason == "threshold" and room < self._models.window // 10:
            return False  # The prompt alone fills the window, so it would fire on every call.
        budget = min(self._options.keep_recent_tokens, room // 3) if keep else 0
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
        self._emit(Progress(stream="compaction", data={"phase": "start", "reason": reason}))
        summary = None
        try:
            summary = await self._within_deadline(plan, flush=keep)
        finally:
            self._emit(Progress(stream="compaction", data={"phase": "end", "ok": bool(summary)}))
        transcript.add(
            SummaryEntry(
                summary=summary,
                first_kept=_first_kept(transcript, cut),
                pinned=(*pinned, *_still_pinned(transcript, cut)),
                tokens_before=transcript.view.tokens,
                timestamp=self._host.clock.now_ms(),
            )
        )
        await self._requests.load_snapshot()
        await transcript.flush()
        return True

    async def _within_deadline(self, plan: CompactionPlan, *, flush: bool) -> str:
        seconds, earlier = self._options.timeout_seconds, self._requests.transcript.summary
        try:
            async with self._host.clock.timeout(seconds):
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
        hooks, text = self._host.hooks, render(plan.messages)
        plan = await hooks.chain("before_compaction", CompactionPlan, plan=plan, run=self._run)
        instructions = plan.instructions
        for attempt in range(1, MAX_ATTEMPTS + 1):
            summary = await summarise(self._models, earlier, text, instructions)
            draft = Compaction(summary=summary, instructions=instructions, attempt=attempt)
            result = await hooks.chain(
                "after_compaction", Compaction, compaction=draft, run=self._run
            )
            if not result.retry:
                break
            instructions = result.instructions
        if not result.summary.strip():
            raise ClawError("the summary is empty")
        return result.summary

    async def _save_notes(self, older: Sequence[Message], *, fits: bool) -> None:
        run, request = self._run, self._requests.build()
        how = saving_instruction(self._gate) if self._options.memory_flush.enabled else None
        if not how or run.caller.is_guest or is_subagent(run):
            return
        how = how.format(date=self._requests.profile.local_time(self._host.clock.now_ms()).date())
        excerpt = user_message(abridge(render(older), piece_size(self._models.window) // 2))
        for attempt in ([request] if fits else []) + [replace(request, messages=[excerpt])]:
            try:
                await save_notes(self._models, self._gate, attempt, run.workspace, how)
                return
            except ClawError as error:
                log.warning("notes were not saved before a compaction: %s", error)
                if not (isinstance(error, ModelError) and error.kind == "overflow"):
                    return


def _threshold(window: int, options: CompactionOptions) -> int:
    """Return the size past which to compact. The defaults shrink to suit a small window."""
    reserve = options.reserve_tokens or min(DEFAULT_RESERVE, window // 4)
    reserve = max(reserve, options.reserve_tokens_floor)
    if options.memory_flush.enabled:
        room = options.memory_flush.soft_threshold_tokens
        reserve += min(DEFAULT_ROOM_FOR_NOTES, window // 50) if room is None else room
    return max(window - reserve, window // 4)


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


def _first_kept(transcript: Transcript, cut: int) -> int:
    """Messages that an earlier summary pinned stand alone, so the unbroken rest begins later."""
    kept = transcript.live[cut].seq if cut < len(transcript.live) else transcript.next_seq
    return max(kept, transcript.summary.first_kept if transcript.summary else 0)


def _still_pinned(transcript: Transcript, cut: int) -> list[MessageEntry]:
    first_kept = _first_kept(transcript, cut)
    return [stored for stored in transcript.live[cut:] if stored.seq < first_kept]
