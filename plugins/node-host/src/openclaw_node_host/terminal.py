"""The node's status lines and terminal: what runs here, and the approvals that it needs."""

import asyncio
import logging
import math
import signal
import threading
from contextlib import ExitStack, suppress
from datetime import datetime

from openclaw import (
    RUN_EVENTS,
    Caller,
    Host,
    RpcError,
    RunEnded,
    RunEvent,
    RunStarted,
    ToolStarted,
    Topic,
)
from openclaw_approvals.api import (
    APPROVAL_REQUESTED,
    APPROVAL_RESOLVED,
    APPROVALS,
    Approval,
    ApprovalResolved,
    Decision,
)
from openclaw_commons.console import barred, echo
from openclaw_commons.text import one_line

log = logging.getLogger(__name__)

STATUS = Topic("node.status", str)

SETTLE_SECONDS = 10
"""After a guest's question is withdrawn, an answer that names none may still be meant for it."""

_OWNER = Caller(user_id="owner", is_owner=True, source_channel="cli")
_ANSWERS: dict[str, Decision] = {
    **dict.fromkeys(("y", "yes"), "allow-once"),
    **dict.fromkeys(("a", "always"), "allow-always"),
    **dict.fromkeys(("n", "no"), "deny"),
}


def log_status(host: Host, text: str) -> None:
    line = one_line(host.secrets.redact(text), 400)
    log.info("%s", line)
    host.events.publish(STATUS, line)


class NodeTerminal:
    """Prints status, runs and approval prompts, and reads the answers from standard input."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._withdrawn_at = -math.inf
        # Printed off the loop, so that a paused terminal stops no run.
        self._lines: asyncio.Queue[str] = asyncio.Queue(1000)

    def attach(self, cleanups: ExitStack) -> None:
        events = self._host.events
        cleanups.callback(events.subscribe(STATUS, self._show))
        cleanups.callback(events.subscribe(RUN_EVENTS, self._show_step))
        cleanups.callback(events.subscribe(APPROVAL_REQUESTED, self._ask))
        cleanups.callback(events.subscribe(APPROVAL_RESOLVED, self._show_answer))
        cleanups.callback(self._host.tasks.spawn("node view", self._print()).cancel)
        if hasattr(signal, "SIGTTIN"):  # Reading would suspend a node that runs in the background.
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    def _show_step(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        caller = run.caller
        who = f"{caller.user_id} (a guest)" if caller.is_guest else "you"
        if isinstance(step, RunStarted):
            where = "from another device" if caller.hops else "here"
            self._show(f"> {who}, {where}: {one_line(run.text, 160)}")
        elif isinstance(step, ToolStarted):
            self._show(f"  {step.call.name} {one_line(str(step.call.arguments), 160)}")
        elif isinstance(step, RunEnded) and not step.outcome.merged_into:
            outcome = step.outcome
            ending = {"ok": "to", "error": "failed, to", "aborted": "stopped, to"}[outcome.status]
            self._show(f"< {ending} {who}: {one_line(outcome.error or outcome.text, 160)}")

    def _ask(self, approval: Approval) -> None:
        request = approval.request
        who = "you" if request.requested_by == "owner" else one_line(request.requested_by or "", 80)
        choices = "y, a (always) or n" if "allow-always" in request.allowed_decisions else "y or n"
        minutes = (approval.expires_at_ms - approval.created_at_ms) / 60_000
        lines = [
            f"Approval {approval.id} for {who}: {one_line(request.reason, 400)}",
            barred(request.command),
            f"Type {choices}, then Enter. {minutes:g} minutes of silence deny it.",
        ]
        self._show("\n".join(lines))

    def _show_answer(self, resolved: ApprovalResolved) -> None:
        if not resolved.decision and resolved.request.requested_by != _OWNER.user_id:
            self._withdrawn_at = self._host.clock.monotonic()
        self._show(f"Approval {resolved.id}: {resolved.decision or 'no answer, so not run'}")

    def _answer(self, line: str) -> None:
        words, approvals = line.lower().split(), self._host.services.get(APPROVALS)
        if not (words and approvals):
            return
        ids = words[1:2] or [each.id for each in approvals.pending()]
        is_unsettled = self._host.clock.monotonic() - self._withdrawn_at < SETTLE_SECONDS
        is_unclear = len(words) == 1 and (len(ids) > 1 or is_unsettled)
        if not ids:
            self._show("Nothing waits for an answer. To talk, run `claw chat` in another terminal.")
        elif words[0] not in _ANSWERS or is_unclear:
            self._show(f"Type y or n and which one you mean, as in: y {ids[0]}")
        else:
            try:
                approvals.resolve(_OWNER, ids[0], _ANSWERS[words[0]])
            except RpcError as error:
                self._show(str(error))

    def _show(self, text: str) -> None:
        now = datetime.fromtimestamp(self._host.clock.now())
        with suppress(asyncio.QueueFull):
            self._lines.put_nowait(f"{now:%H:%M:%S} {self._host.secrets.redact(text)}")

    async def _print(self) -> None:
        with suppress(OSError):  # Nobody reads it any more.
            while True:
                await asyncio.to_thread(echo, await self._lines.get())

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        # Unbuffered, since a buffer's lock in a waiting thread would trouble the exit.
        with suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as typed:
            while line := typed.readline(1000):
                loop.call_soon_threadsafe(self._answer, line.decode(errors="replace"))
