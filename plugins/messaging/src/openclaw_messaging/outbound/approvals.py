"""Asking owners for approvals in their chats."""

import asyncio
import re

from openclaw import Button, Caller, Host, RunEnded, RunEvent, RunStarted
from openclaw_approvals.api import APPROVALS, Approval, ApprovalResolved
from openclaw_messaging.inbound.senders import SenderDirectory
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.outbound.outbox import ChannelOutbox

WAITING = "That needs the owner's approval, so it waits for their answer."

_LABELS = {"allow-once": "Allow once", "allow-always": "Always allow", "deny": "Deny"}


class ApprovalPrompter:
    """Sends the approval requests of runs that began in a chat to the owners."""

    def __init__(self, host: Host, senders: SenderDirectory, outbox: ChannelOutbox) -> None:
        self._host, self._senders, self._outbox = host, senders, outbox
        self._callers: dict[str, Caller] = {}
        """By the id of each such run that is under way, sub-agents' included."""
        outbox.cancel("approval:")  # Questions do not outlive the process that asked.

    def on_run_event(self, event: RunEvent) -> None:
        run = event.run
        if isinstance(event.step, RunStarted):
            if run.reply_to or run.caller.source_channel in self._host.registry.channels:
                self._callers[run.id] = run.caller
        elif isinstance(event.step, RunEnded):
            self._callers.pop(run.id, None)

    def on_requested(self, approval: Approval) -> None:
        caller = self._callers.get(approval.request.run_id or "")
        if caller and approval.request.account == "owner":  # An account picks its own run ids.
            self._host.tasks.spawn("approval prompt", self._ask(approval, caller))

    def on_resolved(self, resolved: ApprovalResolved) -> None:
        self._outbox.cancel(f"approval:{resolved.id}:")

    async def _ask(self, approval: Approval, caller: Caller) -> None:
        request, outbox = approval.request, self._outbox
        key = f"approval:{approval.id}:{approval.created_at_ms}"
        asked_in = request.reply_to
        chats = await self._senders.owner_chats(request.agent_id or "")
        if approval not in self._host.services[APPROVALS].pending():
            return
        # An owner's run may be delivering to somebody else's chat.
        is_theirs = asked_in and (caller.in_group or asked_in.replace(thread_id=None) in chats)
        if asked_in and is_theirs and caller.is_owner and not caller.is_guest:
            await outbox.put(key, asked_in, _question(approval, None))
            return
        messages = [(each, _question(approval, caller)) for each in chats]
        if asked_in and (is_theirs or not caller.is_owner):
            about = {"session_key": request.session_key, "run_id": request.run_id}
            messages.append((asked_in, OutboxMessage(text=WAITING).replace(**about)))
        await asyncio.gather(*(outbox.put(f"{key}:{n}", *each) for n, each in enumerate(messages)))


def _question(approval: Approval, someone_else: Caller | None) -> OutboxMessage:
    request = approval.request
    about = [request.reason]
    if someone_else:
        about.append(f"Asked by {someone_else.user_id} in {request.session_key}.")
    words = [each.removeprefix("allow-") for each in request.allowed_decisions]
    parts = [
        "**May I run this?**",
        _code_block(request.command),
        _code_block("\n".join(filter(None, about))),
        "Answer " + " or ".join(f"`/approve {approval.id} {word}`" for word in words),
    ]
    return OutboxMessage(
        text="\n\n".join(filter(None, parts)),
        buttons=tuple(
            Button(_LABELS[each], f"/approve {approval.id} {each}")
            for each in request.allowed_decisions
        ),
        session_key=request.session_key,
        run_id=request.run_id,
    )


def _code_block(text: str) -> str:
    """Fence text that may hold backticks, and escape the characters that hide or reorder it."""
    shown = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}\n{shown}\n{fence}" if shown else ""
