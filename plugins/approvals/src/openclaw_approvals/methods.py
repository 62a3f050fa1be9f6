"""The gateway methods `exec.approval.*`."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from openclaw import MethodCall, NoParams, Value
from openclaw_approvals.api import APPROVALS, Approval, ApprovalRequest, Decision, is_asked
from openclaw_approvals.pending import not_found


class ApprovalId(Value):
    id: str


class ResolveApproval(ApprovalId):
    decision: Decision


class RequestApproval(Value):
    command: str = Field(min_length=1, max_length=100_000)
    id: str | None = Field(default=None, pattern=r"^[\w.:-]{1,128}$")
    cwd: str | None = None
    host: str | None = None
    node_id: str | None = None
    agent_id: str | None = None
    session_key: str | None = None
    timeout_ms: int | None = Field(default=None, gt=0, le=7 * 86_400_000)
    two_phase: bool = False


class ApprovalAnswer(TypedDict):
    # Plain data, so that no answer goes out as a null rather than as a missing key.
    id: str
    decision: Decision | None
    createdAtMs: int
    expiresAtMs: int


class ApprovalDetails(ApprovalRequest):
    id: str
    command_text: str
    expires_at_ms: int


class ApprovalDone(Value):
    ok: Literal[True] = True


def _own(call: MethodCall, id: str) -> Approval:
    if not is_asked(call.caller, approval := call.host.services[APPROVALS].get(id)):
        raise not_found(id)
    return approval


async def request(call: MethodCall, params: RequestApproval) -> ApprovalAnswer:
    asked = ApprovalRequest(**vars(params), requested_by=call.caller.user_id)
    seconds = params.timeout_ms and params.timeout_ms / 1000
    approval = call.host.services[APPROVALS].open(asked, seconds=seconds, id=params.id)
    if params.two_phase:
        call.acknowledge({"status": "accepted", **approval.model_dump(exclude={"request"})})
    return await wait_decision(call, ApprovalId(id=approval.id))


async def wait_decision(call: MethodCall, params: ApprovalId) -> ApprovalAnswer:
    approval = _own(call, params.id)
    return ApprovalAnswer(
        id=approval.id,
        decision=await call.host.services[APPROVALS].decision(params.id),
        createdAtMs=approval.created_at_ms,
        expiresAtMs=approval.expires_at_ms,
    )


async def resolve(call: MethodCall, params: ResolveApproval) -> ApprovalDone:
    call.host.services[APPROVALS].resolve(call.caller, params.id, params.decision)
    return ApprovalDone()


async def list_pending(call: MethodCall, params: NoParams) -> list[Approval]:
    return [each for each in call.host.services[APPROVALS].pending() if is_asked(call.caller, each)]


async def get(call: MethodCall, params: ApprovalId) -> ApprovalDetails:
    approval = _own(call, params.id)
    asked = approval.request
    return ApprovalDetails(**vars(approval), **vars(asked), command_text=asked.command)
