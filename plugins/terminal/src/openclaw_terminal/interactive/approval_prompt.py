"""The approval prompt. It asks one question at a time."""

import math
import time
from collections.abc import Sequence

from openclaw_terminal.interactive.screen import ChatScreen
from openclaw_terminal.pending import WaitingApproval

REACTION_SECONDS = 0.5
"""Nobody has read a question this soon, so what they begin to type by then is no answer to it."""

DECISIONS = {
    **dict.fromkeys(("o", "once", "y", "yes"), "allow-once"),
    **dict.fromkeys(("a", "always"), "allow-always"),
    **dict.fromkeys(("d", "deny", "n", "no"), "deny"),
}
_CHOICES = {"allow-once": "[o]nce", "allow-always": "[a]lways", "deny": "[d]eny"}
_OUTCOMES = {"allow-once": "Allowed once.", "allow-always": "Allowed always.", "deny": "Denied."}


class ApprovalPrompt:
    """Shows the oldest waiting approval, and takes only an answer that was typed after it."""

    def __init__(self, screen: ChatScreen, session: str) -> None:
        self._screen, self._session = screen, session
        self._waiting: dict[str, WaitingApproval] = {}
        self._answerable_since = math.inf
        self._gone_at = 0.0

    @property
    def current(self) -> WaitingApproval | None:
        return next(iter(self._waiting.values()), None)

    @property
    def prompt(self) -> str:
        if not (approval := self.current):
            return ""
        request = approval.request
        choices = (label for name, label in _CHOICES.items() if name in request.allowed_decisions)
        # The start of a long command may have scrolled out of sight.
        lines, size = request.command.count("\n") + 1, len(request.command)
        what = f"all {lines:,} lines" if lines > 1 else "this"
        what = f"all {size:,} characters" if size > 400 else what
        return f"Allow {what}? {', '.join(choices)}, then Enter"

    def add(self, approval: WaitingApproval) -> None:
        if approval.id not in self._waiting:
            self._waiting[approval.id] = approval
            if approval is self.current:
                self._show(approval)

    def resolve(self, id: str, decision: str | None) -> None:
        was_asked = self.current
        if self._waiting.pop(id, None) is was_asked and was_asked:
            self._screen.note(_OUTCOMES.get(decision or "", "That question no longer stands."))
            self._gone_at = time.monotonic()
            if self.current:
                self._show(self.current)

    def keep_only(self, waiting: Sequence[WaitingApproval]) -> None:
        for id in reversed([*self._waiting]):
            if all(approval.id != id for approval in waiting):
                self.resolve(id, None)
        for approval in waiting:
            self.add(approval)

    def is_answer(self, line: str, begun_at: float) -> bool:
        """Whether a line answers a question, even one that went away while it was typed."""
        return line.lower() in DECISIONS and bool(self.current or begun_at < self._gone_at)

    def answer(self, line: str, begun_at: float) -> dict[str, str] | None:
        """Return the params that resolve the approval, or say why the line does not."""
        approval, decision = self.current, DECISIONS[line.lower()]
        if not approval:
            self._screen.note("There is nothing to answer any more.")
        elif begun_at < self._answerable_since:
            self._screen.note(f"{line!r} was typed ahead of the question. Answer again.", "yellow")
        elif decision not in approval.request.allowed_decisions:
            self._screen.note("This call is asked about every time. Answer once or deny.", "yellow")
        else:
            return {"id": approval.id, "decision": decision}
        return None

    def _show(self, approval: WaitingApproval) -> None:
        who = "The agent" if approval.request.session_key == self._session else "A sub-agent"
        who += approval.place
        self._screen.note(f"{who} asks to run this (approval {approval.id}):", "bold yellow")
        self._screen.quote(approval.request.command)
        for detail in approval.details:
            self._screen.note(detail)
        self._answerable_since = math.inf

        def open_to_answers() -> None:
            if self.current is approval:
                self._answerable_since = time.monotonic()

        self._screen.once_seen(REACTION_SECONDS, open_to_answers)
