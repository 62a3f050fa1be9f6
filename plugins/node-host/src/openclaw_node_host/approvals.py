"""Applies this machine's `tools.exec` to `system.run`, and takes callers' approval decisions."""

import asyncio
import shlex
from pathlib import Path
from typing import Any

from openclaw import Caller, ClawError, Host
from openclaw_approvals.api import APPROVALS, Allowlist, ApprovalRequest, NotAllowlisted
from openclaw_commons.roster import Roster
from openclaw_gateway.api import GatewayClient
from openclaw_node_host.command import checked
from openclaw_node_host.commands import programs, system
from openclaw_node_host.settings import NodeExecSettings
from openclaw_nodes.api import APPROVAL_SECONDS, SYSTEM_RUN, Cursor, Errand, InvokeRequest, RunNews

_OWNER = Caller(user_id="owner", is_owner=True, source_channel="node")


def resolve(host: Host, errand: Errand) -> None:
    approvals, caller = host.services[APPROVALS], errand.caller
    asked_for = approvals.get(errand.approval_id).request.requested_by
    if caller is None or caller.is_remote_session or asked_for != caller.user_id:
        raise ClawError("that question can be answered on this node alone")
    approvals.resolve(_OWNER, errand.approval_id, errand.decision)


async def authorize_run(
    host: Host, client: GatewayClient, request: InvokeRequest, given: dict[str, Any]
) -> dict[str, Any]:
    """Return the params of a `system.run` once it may run, or raise why it may not."""
    params, policy = checked(SYSTEM_RUN, system.RunParams, given), host.config.get(NodeExecSettings)
    plan = (await system.prepare(host, params))["plan"]
    if policy.ask == "always":
        reason = "every command needs approval (tools.exec.ask is always)"
    elif policy.security == "full":
        return given
    else:
        try:
            program = await asyncio.to_thread(_allow_listed, host, params, Path(plan["cwd"]))
            return given | {"command": [program, *params.command[1:]]}
        except NotAllowlisted as error:
            reason = str(error)
        if policy.ask == "off":
            raise ClawError(f"it was not run: {reason} (see tools.exec.allowlist on the node)")
        if request.is_approved:
            return given
    variables = (f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in params.env.items())
    question = ApprovalRequest(
        command=" ".join([*variables, plan["commandText"]]),
        reason=reason,
        tool_name=SYSTEM_RUN,
        cwd=plan["cwd"],
        requested_by=_OWNER.user_id,
        allowed_decisions=("allow-once", "deny"),
    )
    approvals, update = host.services[APPROVALS], RunNews(id=request.id, cursor=Cursor())
    approval = approvals.open(question, seconds=APPROVAL_SECONDS)
    try:
        await client.call("chat.event", update.replace(asked=(approval,)).to_json())
        decision = await approvals.decision(approval.id)
    finally:
        approvals.withdraw(approval.id)
    answers = {approval.id: decision} if decision else {}
    await client.call("chat.event", update.replace(answers=answers).to_json())
    if decision != "allow-once":
        raise ClawError(f"it was not run: {'it was denied' if decision else 'nobody approved it'}")
    return given


def _allow_listed(host: Host, params: system.RunParams, folder: Path) -> str:
    """Return the program's full path, or raise `NotAllowlisted`. This blocks."""
    if params.env:
        raise NotAllowlisted("it sets environment variables")
    if programs.SYSTEM == "win32":
        raise NotAllowlisted("the allow-list does not apply on Windows")
    patterns, search_path = host.config.get(NodeExecSettings).allowlist, host.env.get("PATH", "")
    workspace = host.config.get(Roster).home(host.paths).workspace.resolve()
    allowlist = Allowlist(patterns, search_path, folder, workspace, host.paths.home)
    return shlex.split(allowlist.pin(shlex.quote(params.command[0])))[0]
