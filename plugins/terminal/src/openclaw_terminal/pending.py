"""Approvals that wait, and which of them concern a session."""

from collections.abc import Mapping
from typing import Any

from openclaw import Value
from openclaw_client.api import GatewayClient
from openclaw_commons.console import barred
from openclaw_terminal.console import inert_line

REQUESTED, RESOLVED = "exec.approval.requested", "exec.approval.resolved"


class RequestedCall(Value):
    """What an agent asks to run, where, and why."""

    command: str
    reason: str = ""
    cwd: str | None = None
    host: str | None = None
    node_id: str | None = None
    requested_by: str | None = None
    session_key: str | None = None
    allowed_decisions: tuple[str, ...] = ("allow-once", "allow-always", "deny")


class WaitingApproval(Value):
    """An approval, as the gateway lists it."""

    id: str
    request: RequestedCall

    @property
    def place(self) -> str:
        """A suffix that names the node, if the call would run on one."""
        host, node_id = self.request.host, self.request.node_id
        if not node_id and host in (None, "gateway"):
            return ""
        return f" on {inert_line(host or str(node_id), 60)}"

    @property
    def details(self) -> list[str]:
        request = self.request
        asker = None if request.requested_by == "owner" else request.requested_by
        facts = {"For": asker, "Folder": request.cwd, "Why it asks": request.reason}
        return [f"{name}: {inert_line(fact, 400)}" for name, fact in facts.items() if fact]

    def describe(self) -> str:
        """Describe it, with the commands that answer it."""
        always = " [--always]" if "allow-always" in self.request.allowed_decisions else ""
        session = f" in {inert_line(key, 200)}" if (key := self.request.session_key) else ""
        heading = f"Approval {self.id} is waiting{self.place}{session}"
        answers = f"  claw approvals allow {self.id}{always}\n  claw approvals deny {self.id}"
        return "\n".join([heading, barred(self.request.command), *self.details, answers])

    async def concerns(self, client: GatewayClient, session: str) -> bool:
        """Whether it comes from the session or one of its sub-agents."""
        if (key := self.request.session_key) in (session, None):
            return key == session
        if ":subagent:" not in str(key):
            return False
        row = (await client.call("sessions.describe", {"key": key})).get("session")
        return bool(row and row.get("spawnedBy") == session)


async def waiting_in(client: GatewayClient, session: str) -> list[WaitingApproval]:
    if "exec.approval.list" not in client.hello.features.methods:
        return []
    waiting = map(WaitingApproval.model_validate, await client.call("exec.approval.list"))
    return [each for each in waiting if await each.concerns(client, session)]


def describe_remote_approval(approval: Mapping[str, Any]) -> str:
    """Describe an `approval` step that another machine's owner answers. Others give no text."""
    if not approval.get("node"):
        return ""
    owner = f"the owner of {inert_line(str(approval['node']), 60)}"
    if approval.get("phase") == "waiting":
        return f"Waiting for {owner} to approve {inert_line(str(approval.get('name', 'it')), 60)}."
    decision = approval.get("decision")
    outcome = "denied it" if decision == "deny" else "allowed it" if decision else "did not answer"
    return f"T{owner[1:]} {outcome}."
