"""The state of one run, and the outcome that its sender gets of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from openclaw import (
    AssistantMessage,
    Host,
    Message,
    ModelError,
    ModelRefused,
    Outcome,
    Run,
    ToolResult,
    Usage,
)
from openclaw_agent.gate.policy import answers_an_agent, explain_failure
from openclaw_agent.queueing.backlog import QueuedMessage
from openclaw_agent.replies.shaping import DisplayOptions, quoted_id, reply_texts, why_silent
from openclaw_agent.tracing import trace
from openclaw_router.api import RunEventPublisher


@dataclass
class RunState:
    """All that a run has gathered so far. Collaborators add to it, and it becomes an outcome."""

    inbound: list[QueuedMessage]
    """The first gives the run its id. The others were collected or steered into it."""
    events: RunEventPublisher
    started_at: int
    display: DisplayOptions = field(default_factory=DisplayOptions)
    is_aborted: bool = False
    messages: list[Message] = field(default_factory=list)
    """Its part of the transcript, with what it had stored before a restart."""
    stored_ids: set[str] = field(default_factory=set)
    """The inbound messages that are among `messages`."""
    is_held: bool = False
    """Its reply text is hidden from history until `message_sending` approves it."""
    usage: Usage | None = None
    """None until the run has a model."""
    answered_by: list[str] = field(default_factory=list)
    """The model of each call."""
    picture_notices: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What the chat is told after the reply."""
    files: list[Path] = field(default_factory=list)
    """The files that a chat is sent with the reply."""
    file_lines: list[str] = field(default_factory=list)
    """What the reply says of the files that are not sent."""

    @property
    def run(self) -> Run:
        return self.events.run

    @property
    def closing_message(self) -> AssistantMessage | None:
        """The message with which the run ended, if it has."""
        last = self.messages[-1] if self.messages else None
        return last if isinstance(last, AssistantMessage) and not last.tool_calls else None

    @property
    def has_used_tools(self) -> bool:
        return any(isinstance(each, ToolResult) for each in self.messages)


def new_outcome(run: Run, started_at: int, now: int, **fields: Any) -> Outcome:
    return Outcome(
        run_id=run.id,
        session_key=run.session_key,
        session_id=run.session_id,
        started_at=min(started_at, now),  # The clock may have been set back meanwhile.
        ended_at=now,
        **fields,
    )


def outcome_of(
    host: Host, state: RunState, command_answer: str | None, failure: Exception | None
) -> Outcome:
    run, now = state.run, host.clock.now_ms()
    error = explain_failure(host, run.caller, failure) if failure else None
    status = "error" if error else "aborted" if state.is_aborted else "ok"
    if (last := state.closing_message) and last.stop_reason in ("error", "aborted"):
        status, error = last.stop_reason, last.error_message  # Perhaps from before a restart.
    texts = [command_answer] if command_answer else reply_texts(state.messages, state.display)
    if state.file_lines:  # In the last text, which is all that some readers take.
        texts[-1:] = ["\n\n".join([*texts[-1:], *state.file_lines])]
    if not answers_an_agent(run):
        texts += (*state.picture_notices, *state.notices)
    if state.usage and state.display.trace and texts:
        texts.append(_trace_line(state.answered_by, state.usage, now - state.started_at))
    # A chat tells a guest the cause of no other failure.
    tells_guest = is_refusal(failure) and run.caller.is_guest and not run.from_system
    is_refused = isinstance(failure, ModelRefused) or tells_guest
    fields: dict[str, Any] = {"status": status, "error": error, "is_refused": is_refused}
    if replies := [m for m in state.messages if isinstance(m, AssistantMessage) and m.model]:
        fields |= {"provider": replies[-1].provider, "model": replies[-1].model}
        if status == "ok" and not (texts or state.files):
            trace(host, run.id, "silence", why_silent(replies[-1]))
    if run.reply_to:
        fields |= {"files": state.files, "reply_to_id": quoted_id(state.messages)}
    return new_outcome(run, state.started_at, now, texts=texts, usage=state.usage, **fields)


def is_refusal(failure: Exception | None) -> bool:
    return isinstance(failure, ModelError) and failure.kind == "refusal"


def _trace_line(answered_by: list[str], usage: Usage, elapsed_ms: int) -> str:
    facts = [
        ", ".join(dict.fromkeys(answered_by)) or "no model",
        f"model calls: {len(answered_by)}",
        f"{usage.total - usage.output} tokens in ({usage.cache_read} cached)",
        f"{usage.output} out",
        *([f"${usage.cost:.4f}"] if usage.cost is not None else ()),
        f"{elapsed_ms / 1000:.1f} s",
    ]
    return f"[trace: {'; '.join(facts)}]"
