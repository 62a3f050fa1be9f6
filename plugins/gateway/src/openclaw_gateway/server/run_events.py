"""Turn the steps of runs into `agent` and `chat` events.

Payloads are plain dicts, in the shapes of `AgentEvent` and `ChatEvent`: this runs for every delta.
Protocol 4 only adds fields to them, so one frame serves the clients of both protocols.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from openclaw import (
    Caller,
    DraftDropped,
    Host,
    MessageEnded,
    Outcome,
    Progress,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
    TextDelta,
    ThinkingDelta,
    ToolEnded,
    ToolStarted,
    lazy_imports,
)
from openclaw_client.api import READ, TOOL_EVENTS
from openclaw_gateway.server.connections import ConnectionRegistry, send_to, viewing_account

with lazy_imports():
    from openclaw_client.api import runs as wire

FRAME_SECONDS = 0.15
# Each frame repeats the whole text. Past this length frames come less often in proportion,
# so that a long reply costs bytes in step with its length and not with its square.
LONG_TEXT_CHARACTERS = 32_000


class RunBroadcaster:
    """Sends each run's progress to the clients that may see it."""

    def __init__(self, host: Host, connections: ConnectionRegistry) -> None:
        self._host, self._connections = host, connections
        self._runs: dict[tuple[str, str], _RunSender] = {}
        self.on_start_or_end: Callable[[Host, RunEvent], None] | None = None
        """Set when a client first subscribes to sessions, so that until then runs pay nothing."""

    def on_event(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        account = viewing_account(run.caller)
        if (sender := self._runs.get((account, run.id))) is None:
            sender = _RunSender(self._host, self._connections, run, account)
            self._runs[account, run.id] = sender
        sender.progress = step if isinstance(step, Progress) else None
        match step:
            case TextDelta():
                sender.add(sender.reply, step.text)
            case ThinkingDelta():
                sender.add(sender.thinking, step.text)
            case MessageEnded():
                sender.reply.end_message()
                sender.thinking.end_message()
            case DraftDropped():
                sender.reply.drop_draft()
                sender.thinking.drop_draft()
                sender.flush()
            case RunStarted():
                sender.started_at = self._host.clock.now_ms()
                sender.send_agent("lifecycle", {"phase": "start", "startedAt": sender.started_at})
            case ToolStarted(call=call):
                sender.send_tool("start", call.name, call.id, args=call.arguments)
                sender.reply.before_tool = sender.reply.sent
                sender.thinking.before_tool = sender.thinking.sent
            case ToolEnded(result=result):
                details = {"isError": result.is_error, "result": {"content": result.content}}
                sender.send_tool("result", result.tool_name, result.tool_call_id, **details)
            case Progress():
                sender.flush()
                sender.send_agent(step.stream, step.data)
            case RunEnded():
                self._runs.pop((account, run.id)).end(step.outcome)
        if self.on_start_or_end and isinstance(step, RunStarted | RunEnded):
            self.on_start_or_end(self._host, event)

    def in_flight(self, caller: Caller, session_key: str) -> tuple[wire.RunInFlight, ...]:
        """Return what has been sent so far, for a client that comes in the middle of a run."""
        return tuple(
            wire.RunInFlight(
                run_id=run_id,
                assistant=each.reply.so_far(),
                thinking=each.thinking.so_far(),
                progress=wire.RunProgress(**vars(each.progress)) if each.progress else None,
            )
            for (account, run_id), each in self._runs.items()
            if (account, each.session_key) == (viewing_account(caller), session_key)
        )

    def close(self) -> None:
        for sender in self._runs.values():
            sender.flush()
        self._runs.clear()


class _StreamText:
    """The text of one stream, and how much of it clients have seen."""

    def __init__(self) -> None:
        self.sent = ""
        self.before_tool = ""
        self.is_changed = False
        self._parts: list[str] = []
        self._whole_parts = 0

    def add(self, text: str) -> None:
        if self._parts and len(self._parts) == self._whole_parts:
            self._parts.append("\n\n")
        self._parts.append(text)
        self.is_changed = True

    def end_message(self) -> None:
        self._whole_parts = len(self._parts)

    def drop_draft(self) -> None:
        del self._parts[self._whole_parts :]
        self.is_changed = True

    def set_final(self, text: str) -> None:
        self._parts, self._whole_parts, self.is_changed = [text], 1, True

    def so_far(self) -> wire.StreamSoFar:
        return wire.StreamSoFar(text=self.sent, before=self.before_tool)

    def take_delta(self) -> dict[str, Any] | None:
        """Return what is new since the last time, as an event's data."""
        if not self.is_changed:
            return None
        draft = "".join(self._parts[self._whole_parts :])
        self._parts[self._whole_parts :] = [draft] if draft else []
        before, self.sent, self.is_changed = self.sent, "".join(self._parts), False
        if self.sent == before:
            return None
        if self.sent.startswith(before):
            return {"text": self.sent, "delta": self.sent[len(before) :]}
        return {"text": self.sent, "delta": "", "replace": True}


class _RunSender:
    """One run's events, with its text deltas merged into frames."""

    def __init__(self, host: Host, connections: ConnectionRegistry, run: Run, account: str) -> None:
        self._host, self._connections, self._account = host, connections, account
        self._names = {"runId": run.id, "sessionKey": run.session_key, "agentId": run.agent_id}
        self._seq = 0
        self._cancel_pause: Callable[[], None] | None = None
        self.session_key = run.session_key
        self.started_at = 0
        self.progress: Progress | None = None
        self.reply = _StreamText()
        self.thinking = _StreamText()

    def add(self, stream: _StreamText, text: str) -> None:
        if text:
            stream.add(text)
            if not self._cancel_pause or not stream.sent:
                self._flush_and_pause()

    def flush(self) -> bool:
        """Send what has gathered, and return whether there was any."""
        if self._cancel_pause:
            self._cancel_pause()
            self._cancel_pause = None
        if thought := self.thinking.take_delta():
            self.send_agent("thinking", thought, droppable=True)
        if data := self.reply.take_delta():
            self.send_agent("assistant", data, droppable=True)
            rewrite = {"deltaText": data["text"], "replace": True} if "replace" in data else {}
            self._send_chat("delta", {"deltaText": data["delta"], **self._message(), **rewrite})
        return bool(thought or data)

    def send_agent(self, stream: str, data: dict[str, Any], *, droppable: bool = False) -> None:
        self._connections.broadcast(
            "agent", self._payload(stream, data), READ, account=self._account, droppable=droppable
        )

    def send_tool(self, phase: str, name: str, call_id: str, **details: Any) -> None:
        self.flush()
        data = {"phase": phase, "name": name, "toolCallId": call_id, **details}
        readers = self._connections.audience(READ, self._account)
        watchers = (each for each in readers if TOOL_EVENTS in each.caps)
        send_to(watchers, "agent", self._payload("tool", data))

    def end(self, outcome: Outcome) -> None:
        # Some clients build the reply from deltas alone, and not every reply was streamed.
        if outcome.status == "ok" or outcome.texts:
            self.reply.set_final(outcome.text)
        self.flush()
        merged = {"mergedInto": outcome.merged_into} if outcome.merged_into else {}
        # A run that could not begin is announced only after its end has been saved.
        ended_at = max(outcome.ended_at or self._host.clock.now_ms(), self.started_at)
        ending = {"endedAt": ended_at, **merged}
        last = (self._message() if self.reply.sent else {}) | merged
        if outcome.status == "error":
            error = self._host.secrets.redact(outcome.error or "the run failed")
            self.send_agent("lifecycle", {"phase": "error", "error": error, **ending})
            self._send_chat("error", {"errorMessage": error, **last})
        elif outcome.status == "aborted":
            stop = {"stopReason": "aborted"}
            self.send_agent("lifecycle", {"phase": "end", "aborted": True, **stop, **ending})
            self._send_chat("aborted", {**stop, **last})
        else:
            self.send_agent("lifecycle", {"phase": "end", **ending})
            self._send_chat("final", {"stopReason": "stop", **last})

    def _flush_and_pause(self) -> None:
        if self.flush():
            length = max(len(self.reply.sent), len(self.thinking.sent))
            seconds = FRAME_SECONDS * max(1, length / LONG_TEXT_CHARACTERS)
            self._cancel_pause = self._host.clock.call_later(seconds, self._flush_and_pause)

    def _payload(self, stream: str, data: dict[str, Any]) -> dict[str, Any]:
        self._seq += 1
        now = self._host.clock.now_ms()
        return {**self._names, "stream": stream, "data": data, "seq": self._seq, "ts": now}

    def _message(self) -> dict[str, Any]:
        content = [{"type": "text", "text": self.reply.sent}]
        now = self._host.clock.now_ms()
        return {"message": {"role": "assistant", "content": content, "timestamp": now}}

    def _send_chat(self, state: str, fields: dict[str, Any]) -> None:
        payload = {**self._names, "seq": self._seq, "state": state, **fields}
        self._connections.broadcast(
            "chat", payload, READ, account=self._account, droppable=state == "delta"
        )
