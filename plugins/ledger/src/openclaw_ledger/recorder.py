"""Records the host's events as steps and spend, in line, so that no budget lags behind a call."""

from typing import Any

from openclaw import (
    Caller,
    HookCall,
    Host,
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
from openclaw_commons.per_agent import user_zone
from openclaw_ledger.amounts import amount_of_call, amount_of_usage
from openclaw_ledger.days import Calendar
from openclaw_ledger.formatting import format_amount, format_duration
from openclaw_ledger.records import (
    OWNER,
    Amount,
    MessageInfo,
    RawStep,
    SpendKey,
    payer_of,
    reader_of,
)
from openclaw_ledger.writer import LedgerWriter

MAX_OPEN_TOOLS = 4096
QUARTER_HOUR = 900
# Far more than is kept, so that a secret is still whole when it is looked for.
RAW_CHARS = 8192

_DECISIONS = {
    "allow-once": "was allowed once",
    "allow-always": "was allowed always",
    "deny": "was denied",
}


class EventRecorder:
    """Subscribes to the host's topics, and hands what they say to the writer."""

    def __init__(self, host: Host, writer: LedgerWriter) -> None:
        self._host, self._clock, self._writer = host, host.clock, writer
        self._tools: dict[tuple[str, str, str], int] = {}
        """When each running tool call began. The oldest are evicted, since some never end."""

    def on_trace(self, trace: Trace) -> None:
        data, info = dict(trace.data), None
        account = OWNER if ":" in trace.account else trace.account  # A channel's sender.
        if trace.stage == "admission":
            channel, sender, text = (
                _text(data.pop(k, None)) for k in ("channel", "sender", "text")
            )
            info = MessageInfo(channel, sender, text=text)
        self._step(account, trace.message_id, trace.stage, trace.text, data, info)

    def on_hook(self, hook: HookCall) -> None:
        if hook.name == "model_call_ended":
            self._on_model_call(hook.arguments["call"])
        elif hook.name == "message_received":
            message = hook.arguments["message"]
            account, text = reader_of(message.caller), "Accepted, and stored in the inbox."
            self._step(account, message.id, "accepted", text, {}, _info(message))
        elif hook.name == "session_end" and hook.arguments["reason"] == "deleted":
            self._writer.forget_text(hook.arguments["session"].key)

    def on_node_spend(self, spend: NodeSpend) -> None:
        outcome, node = spend.outcome, spend.node_id
        if not (outcome.usage and (amount := amount_of_usage(outcome.usage)).tokens):
            return
        model = f"{outcome.provider}/{outcome.model}"[:200] if outcome.model else "(unknown)"
        payer = spend.payer or spend.caller
        self._spend(payer, None, model, node, amount)
        if id := spend.message_id:
            text = f"{model}, on the node {node[:12]}: {format_amount(amount)}."
            if payer != spend.caller:
                text += f" That is on the bill of its owner, {payer.user_id}."
            data = {"model": model, "node": node}
            self._step(reader_of(spend.caller), id, "model", text, data, None, amount)

    def on_run(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        if not isinstance(step, RunStarted | ToolStarted | ToolEnded | Progress | RunEnded):
            return
        key, now = (reader_of(run.caller), run.id), self._clock.now_ms()
        if isinstance(step, RunStarted):
            self._step(*key, "started", "Started.", {}, _info(run))
        elif isinstance(step, ToolStarted):
            if len(self._tools) >= MAX_OPEN_TOOLS:
                del self._tools[next(iter(self._tools))]
            self._tools[*key, step.call.id[:200]] = now
        elif isinstance(step, ToolEnded):
            result = step.result
            ms = now - self._tools.pop((*key, result.tool_call_id[:200]), now)
            verb = "gave an error after" if result.is_error else "took"
            data = {"name": result.tool_name[:200], "failed": result.is_error, "ms": ms}
            self._step(*key, "tool", f"{data['name']} {verb} {format_duration(ms)}.", data)
        elif isinstance(step, Progress):
            if text := _describe_progress(step):
                data = {name: _text(step.data.get(name)) for name in ("phase", "name", "decision")}
                self._step(*key, step.stream, text, data)
        else:
            self._on_run_ended(run, step.outcome)

    def _on_model_call(self, call: ModelCall) -> None:
        amount, is_estimate = amount_of_call(call)
        run, model = call.run, call.model.ref
        if amount:
            self._spend(run.caller if run else call.caller, run, model, "", amount)
        if run is None:
            return
        key, ms = (reader_of(run.caller), run.id), (call.ended_at or 0) - call.started_at
        who = model if call.purpose == "reply" else f"{model}, for {call.purpose},"
        verb = "answered in" if call.reply else "was cut off after" if amount else "failed after"
        detail = f"{'about ' * is_estimate}{format_amount(amount)}." if amount else call.error
        if amount and call.error not in (None, "cancelled"):
            detail = f"{detail} {call.error}"
        data = {"model": model, "purpose": call.purpose, "ms": ms, "failed": not call.reply}
        data["estimated"] = is_estimate
        text = f"{who} {verb} {format_duration(ms)}: {detail}"
        self._step(*key, "model", text, data, None, amount)

    def _on_run_ended(self, run: Run, outcome: Outcome) -> None:
        data = {
            "status": outcome.status,
            "replied": bool(outcome.texts or outcome.files),
            "refused": outcome.is_refused,
            "toChat": run.reply_to is not None,
            "mergedInto": outcome.merged_into,
        }
        text = _describe_outcome(outcome)
        self._step(reader_of(run.caller), run.id, "ended", text, data, _info(run))

    def _spend(
        self, caller: Caller | None, run: Run | None, model: str, node: str, amount: Amount
    ) -> None:
        now, calendar = self._clock.now(), Calendar(user_zone(self._host.config))
        key = SpendKey(
            day=calendar.day(now).isoformat(),
            account=payer_of(caller),
            agent=run.agent_id if run else "",
            channel=caller.source_channel if caller else "",
            model=model,
            node=node[:200],
            unattended=run.is_unattended if run else caller is None,
            until=int(calendar.next_midnight(now)),
            at=int(now - now % QUARTER_HOUR),
        )
        self._writer.add_spend(key, amount)

    def _step(
        self,
        account: str,
        id: str,
        stage: str,
        text: str,
        data: dict[str, Any],
        info: MessageInfo | None = None,
        amount: Amount | None = None,
    ) -> None:
        now, text = self._clock.now_ms(), text[:RAW_CHARS]
        if account != OWNER:  # A storage error names its file.
            text = text.replace(str(self._host.paths.state), "…")
        self._writer.add_step(RawStep(account, id, now, stage, text, data, info, amount))


def _text(value: object) -> str | None:
    return value[:RAW_CHARS] if isinstance(value, str) else None


def _info(of: Inbound | Run) -> MessageInfo:
    who = (of.caller.source_channel, of.caller.user_id)
    return MessageInfo(*who, of.agent_id, of.session_key, of.text[:RAW_CHARS], of.from_system)


def _describe_progress(step: Progress) -> str | None:
    data = step.data
    if step.stream == "approval":
        name = _text(data.get("name")) or "A tool call"
        if data.get("phase") == "resolved":
            return f"{name} {_DECISIONS.get(str(data.get('decision')), 'got no answer in time')}."
        return f"{name} waits for approval."
    if step.stream == "compaction" and data.get("phase") == "end":
        return "Older messages were summarised." if data.get("ok") else "A compaction failed."
    return None


def _describe_outcome(outcome: Outcome) -> str:
    if outcome.merged_into:
        return f"It was taken into the run {outcome.merged_into}, and shares its reply."
    if outcome.status == "error":
        return f"Failed: {outcome.error}"
    if outcome.status == "aborted":
        return f"Stopped by /stop, a reset or a client. {outcome.error or ''}"
    size = sum(map(len, outcome.texts))
    return f"Ended with a reply of {size:,} characters." if size else "Ended with no reply."
