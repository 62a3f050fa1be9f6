"""Turns the host's events into notes. It runs in line, so a budget never lags behind a call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import (
    Caller,
    HookCall,
    Inbound,
    ModelCall,
    NodeSpend,
    Outcome,
    Progress,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
    ToolEnded,
    ToolStarted,
    Trace,
)
from openclaw_ledger import amounts, words
from openclaw_ledger.notes import OWNER, Amount, Heading, Item, Note, payer_of, reader_of

if TYPE_CHECKING:
    from openclaw_ledger.service import Ledger

MAX_OPEN_TOOLS = 4096
# Far more than is kept, so that a secret is still whole when it is looked for.
RAW_CHARS = 8192

_DECISIONS = {
    "allow-once": "was allowed once",
    "allow-always": "was allowed always",
    "deny": "was denied",
}


class Recorder:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._clock = ledger, ledger.host.clock
        self._tools: dict[tuple[str, str, str], int] = {}
        """When each tool call that is under way began. One that is cut off drops out in time."""

    def on_trace(self, trace: Trace) -> None:
        data, heading = dict(trace.data), None
        account = OWNER if ":" in trace.account else trace.account  # A channel's sender.
        if trace.stage == "admission":
            channel, sender, text = (
                _text(data.pop(k, None)) for k in ("channel", "sender", "text")
            )
            heading = Heading(channel, sender, text=text)
        self._note(account, trace.message_id, trace.stage, trace.text, data, heading)

    def on_hook(self, hook: HookCall) -> None:
        if hook.name == "model_call_ended":
            self._called(hook.arguments["call"])
        elif hook.name == "message_received":
            message = hook.arguments["message"]
            account, text = reader_of(message.caller), "Accepted, and stored in the inbox."
            self._note(account, message.id, "accepted", text, {}, _heading(message))
        elif hook.name == "session_end" and hook.arguments["reason"] == "deleted":
            self._ledger.journal.forget_text(hook.arguments["session"].key)

    def on_node_spend(self, spend: NodeSpend) -> None:
        outcome, node = spend.outcome, spend.node_id
        if not (outcome.usage and (amount := amounts.of_usage(outcome.usage)).tokens):
            return
        model = f"{outcome.provider}/{outcome.model}"[:200] if outcome.model else "(unknown)"
        payer = spend.payer or spend.caller
        self._spend(payer, None, model, node, amount)
        if id := spend.message_id:
            text = f"{model}, on the node {node[:12]}: {words.spent(amount)}."
            if payer != spend.caller:
                text += f" That is on the bill of its owner, {payer.user_id}."
            data = {"model": model, "node": node}
            self._note(reader_of(spend.caller), id, "model", text, data, None, amount)

    def on_run(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        if not isinstance(step, RunStarted | ToolStarted | ToolEnded | Progress | RunEnded):
            return
        key, now = (reader_of(run.caller), run.id), self._clock.now_ms()
        if isinstance(step, RunStarted):
            self._note(*key, "started", "Started.", {}, _heading(run))
        elif isinstance(step, ToolStarted):
            if len(self._tools) >= MAX_OPEN_TOOLS:
                del self._tools[next(iter(self._tools))]
            self._tools[*key, step.call.id[:200]] = now
        elif isinstance(step, ToolEnded):
            result = step.result
            ms = now - self._tools.pop((*key, result.tool_call_id[:200]), now)
            fate = "gave an error after" if result.is_error else "took"
            data = {"name": result.tool_name[:200], "failed": result.is_error, "ms": ms}
            self._note(*key, "tool", f"{data['name']} {fate} {words.duration(ms)}.", data)
        elif isinstance(step, Progress):
            if text := _news(step):
                self._note(
                    *key,
                    step.stream,
                    text,
                    {name: _text(step.data.get(name)) for name in ("phase", "name", "decision")},
                )
        else:
            self._ended(run, step.outcome)

    def _called(self, call: ModelCall) -> None:
        amount, is_estimate = amounts.of_call(call)
        run, model = call.run, call.model.ref
        if amount:
            self._spend(run.caller if run else call.caller, run, model, "", amount)
        if run is None:
            return
        key, ms = (reader_of(run.caller), run.id), (call.ended_at or 0) - call.started_at
        who = model if call.purpose == "reply" else f"{model}, for {call.purpose},"
        fate = "answered in" if call.reply else "was cut off after" if amount else "failed after"
        detail = f"{'about ' * is_estimate}{words.spent(amount)}." if amount else call.error
        if amount and call.error not in (None, "cancelled"):
            detail = f"{detail} {call.error}"
        data = {"model": model, "purpose": call.purpose, "ms": ms, "failed": not call.reply}
        data["estimated"] = is_estimate
        self._note(
            *key, "model", f"{who} {fate} {words.duration(ms)}: {detail}", data, None, amount
        )

    def _ended(self, run: Run, outcome: Outcome) -> None:
        data = {
            "status": outcome.status,
            "replied": bool(outcome.texts or outcome.files),
            "refused": outcome.is_refused,
            "toChat": run.reply_to is not None,
            "mergedInto": outcome.merged_into,
        }
        self._note(reader_of(run.caller), run.id, "ended", _ending(outcome), data, _heading(run))

    def _spend(
        self, caller: Caller | None, run: Run | None, model: str, node: str, amount: Amount
    ) -> None:
        item = Item(
            day=self._ledger.today(),
            account=payer_of(caller),
            agent=run.agent_id if run else "",
            channel=caller.source_channel if caller else "",
            model=model,
            node=node[:200],
            unattended=run.is_unattended if run else caller is None,
        )
        self._ledger.journal.spend(item, amount)

    def _note(
        self,
        account: str,
        id: str,
        stage: str,
        text: str,
        data: dict[str, Any],
        heading: Heading | None = None,
        amount: Amount | None = None,
    ) -> None:
        now, text = self._clock.now_ms(), text[:RAW_CHARS]
        if account != OWNER:  # A storage error names its file.
            text = text.replace(str(self._ledger.host.paths.state), "…")
        note = Note(account, id, now, stage, text, data, heading, amount)
        self._ledger.journal.add(note)


def _text(value: object) -> str | None:
    return value[:RAW_CHARS] if isinstance(value, str) else None


def _heading(of: Inbound | Run) -> Heading:
    who = (of.caller.source_channel, of.caller.user_id)
    return Heading(*who, of.agent_id, of.session_key, of.text[:RAW_CHARS], of.from_system)


def _news(step: Progress) -> str | None:
    data = step.data
    if step.stream == "approval":
        name = _text(data.get("name")) or "A tool call"
        if data.get("phase") == "resolved":
            return f"{name} {_DECISIONS.get(str(data.get('decision')), 'got no answer in time')}."
        return f"{name} waits for approval."
    if step.stream == "compaction" and data.get("phase") == "end":
        return "Older messages were summarised." if data.get("ok") else "A compaction failed."
    return None


def _ending(outcome: Outcome) -> str:
    if outcome.merged_into:
        return f"It was taken into the run {outcome.merged_into}, and shares its reply."
    if outcome.status == "error":
        return f"Failed: {outcome.error}"
    if outcome.status == "aborted":
        return f"Stopped by /stop, a reset or a client. {outcome.error or ''}"
    size = sum(map(len, outcome.texts))
    return f"Ended with a reply of {size:,} characters." if size else "Ended with no reply."
