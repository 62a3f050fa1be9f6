"""The `APPROVALS` service."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from openclaw import Caller, Host, RpcError
from openclaw_approvals.api import (
    APPROVAL_REQUESTED,
    APPROVAL_RESOLVED,
    Approval,
    ApprovalRequest,
    ApprovalResolved,
    Decision,
    is_asked,
)
from openclaw_approvals.settings import ApprovalSettings

MAX_PENDING = 256
"""For each account."""
MAX_REMEMBERED_ANSWERS = 256


@dataclass(frozen=True)
class _Question:
    approval: Approval
    answer: asyncio.Future[Decision | None]
    cancel_expiry: Callable[[], None]


class PendingApprovals:
    """Holds the open questions and the latest answers.

    They live in memory: a restart cuts off the call that asked, and it is never run.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._open: dict[str, _Question] = {}
        self._answered: dict[str, _Question] = {}

    def pending(self) -> list[Approval]:
        return [question.approval for question in self._open.values()]

    def get(self, id: str) -> Approval:
        return self._find(id).approval

    def open(
        self, request: ApprovalRequest, *, seconds: float | None = None, id: str | None = None
    ) -> Approval:
        if sum(each.request.account == request.account for each in self.pending()) >= MAX_PENDING:
            raise RpcError(f"{MAX_PENDING} approvals are already waiting", code="UNAVAILABLE")
        name = id or secrets.token_hex(4)
        if name in self._open or name in self._answered:
            raise RpcError(f"the approval id {name!r} is already in use")
        clock = self._host.clock
        seconds = seconds or self._host.config.get(ApprovalSettings).timeout_seconds
        approval = Approval(
            id=name,
            request=request.replace(command=self._host.secrets.redact(request.command)),
            created_at_ms=clock.now_ms(),
            expires_at_ms=clock.now_ms() + int(seconds * 1000),
        )
        expiry = clock.call_later(seconds, lambda: self.withdraw(name))
        self._open[name] = _Question(approval, asyncio.get_running_loop().create_future(), expiry)
        self._host.events.publish(APPROVAL_REQUESTED, approval)
        return approval

    async def decision(self, id: str) -> Decision | None:
        return await asyncio.shield(self._find(id).answer)

    def resolve(self, caller: Caller, id: str, decision: Decision) -> Approval:
        is_identified = caller.is_owner or caller.has_account
        if not (is_identified and caller.may_approve) or caller.is_remote_session:
            raise RpcError("only the owner can answer approvals, from a device that may")
        if id not in self._open or not is_asked(caller, self._open[id].approval):
            raise not_found(id)
        approval = self._open[id].approval
        if decision not in approval.request.allowed_decisions:
            raise RpcError("this call is asked about every time; answer allow-once or deny")
        self._close(id, decision, caller.user_id)
        return approval

    def withdraw(self, id: str) -> None:
        if id in self._open:
            self._close(id, None, None)

    def _find(self, id: str) -> _Question:
        if question := self._open.get(id) or self._answered.get(id):
            return question
        raise not_found(id)

    def _close(self, id: str, decision: Decision | None, by: str | None) -> None:
        question = self._answered[id] = self._open.pop(id)
        if len(self._answered) > MAX_REMEMBERED_ANSWERS:
            del self._answered[next(iter(self._answered))]
        question.cancel_expiry()
        question.answer.set_result(decision)
        request, now = question.approval.request, self._host.clock.now_ms()
        resolved = ApprovalResolved(
            id=id, decision=decision, resolved_by=by, ts=now, request=request
        )
        self._host.events.publish(APPROVAL_RESOLVED, resolved)


def not_found(id: str) -> RpcError:
    message = f"no approval {id!r} is waiting; it may have been answered, or have expired"
    return RpcError(message, details={"reason": "APPROVAL_NOT_FOUND"})
