"""Works out a message's fate from its steps, and which step caused it."""

from collections.abc import Sequence

from openclaw_ledger.protocol import Fate, Step

_ANSWER_KINDS = ("reply", "block", "tool", "plugin")
_FATES_BY_DELIVERY_STATE: dict[str, Fate] = {
    "failed": "undelivered",
    "expired": "undelivered",
    "cancelled": "blocked",
    "waiting": "sending",
}


def fate_of(steps: Sequence[Step]) -> tuple[Fate, str]:
    if not (ended := last_step(steps, "ended")):
        return _unended(steps)
    status = ended.data.get("status")
    if status == "aborted":
        return "stopped", ended.text
    if status == "error" and ended.data.get("refused"):
        if budget := last_step(steps, "budget"):
            return "over-budget", budget.text
        return "blocked", (last_step(steps, "hook", hook="before_model_call") or ended).text
    if status == "error":
        return "failed", (last_step(steps, "failure") or ended).text
    return _delivered(steps, ended) if ended.data.get("replied") else _unanswered(steps, ended)


def last_step(steps: Sequence[Step], stage: str, **data: object) -> Step | None:
    matches = (each for each in reversed(steps) if each.stage == stage)
    return next((each for each in matches if data.items() <= each.data.items()), None)


def _unended(steps: Sequence[Step]) -> tuple[Fate, str]:
    latest = steps[-1]
    if last_step(steps, "started"):
        if (approval := last_step(steps, "approval")) and approval.data.get("phase") != "resolved":
            return "waiting", approval.text
        return "running", f"It has not ended. Its latest step: {latest.text}"
    admission = last_step(steps, "admission")
    if admission and admission.data.get("action") != "run" and not last_step(steps, "accepted"):
        if budget := last_step(steps, "budget"):
            return "over-budget", budget.text
        is_overheard = admission.data.get("action") == "overhear"
        return "overheard" if is_overheard else "refused", admission.text
    return "waiting", f"It has not started. {(last_step(steps, 'queue') or latest).text}"


def _unanswered(steps: Sequence[Step], ended: Step) -> tuple[Fate, str]:
    silence = last_step(steps, "silence")
    if not silence and (guard := last_step(steps, "hook", hook="message_sending")):
        return "blocked", guard.text
    sent = last_step(steps, "delivery", kind="tool")
    if sent and sent.data.get("state") == "sent":
        return "answered", f"The agent wrote with its message tool. {sent.text}"
    return "silent", (silence or last_step(steps, "hook", hook="before_agent_reply") or ended).text


def _delivered(steps: Sequence[Step], ended: Step) -> tuple[Fate, str]:
    deliveries = {
        each.data.get("letter"): each  # The latest step of each, as a send may be retried.
        for each in steps
        if each.stage == "delivery" and each.data.get("kind") in _ANSWER_KINDS
    }
    for state, fate in _FATES_BY_DELIVERY_STATE.items():
        if delivery := last_step([*deliveries.values()], "delivery", state=state):
            guard = last_step(steps, "hook", hook="message_sending") if fate == "blocked" else None
            return fate, (guard or delivery).text
    if ended.data.get("toChat") and not last_step(steps, "delivery", kind="reply"):
        return "sending", "The reply is in the outbox."
    return "answered", (last_step([*deliveries.values()], "delivery", state="sent") or ended).text
