"""A session on the screen: the gateway's events come in, and typed lines go out."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any
from uuid import uuid4

from openclaw import ACTIVITIES, Activity, ClawError, RpcError
from openclaw_gateway.api import (
    DISCONNECTED,
    REFRESHED,
    AgentAccepted,
    AgentEvent,
    ChatEvent,
    Disconnected,
    EventFrame,
    EventStream,
    GatewayClient,
)
from openclaw_terminal import consent, destination, history, questions
from openclaw_terminal.interactive.asking import Asking
from openclaw_terminal.interactive.reply import Reply
from openclaw_terminal.interactive.screen import Screen
from openclaw_terminal.text import inert_line
from openclaw_terminal.turns import ACCEPT_SECONDS, EXITS, see_through

HISTORY_READ = 100
HISTORY_SHOWN = 6
HISTORY_CHARS = 2000


class Chat:
    def __init__(self, client: GatewayClient, session: str, node: str | None) -> None:
        self._client, self._session = client, session
        self._screen = Screen(self._hear_line, self._interrupt)
        self._asking = Asking(self._screen, session)
        self._destination = destination.Destination(client, node, self._screen.note)
        self._replies: dict[str, Reply] = {}
        self._running: set[str] = set()
        self._own: dict[str, asyncio.Event] = {}
        """Our messages that have no reply yet. Each event is set once the gateway has it."""
        self._ended: deque[str] = deque(maxlen=10 * HISTORY_READ)
        self._has_unread_past = node is not None
        """The history may reach back past what we have read: its node was away, or is another."""
        self._held: tuple[str, consent.Offer] | None = None
        """A message that was not sent, since it matches another account's node."""
        self._last_text = ""
        self._activity = ""
        self._is_connected = True
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        with self._client.events() as events:
            await self._catch_up(await self._open())
            self._show_status()
            following = asyncio.create_task(self._follow(events))
            following.add_done_callback(lambda _: self._screen.leave())
            try:
                await self._screen.run()
                if following.done():
                    following.result()
                await self._hand_over()
            finally:
                for task in (following, *self._tasks):
                    task.cancel()

    async def _past(self) -> list[history.Message] | None:
        try:
            return [*(await history.fetch(self._client, self._session, HISTORY_READ)).messages]
        except RpcError as error:  # Its node may be offline. The chat can wait, or go elsewhere.
            self._screen.note(f"The history cannot be read: {error}", "yellow")
            return None

    async def _open(self) -> list[history.Message]:
        self._screen.note(f"{self._session} · /help lists commands · Ctrl-D leaves")
        past = await self._past()
        self._has_unread_past |= past is None
        past = past or []
        said = [
            (each["role"], history.text_of(each))
            for each in past
            if each["role"] != "toolResult" and history.text_of(each)
        ]
        self._screen.remember(text for role, text in said if role == "user")
        for role, text in said[-HISTORY_SHOWN:]:
            shortened = text[:HISTORY_CHARS] + ("…" if len(text) > HISTORY_CHARS else "")
            if role == "user":
                self._screen.said(shortened)
            else:
                self._screen.write("history", shortened)
                self._screen.end("history")
        for run_id, (text, is_whole) in history.replies_of(past).items():
            if is_whole:
                self._ended.append(run_id)
            else:
                self._replies[run_id] = Reply(self._screen, run_id, text)

        self._screen.commands["/exit"] = "Leave the chat"
        self._screen.commands[destination.COMMAND] = destination.HELP
        if "commands.list" in self._client.hello.features.methods:
            for each in (await self._client.call("commands.list"))["commands"]:
                self._screen.commands[f"/{each['name']}"] = inert_line(each["description"], 100)
        if node := self._destination.node:
            self._start(self._destination.answer(f"{destination.COMMAND} {node}"))
        elif warning := await consent.forewarning(self._client, self._session):
            self._screen.note(warning, "yellow")
        return past

    async def _hand_over(self) -> None:
        """A message typed just before leaving must reach the gateway, or be reported."""
        try:
            async with asyncio.timeout(ACCEPT_SECONDS):
                for accepted in list(self._own.values()):
                    await accepted.wait()
        except TimeoutError:
            raise ClawError("the gateway did not confirm your last message") from None

    async def _follow(self, events: EventStream) -> None:
        async for frame in events:
            try:
                with suppress(Disconnected):  # We catch up once it is back.
                    await self._hear(frame)
            except RpcError as error:
                self._screen.note(f"Error: {error}", "red")
            self._show_status()

    async def _hear(self, frame: EventFrame) -> None:
        payload = frame.payload
        if frame.event in ("agent", "chat"):
            if payload["sessionKey"] != self._session or payload["runId"] in self._ended:
                return
            if frame.event == "agent":
                self._hear_step(AgentEvent.model_validate(payload))
            elif (end := ChatEvent.model_validate(payload)).state != "delta":
                is_stopped = end.state == "aborted"
                self._end(end.run_id, end.text, end.error_message, is_stopped, end.merged_into)
        elif frame.event == questions.REQUESTED:
            question = questions.Question.model_validate(payload)
            if await question.concerns(self._client, self._session):
                self._asking.add(question)
        elif frame.event == questions.RESOLVED:
            self._asking.resolve(payload["id"], payload.get("decision"))
        elif frame.event == ACTIVITIES.name:
            activity = Activity.model_validate(payload)
            self._activity = str(activity) if activity.state == "running" else ""
            if activity.state == "done":
                self._screen.note(activity.text)
        elif frame.event == DISCONNECTED:
            self._is_connected, self._activity = False, ""
        elif frame.event == REFRESHED:
            self._is_connected = True
            await self._catch_up(await self._past() or [])

    def _hear_step(self, step: AgentEvent) -> None:
        self._running.add(step.run_id)
        reply = self._reply(step.run_id)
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
        elif step.stream == "approval" and (news := questions.news_of(step.data)):
            reply.pause()
            self._screen.note(news, "yellow")

    async def _catch_up(self, past: list[history.Message]) -> None:
        """Learn what happened unheard. Our own messages find their replies by themselves."""
        described = await self._client.call("sessions.describe", {"key": self._session})
        active = (described.get("session") or {}).get("activeRunId")
        self._running = {active} if active and active not in self._ended else set()
        replies = history.replies_of(past)
        if self._has_unread_past:
            known = {*self._ended, *self._replies, *self._own, *self._running}
            self._ended.extend(takewhile(lambda run_id: run_id not in known, replies))
        for run_id, (text, is_whole) in replies.items():
            if is_whole and run_id not in self._own:
                self._end(run_id, text)
        self._asking.keep_only(await questions.waiting_in(self._client, self._session))

    def _end(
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
        reply = self._reply(run_id)
        del self._replies[run_id]
        if merged_into in self._ended or merged_into in self._own:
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
        elif not text and run_id in self._own:
            self._screen.note("The agent had nothing to say.")

    def _reply(self, run_id: str) -> Reply:
        if run_id not in self._replies:
            self._replies[run_id] = Reply(self._screen, run_id)
        return self._replies[run_id]

    def _hear_line(self, line: str, begun_at: float) -> None:
        if line in EXITS:
            self._screen.leave()
        elif self._destination.takes(line):
            self._has_unread_past = True
            self._screen.said(line)
            self._start(self._destination.answer(line))
        elif self._asking.is_answer(line, begun_at):
            if answer := self._asking.answer(line, begun_at):
                self._start(self._client.call("exec.approval.resolve", answer))
        elif self._held and line in (consent.THERE, consent.ALWAYS, consent.MINE):
            self._screen.said(line)
            held, self._held = self._held, None
            self._start(self._send_held(*held, line))
        else:
            self._screen.said(line)
            self._begin(line, self._destination.node)

    def _begin(self, line: str, node: str | None) -> None:
        run_id, self._held = str(uuid4()), None
        self._own[run_id] = asyncio.Event()
        self._start(self._send(run_id, line, node))
        self._show_status()

    async def _send_held(self, line: str, offer: consent.Offer, answer: str) -> None:
        try:
            self._begin(line, await offer.target(self._client, answer))
        except ClawError:
            self._held = line, offer
            raise

    async def _send(self, run_id: str, line: str, node: str | None) -> None:
        def on_accepted(receipt: AgentAccepted) -> None:
            self._own[run_id].set()
            self._start(self._destination.announce(receipt.routing))

        fields: Mapping[str, Any] = {
            "session_key": self._session,
            "target_node_id": node,
            "on_accepted": on_accepted,
        }
        try:
            final = await see_through(self._client, line, run_id, None, **fields)
            self._end(run_id, final.text, None, final.result.meta.aborted, final.merged_into)
        except ClawError as error:
            if offer := consent.Offer.of(error):
                self._held = line, offer
                self._screen.note(offer.for_chat(), "yellow")
            else:
                self._end(run_id, "", str(error))
        finally:
            self._own.pop(run_id).set()
            self._show_status()

    def _interrupt(self) -> bool:
        if is_busy := bool(self._own or self._running or self._asking.current):
            self._start(self._client.chat_abort(self._session))
        return is_busy

    def _start(self, work: Awaitable[object]) -> None:
        async def reporting() -> None:
            try:
                await work
            except ClawError as error:
                self._screen.note(f"Error: {error}", "red")

        task = asyncio.create_task(reporting())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _show_status(self) -> None:
        if not self._is_connected:
            self._screen.set_status("The gateway is away. Reconnecting…", "yellow")
        elif prompt := self._asking.prompt:
            self._screen.set_status(prompt, "bold yellow")
        elif self._activity:
            self._screen.set_status(self._activity)
        elif self._own or self._running:
            self._screen.set_status("Working… Type to steer it, or Ctrl-C to stop.")
        else:
            self._screen.set_status("")
