"""Questions that wait for a person's yes or no."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Method, Service, Settings, Topic
    from openclaw_approvals import api, settings
    from openclaw_approvals.methods import get, list_pending, request, resolve, wait_decision
    from openclaw_approvals.pending import PendingApprovals


@hookimpl
def register_config() -> type[Settings]:
    return settings.ApprovalSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(api.APPROVALS, lambda host: nullcontext(PendingApprovals(host)))]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [
        Method("exec.approval.request", request, scope=api.SCOPE),
        Method("exec.approval.resolve", resolve, scope=api.SCOPE, for_accounts=True),
        Method("exec.approval.get", get, scope=api.SCOPE, for_accounts=True),
        Method("exec.approval.waitDecision", wait_decision, scope=api.SCOPE, for_accounts=True),
        Method("exec.approval.list", list_pending, scope=api.SCOPE, for_accounts=True),
    ]


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [api.APPROVAL_REQUESTED, api.APPROVAL_RESOLVED]
