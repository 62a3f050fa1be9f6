"""Shows a session's runs, each reply once, whether it comes as events, history or a result."""

import asyncio
from collections import deque
from itertools import takewhile

from openclaw_client.api import AgentEvent
from openclaw_terminal import history
from openclaw_terminal.interactive.reply import ReplyView
from openclaw_terminal.interactive.screen import ChatScreen
from openclaw_terminal.pending import describe_remote_approval

HISTORY_READ = 100
HISTORY_SHOWN = 6
HISTORY_CHARS = 2000


class SessionRuns:
    """Tracks which runs are under way or have ended, and puts their replies on the screen."""

    def __init__(self, screen: ChatScreen) -> None:
        self.own: dict[str, asyncio.Event] = {}
        """Our messages that have no reply yet. Each event is set once the gateway has it."""
        self.has_unread_history = False
        """The history may reach back past what we have read: its node was away, or is another."""
        self._screen = screen
        self._replies: dict[str, ReplyView] = {}
        self._running: set[str] = set()
        self._ended: deque[str] = deque(maxlen=10 * HISTORY_READ)
        self._last_text = ""

    @property
    def is_busy(self) -> bool:
        return bool(self.own or self._running)

    def show_history(self, messages: list[history.Message]) -> None:
        said = [
            (each["role"], history.text_of(each))
            for each in messages
            if each["role"] != "toolResult" and history.text_of(each)
        ]
        self._screen.remember(text for role, text in said if role == "user")
        for role, text in said[-HISTORY_SHOWN:]:
            shortened = text[:HISTORY_CHARS] + ("…" if len(text) > HISTORY_CHARS else "")
            if role == "user":
                self._screen.show_input(shortened)
            else:
                self._screen.write("history", shortened)
                self._screen.end("history")
        for run_id, (text, is_whole) in history.replies_of(messages).items():
            if is_whole:
                self._ended.append(run_id)
            else:
                self._replies[run_id] = ReplyView(self._screen, run_id, text)

    def catch_up(self, messages: list[history.Message], active_run: str | None) -> None:
        """Show the replies whose events were missed. Our own come as their calls' results."""
        self._running = {active_run} if active_run and active_run not in self._ended else set()
        replies = history.replies_of(messages)
        if self.has_unread_history:
            known = {*self._ended, *self._replies, *self.own, *self._running}
            self._ended.extend(takewhile(lambda run_id: run_id not in known, replies))
        for run_id, (text, is_whole) in replies.items():
            if is_whole and run_id not in self.own:
                self.end(run_id, text)

    def show_step(self, step: AgentEvent) -> None:
        if step.run_id in self._ended:
            return
        self._running.add(step.run_id)
        reply = self._replies.setdefault(step.run_id, ReplyView(self._screen, step.run_id))
        if step.stream == "assistant":
            # A steered message is sent the reply that it shared, and only its end says so.
            if reply.shown or step.data["text"] != self._last_text:
                reply.update(step.data["text"])
        elif step.stream == "thinking":
            reply.think(step.data["text"])
        elif step.stream == "tool":
            reply.tool(step.data)
        elif step.stream == "compaction":
            reply.compaction(step.data)
        elif step.stream == "approval" and (text := describe_remote_approval(step.data)):
            reply.pause()
            self._screen.note(text, "yellow")

    def end(
        self,
        run_id: str,
        text: str,
        error: str | None = None,
        is_stopped: bool = False,
        merged_into: str | None = None,
    ) -> None:
        if run_id in self._ended:
            return
        self._ended.append(run_id)
        self._running.discard(run_id)
        reply = self._replies.pop(run_id, None) or ReplyView(self._screen, run_id)
        if merged_into in self._ended or merged_into in self.own:
            return
        if merged_into:
            self._ended.append(merged_into)
        if text:
            reply.update(text)
        reply.pause()
        self._last_text = text
        if error:
            self._screen.note(f"Error: {error}", "red")
        elif is_stopped:
            self._screen.note("Stopped.")
        elif not text and run_id in self.own:
            self._screen.note("The agent had nothing to say.")
