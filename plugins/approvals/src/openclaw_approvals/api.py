"""What other plugins may use of this one."""

from collections.abc import Sequence
from typing import Literal, Protocol

from openclaw import Address, Caller, ServiceKey, Topic, Value
from openclaw_approvals.allowlist import Allowlist as Allowlist
from openclaw_approvals.allowlist import NotAllowlisted as NotAllowlisted

Decision = Literal["allow-once", "allow-always", "deny"]


class ApprovalRequest(Value):
    command: str
    """All that would be done. It is the model's text, so show it as text."""
    reason: str = ""
    tool_name: str | None = None
    cwd: str | None = None
    host: str | None = None
    node_id: str | None = None
    agent_id: str | None = None
    session_key: str | None = None
    run_id: str | None = None
    requested_by: str | None = None
    account: str = "owner"
    """Whose question it is. Nobody else sees it or can answer it."""
    reply_to: Address | None = None
    allowed_decisions: tuple[Decision, ...] = ("allow-once", "allow-always", "deny")


class Approval(Value):
    id: str
    request: ApprovalRequest
    created_at_ms: int
    expires_at_ms: int


class ApprovalResolved(Value):
    id: str
    decision: Decision | None
    """None if it expired, or its run ended first."""
    resolved_by: str | None
    ts: int
    request: ApprovalRequest


class Approvals(Protocol):
    def pending(self) -> Sequence[Approval]: ...

    def get(self, id: str) -> Approval:
        """Return one that waits or was lately answered, or raise `RpcError`."""

    def open(
        self, request: ApprovalRequest, *, seconds: float | None = None, id: str | None = None
    ) -> Approval:
        """Put a question. It stands until it is answered, withdrawn or expires."""

    async def decision(self, id: str) -> Decision | None:
        """Wait for the answer. None means that there was none, which is a no."""

    def resolve(self, caller: Caller, id: str, decision: Decision) -> Approval:
        """Answer for the account. The first answer wins; a later one raises `RpcError`."""

    def withdraw(self, id: str) -> None: ...


def is_asked(caller: Caller, question: Approval | ApprovalResolved) -> bool:
    return caller.account == question.request.account and not caller.is_remote_session


SCOPE = "operator.approvals"
APPROVALS = ServiceKey[Approvals]("approvals")
APPROVAL_REQUESTED = Topic("exec.approval.requested", Approval, SCOPE, is_asked)
APPROVAL_RESOLVED = Topic("exec.approval.resolved", ApprovalResolved, SCOPE, is_asked)
