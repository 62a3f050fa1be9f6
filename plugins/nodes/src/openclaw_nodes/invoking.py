"""Running a device command for a person, who is asked before it starts a program."""

from __future__ import annotations

import json
from typing import Any

from openclaw import Caller, ClawError, Host, RpcError, Run
from openclaw_approvals.api import APPROVALS, ApprovalRequest, Decision
from openclaw_nodes.reach import NODES
from openclaw_nodes.remote.questions import Questions
from openclaw_nodes.wire import APPROVAL_SECONDS, SYSTEM_RUN, Errand, NodeInfo

_NO_CONVERSATION = "0" * 32


async def invoke_asking(
    host: Host,
    caller: Caller,
    node: NodeInfo,
    command: str,
    params: Any,
    seconds: float,
    origin: Run | str,
) -> Any:
    """`seconds` includes the wait for an answer.

    `origin` is a run, whose gate has asked already, or the idempotency key of a `node.invoke`.
    """
    nodes = host.services[NODES]

    async def answer(id: str, decision: Decision) -> None:
        errand = Errand(
            task="approve", conversation=_NO_CONVERSATION, approval_id=id, decision=decision
        )
        await nodes.ask(caller.replace(may_approve=True), node.node_id, errand)

    questions, began = Questions(host, caller, node, answer, origin), host.clock.monotonic()
    what = (caller, node.node_id, command, params)
    try:
        return await nodes.invoke(
            *what, seconds=seconds, hear=questions.hear, is_approved=isinstance(origin, Run)
        )
    except RpcError as error:
        if questions.are_open and error.details.get("nodeError", {}).get("code") == "TIMEOUT":
            raise ClawError(f"it was still waiting for approval after {seconds:g} s") from None
        if error.details.get("code") != "APPROVAL_REQUIRED":
            raise
    finally:
        questions.withdraw_all()
    await _ask_here(host, caller, node, params, seconds, str(origin))
    left = max(seconds - int(host.clock.monotonic() - began), 1)
    return await nodes.invoke(*what, seconds=left, is_approved=True)


async def _ask_here(
    host: Host, caller: Caller, node: NodeInfo, params: Any, limit: float, key: str
) -> None:
    """For a node that puts no questions of its own, such as upstream's."""
    request = ApprovalRequest(
        command=json.dumps(params, ensure_ascii=False),
        reason="it runs a program on another machine",
        tool_name=SYSTEM_RUN,
        host=node.name,
        node_id=node.node_id,
        run_id=key,
        requested_by=caller.user_id,
        account=caller.account,
        allowed_decisions=("allow-once", "deny"),
    )
    approvals = host.services[APPROVALS]
    id = approvals.open(request, seconds=min(limit, APPROVAL_SECONDS)).id
    try:
        decision = await approvals.decision(id)
    finally:
        approvals.withdraw(id)
    if decision != "allow-once":
        raise ClawError(f"it was not run: {'it was denied' if decision else 'nobody approved it'}")
