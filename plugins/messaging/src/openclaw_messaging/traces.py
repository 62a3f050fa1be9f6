"""Publishing each decision about a message on `TRACES`, for the ledger."""

from openclaw import TRACES, ChannelMessage, Host, Trace
from openclaw_messaging.inbound.admission import Admission
from openclaw_messaging.stores.outbox import OutboxEntry

_ACTIONS = {"run": "Admitted", "overhear": "Only overheard", "pair": "Refused", "refuse": "Refused"}
# By the first part of an outbox key. The rest of a notice's key is the id of its message.
_NOTICES = {"pairing": "The pairing code", "refused": "The refusal", "files": "A note on its files"}
_RUN_MESSAGES = {
    "reply": "The reply",
    "block": "A part of the reply",
    "approval": "A note on the approval",
}
_STATES = {
    "sent": "was delivered to",
    "waiting": "waits to go to",
    "cancelled": "was not sent to",
    "failed": "could not be delivered to",
    "expired": "expired before it could go to",
}


def admission(host: Host, id: str, message: ChannelMessage, decision: Admission) -> None:
    caller = decision.caller
    facts = {"action": decision.action, "rule": decision.rule}
    facts |= {"channel": caller.source_channel, "sender": caller.user_id, "text": message.text}
    _publish(host, id, "admission", f"{_ACTIONS[decision.action]}: {decision.rule}.", **facts)
    if decision.action == "run":
        agent_id, winner = decision.agent.agent_id, decision.agent.winner
        entry = f"bindings[{winner.index}]" if winner else ""
        rule = f"{entry} matches by {winner.tier}" if winner else "no binding matches"
        rights = "a guest's" if caller.is_guest else "an owner's"
        text = f"For the agent {agent_id}, with {rights} rights: {rule}."
        _publish(host, id, "binding", text, agentId=agent_id, binding=entry)


def rejection(host: Host, id: str, why: str) -> None:
    _publish(host, id, "admission", f"Not taken: {why}", action="refuse")


def delivery(host: Host, entry: OutboxEntry, state: str, reason: str | None) -> None:
    key, to = entry.key, entry.to
    kind, _, rest = key.partition(":")
    if not (id := rest if kind in _NOTICES else entry.message.run_id):
        return
    what = _NOTICES.get(kind) or _RUN_MESSAGES.get(kind, "A message")
    chat = f"{to.channel} {to.to}"
    text = f"{what} {_STATES[state]} {chat}{f': {reason}' if reason else '.'}"
    if kind == "reply" and state == "cancelled" and not reason:
        state, text = "empty", "There was nothing more to send."
    _publish(
        host, id, "delivery", text, state=state, kind=kind, letter=key, to=chat, reason=reason or ""
    )


def _publish(host: Host, id: str, stage: str, sentence: str, /, **data: str) -> None:
    host.events.publish(TRACES, Trace(message_id=id, stage=stage, text=sentence, data=data))
