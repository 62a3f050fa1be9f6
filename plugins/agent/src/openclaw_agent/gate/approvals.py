"""Asks the owner before a tool call, unless an "allow always" covers it."""

import json
from collections.abc import Sequence
from hashlib import sha256

from openclaw import Ask, Host, Progress, Run, ToolCall, ToolError
from openclaw_agent.gate.calls import describe_call
from openclaw_agent.sessions.store import AgentStore, Grant
from openclaw_approvals.api import APPROVALS, ApprovalRequest
from openclaw_router.api import RunEventPublisher

REMOTE_SECONDS = 300
"""How long a question waits when the run came from another device."""


async def require_approval(
    host: Host, store: AgentStore, events: RunEventPublisher, call: ToolCall, asks: Sequence[Ask]
) -> None:
    """Return once the call may run, or raise `ToolError`."""
    run, approvals = events.run, host.services[APPROVALS]
    # What the owner once allowed for themselves is no licence for a guest.
    may_be_granted = not run.caller.is_guest and not any(ask.every_time for ask in asks)
    id = _grant_id(run, call, asks)
    if may_be_granted and await store.has_grant(id):
        return
    request = ApprovalRequest(
        command=describe_call(call),
        reason=" ".join(ask.reason for ask in asks),
        tool_name=call.name,
        cwd=str(run.workspace),
        host="gateway",
        agent_id=run.agent_id,
        session_key=run.session_key,
        run_id=run.id,
        requested_by=run.caller.user_id,
        reply_to=run.reply_to,
    )
    if not may_be_granted:
        request = request.replace(allowed_decisions=("allow-once", "deny"))
    approval = approvals.open(request, seconds=REMOTE_SECONDS if run.caller.hops else None)
    about = {"approvalId": approval.id, "toolCallId": call.id, "name": call.name}
    events.publish(Progress(stream="approval", data={"phase": "requested", **about}))
    try:
        decision = await approvals.decision(approval.id)
    finally:
        approvals.withdraw(approval.id)  # An answer that comes after the run's end runs nothing.
    resolved = {"phase": "resolved", "decision": decision, **about}
    events.publish(Progress(stream="approval", data=resolved))
    if decision is None:
        raise ToolError("The call was not run: its approval expired with no answer.")
    if decision == "deny":
        raise ToolError("The call was not run: the owner denied it. Do not try another way.")
    if decision == "allow-always":
        command, at = approval.request.command, approval.created_at_ms
        await store.add_grant(
            Grant(id=id, agent_id=run.agent_id, tool=call.name, command=command, granted_at=at)
        )


def _grant_id(run: Run, call: ToolCall, asks: Sequence[Ask]) -> str:
    covers = [ask.remember or [ask.reason, call.arguments] for ask in asks]
    text = json.dumps([run.agent_id, call.name, covers], sort_keys=True)
    return sha256(text.encode()).hexdigest()[:32]
