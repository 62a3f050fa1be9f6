"""Asks the caller on this host to approve what a node is about to do."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any

from openclaw import Caller, ClawError, Host, RpcError, Run
from openclaw_approvals.api import APPROVALS, Approval, ApprovalRequest, Decision
from openclaw_nodes.interface import NODES
from openclaw_nodes.wire import APPROVAL_SECONDS, SYSTEM_RUN, Errand, NodeInfo, RunNews

_NO_CONVERSATION = "0" * 32

log = logging.getLogger(__name__)


class ForwardedApprovals:
    """Mirrors a node's pending approvals. The node decides, by the first answer to reach it."""

    def __init__(
        self,
        host: Host,
        caller: Caller,
        node: NodeInfo,
        answer: Callable[[str, Decision], Awaitable[object]],
        origin: Run | str,
    ) -> None:
        """`origin` is the run that the questions belong to, or the key of a `node.invoke`."""
        self._caller = caller
        self._host, self._origin, self._node, self._answer = host, origin, node, answer
        self._mirrored: dict[str, tuple[str, asyncio.Task[None]]] = {}
        """By the node's id for each: ours, and the task that sends the decision back."""

    @property
    def are_open(self) -> bool:
        return bool(self._mirrored)

    def sync(self, update: RunNews) -> None:
        asked = {approval.id: approval for approval in update.asked}
        for id in self._mirrored.keys() - asked.keys():
            self._close(id, update.answers.get(id))
        for id, approval in asked.items():
            if id not in self._mirrored:
                self._open_here(approval)

    def withdraw_all(self) -> None:
        for id in list(self._mirrored):
            self._close(id, None)

    def _open_here(self, theirs: Approval) -> None:
        origin, approvals = self._origin, self._host.services[APPROVALS]
        run = origin if isinstance(origin, Run) else None
        request = theirs.request.replace(
            # It may have come a longer way, from a node that this one handed the task to.
            host=theirs.request.host if theirs.request.node_id else self._node.name,
            node_id=theirs.request.node_id or self._node.node_id,
            agent_id=run and run.agent_id,
            session_key=run and run.session_key,
            run_id=origin.id if isinstance(origin, Run) else origin,
            requested_by=self._caller.user_id,
            account=self._answerer.account,
            reply_to=run and run.reply_to,
        )
        # The same id on both machines, where that can be had.
        for id in (theirs.id if re.fullmatch(r"[0-9a-f]{8}", theirs.id) else None, None):
            try:
                ours = approvals.open(request, seconds=APPROVAL_SECONDS, id=id).id
            except RpcError:
                continue
            task = self._host.tasks.spawn("remote approval", self._send_decision(theirs.id, ours))
            self._mirrored[theirs.id] = ours, task
            return
        log.warning("too many approvals wait, so one shows only on %s", self._node.name)

    async def _send_decision(self, theirs: str, ours: str) -> None:
        if decision := await self._host.services[APPROVALS].decision(ours):
            try:
                await self._answer(theirs, decision)
            except RpcError as error:
                log.info("the answer to approval %s did not count: %s", ours, error)

    def _close(self, theirs: str, decision: Decision | None) -> None:
        ours, task = self._mirrored.pop(theirs)
        task.cancel()
        if (approvals := self._host.services.get(APPROVALS)) is None:
            return
        waiting = next((each for each in approvals.pending() if each.id == ours), None)
        if waiting and decision and decision in waiting.request.allowed_decisions:
            approvals.resolve(self._answerer, ours, decision)
        approvals.withdraw(ours)

    @property
    def _answerer(self) -> Caller:
        if self._caller.has_account:
            return self._caller.replace(may_approve=True)
        return Caller(user_id="owner", is_owner=True, source_channel="node")


async def invoke_with_approval(
    host: Host,
    caller: Caller,
    node: NodeInfo,
    command: str,
    params: Any,
    seconds: float,
    origin: Run | str,
) -> Any:
    """Run a device command, with any approval that it needs. `seconds` includes that wait.

    `origin` is a run, whose gate has asked already, or the idempotency key of a `node.invoke`.
    """
    nodes = host.services[NODES]

    async def answer(id: str, decision: Decision) -> None:
        errand = Errand(
            task="approve", conversation=_NO_CONVERSATION, approval_id=id, decision=decision
        )
        await nodes.ask(caller.replace(may_approve=True), node.node_id, errand)

    prompts, began = ForwardedApprovals(host, caller, node, answer, origin), host.clock.monotonic()
    what = (caller, node.node_id, command, params)
    try:
        return await nodes.invoke(
            *what, seconds=seconds, hear=prompts.sync, is_approved=isinstance(origin, Run)
        )
    except RpcError as error:
        if prompts.are_open and error.details.get("nodeError", {}).get("code") == "TIMEOUT":
            raise ClawError(f"it was still waiting for approval after {seconds:g} s") from None
        if error.details.get("code") != "APPROVAL_REQUIRED":
            raise
    finally:
        prompts.withdraw_all()
    await _ask_here(host, caller, node, params, seconds, str(origin))
    left = max(seconds - int(host.clock.monotonic() - began), 1)
    return await nodes.invoke(*what, seconds=left, is_approved=True)


async def _ask_here(
    host: Host, caller: Caller, node: NodeInfo, params: Any, limit: float, key: str
) -> None:
    """Get approval on this host, for a node that cannot ask by itself, such as upstream's."""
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
