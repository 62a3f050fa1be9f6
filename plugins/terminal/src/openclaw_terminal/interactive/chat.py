"""A session on the screen: the gateway's events come in, and typed lines go out."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from uuid import uuid4

from openclaw import ACTIVITIES, Activity, ClawError, RpcError
from openclaw_client.api import (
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
from openclaw_commons.tasks import cancel_and_wait, in_background
from openclaw_terminal import consent, destination, history, pending
from openclaw_terminal.console import inert_line
from openclaw_terminal.interactive.approval_prompt import ApprovalPrompt
from openclaw_terminal.interactive.runs import HISTORY_READ, SessionRuns
from openclaw_terminal.interactive.screen import ChatScreen
from openclaw_terminal.turns import ACCEPT_SECONDS, EXITS, run_to_end


class InteractiveChat:
    """Connects the screen to one session of the gateway."""

    def __init__(self, client: GatewayClient, session: str, node: str | None) -> None:
        self._client, self._session = client, session
        self._screen = ChatScreen(self._on_line, self._on_interrupt)
        self._approvals = ApprovalPrompt(self._screen, session)
        self._destination = destination.Destination(client, node, self._screen.note)
        self._runs = SessionRuns(self._screen)
        self._runs.has_unread_history = node is not None
        self._held: tuple[str, consent.ConsentChoices] | None = None
        """A message that was not sent, since it matches another account's node."""
        self._activity = ""
        self._is_connected = True
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        with self._client.events() as events:
            await self._catch_up(await self._show_start())
            self._show_status()
            try:
                async with in_background(self._follow(events)) as following:
                    following.add_done_callback(lambda _: self._screen.leave())
                    await self._screen.run()
                    if following.done():
                        following.result()
                    await self._wait_until_accepted()
            finally:
                await cancel_and_wait(*self._tasks)

    async def _fetch_history(self) -> list[history.Message] | None:
        try:
            return [*(await self._client.chat_history(self._session, HISTORY_READ)).messages]
        except RpcError as error:  # Its node may be offline. The chat can wait, or go elsewhere.
            self._screen.note(f"The history cannot be read: {error}", "yellow")
            return None

    async def _show_start(self) -> list[history.Message]:
        self._screen.note(f"{self._session} · /help lists commands · Ctrl-D leaves")
        messages = await self._fetch_history()
        self._runs.has_unread_history |= messages is None
        self._runs.show_history(messages := messages or [])
        self._screen.commands["/exit"] = "Leave the chat"
        self._screen.commands[destination.COMMAND] = destination.HELP
        if "commands.list" in self._client.hello.features.methods:
            for each in (await self._client.call("commands.list"))["commands"]:
                self._screen.commands[f"/{each['name']}"] = inert_line(each["description"], 100)
        if node := self._destination.node:
            self._spawn(self._destination.explain_command(f"{destination.COMMAND} {node}"))
        elif warning := await consent.foreign_node_warning(self._client, self._session):
            self._screen.note(warning, "yellow")
        return messages

    async def _wait_until_accepted(self) -> None:
        """Before leaving, wait until the gateway has each message, or report that it has not."""
        try:
            async with asyncio.timeout(ACCEPT_SECONDS):
                for accepted in list(self._runs.own.values()):
                    await accepted.wait()
        except TimeoutError:
            raise ClawError("the gateway did not confirm your last message") from None

    async def _follow(self, events: EventStream) -> None:
        async for frame in events:
            try:
                with suppress(Disconnected):  # We catch up once it is back.
                    await self._on_event(frame)
            except RpcError as error:
                self._screen.note(f"Error: {error}", "red")
            self._show_status()

    async def _on_event(self, frame: EventFrame) -> None:
        payload = frame.payload
        if frame.event in ("agent", "chat"):
            if payload["sessionKey"] != self._session:
                return
            if frame.event == "agent":
                self._runs.show_step(AgentEvent.model_validate(payload))
            elif (end := ChatEvent.model_validate(payload)).state != "delta":
                is_stopped = end.state == "aborted"
                self._runs.end(end.run_id, end.text, end.error_message, is_stopped, end.merged_into)
        elif frame.event == pending.REQUESTED:
            approval = pending.WaitingApproval.model_validate(payload)
            if await approval.concerns(self._client, self._session):
                self._approvals.add(approval)
        elif frame.event == pending.RESOLVED:
            self._approvals.resolve(payload["id"], payload.get("decision"))
        elif frame.event == ACTIVITIES.name:
            activity = Activity.model_validate(payload)
            self._activity = str(activity) if activity.state == "running" else ""
            if activity.state == "done":
                self._screen.note(activity.text)
        elif frame.event == DISCONNECTED:
            self._is_connected, self._activity = False, ""
        elif frame.event == REFRESHED:
            self._is_connected = True
            await self._catch_up(await self._fetch_history() or [])

    async def _catch_up(self, messages: list[history.Message]) -> None:
        described = await self._client.call("sessions.describe", {"key": self._session})
        self._runs.catch_up(messages, (described.get("session") or {}).get("activeRunId"))
        self._approvals.keep_only(await pending.waiting_in(self._client, self._session))

    def _on_line(self, line: str, begun_at: float) -> None:
        if line in EXITS:
            self._screen.leave()
        elif self._destination.apply_command(line):
            self._runs.has_unread_history = True
            self._screen.show_input(line)
            self._spawn(self._destination.explain_command(line))
        elif self._approvals.is_answer(line, begun_at):
            if answer := self._approvals.answer(line, begun_at):
                self._spawn(self._client.call("exec.approval.resolve", answer))
        elif self._held and line in (consent.THERE, consent.ALWAYS, consent.MINE):
            self._screen.show_input(line)
            held, self._held = self._held, None
            self._spawn(self._send_held(*held, line))
        else:
            self._screen.show_input(line)
            self._submit(line, self._destination.node)

    def _submit(self, line: str, node: str | None) -> None:
        run_id, self._held = str(uuid4()), None
        self._runs.own[run_id] = asyncio.Event()
        self._spawn(self._send(run_id, line, node))
        self._show_status()

    async def _send_held(self, line: str, choices: consent.ConsentChoices, answer: str) -> None:
        try:
            self._submit(line, await choices.target(self._client, answer))
        except ClawError:
            self._held = line, choices
            raise

    async def _send(self, run_id: str, line: str, node: str | None) -> None:
        def on_accepted(receipt: AgentAccepted) -> None:
            self._runs.own[run_id].set()
            self._spawn(self._destination.announce(receipt.routing))

        fields = {"session_key": self._session, "target_node_id": node, "on_accepted": on_accepted}
        try:
            final = await run_to_end(self._client, line, run_id, None, **fields)
            self._runs.end(run_id, final.text, None, final.result.meta.aborted, final.merged_into)
        except ClawError as error:
            if choices := consent.ConsentChoices.of(error):
                self._held = line, choices
                self._screen.note(choices.for_chat(), "yellow")
            else:
                self._runs.end(run_id, "", str(error))
        finally:
            self._runs.own.pop(run_id).set()
            self._show_status()

    def _on_interrupt(self) -> bool:
        if is_busy := self._runs.is_busy or bool(self._approvals.current):
            self._spawn(self._client.chat_abort(self._session))
        return is_busy

    def _spawn(self, work: Awaitable[object]) -> None:
        async def reporting() -> None:
            try:
                await work
            except ClawError as error:
                self._screen.note(f"Error: {error}", "red")

        task = asyncio.create_task(reporting())  # noqa: TID251
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _show_status(self) -> None:
        if not self._is_connected:
            self._screen.set_status("The gateway is away. Reconnecting…", "yellow")
        elif prompt := self._approvals.prompt:
            self._screen.set_status(prompt, "bold yellow")
        elif self._activity:
            self._screen.set_status(self._activity)
        elif self._runs.is_busy:
            self._screen.set_status("Working… Type to steer it, or Ctrl-C to stop.")
        else:
            self._screen.set_status("")
