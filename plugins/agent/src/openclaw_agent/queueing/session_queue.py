"""Runs each session's messages one after another."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from openclaw import ClawError, Host, describe_error
from openclaw_agent.gate.policy import explain_failure
from openclaw_agent.queueing.backlog import Backlog, QueuedMessage, run_command
from openclaw_agent.queueing.finisher import RunFinisher
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.settings import AgentSettings, QueueRules
from openclaw_agent.tracing import trace
from openclaw_agent.turn.turn import Turn

log = logging.getLogger(__name__)

MAX_IDLE_QUEUES = 128
MAX_IDLE_MESSAGES = 500
WIND_DOWN_SECONDS = 1.9

TurnFactory = Callable[[Conversation, Backlog], Turn]


@dataclass(eq=False)
class SessionQueue:
    """One session's waiting messages, and the worker that gives each its turn."""

    _host: Host
    _finisher: RunFinisher
    _new_turn: TurnFactory
    _stopping: asyncio.Event
    conversation: Conversation
    backlog: Backlog = field(default_factory=Backlog)
    accept_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while a message is accepted, which keeps them in order, and during a reset."""
    turn: Turn | None = None
    worker: asyncio.Task[None] | None = None
    side_tasks: set[asyncio.Task[None]] = field(default_factory=set)
    """They end the messages that get no turn: immediate commands, drops and aborts."""
    holders: int = 0
    _aborted: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_busy(self) -> bool:
        return self.turn is not None or bool(self.backlog.items)

    def enqueue(self, queued: QueuedMessage, *, is_recovered: bool = False) -> None:
        """Take a message that is on disk. None of its run's events precede this call's return."""
        message = queued.message
        self._finisher.unfinished[message.id] = queued.size
        if queued.command and queued.command.immediate:
            if is_recovered:  # Running it late could hit later messages, or restart us for ever.
                cause = f"a restart cut off /{queued.command.name}; send it again"
                self._end_without_turn(queued, status="error", error=cause)
            else:
                self._end_without_turn(queued)
        elif self.is_busy and not is_recovered:
            rules = self.rules(message.caller.source_channel)
            if dropped := self.backlog.add(queued, rules):
                cause = f"this message was dropped, since {rules.cap} others were waiting"
                self._end_without_turn(dropped, status="error", error=cause)
            if dropped is not queued:
                ahead = f"the run {self.turn.id}" if self.turn else "earlier messages"
                text = f"Its session was busy with {ahead}; the queue mode is {queued.mode}."
                trace(self._host, message.id, "queue", text)
        else:
            if is_recovered:
                trace(self._host, message.id, "queue", "Taken up again after a restart.")
            self.backlog.items.append(queued)
        if self.backlog.items and self.worker is None:
            self.worker = self._host.tasks.spawn(self.conversation.key, self._work())

    def rules(self, channel: str) -> QueueRules:
        """The session's choice beats the channel's, which beats the general one."""
        rules = self._host.config.get(AgentSettings).messages.queue
        chosen = self.conversation.session.options
        usual_ms = rules.debounce_ms_by_channel.get(channel, rules.debounce_ms)
        return QueueRules(
            mode=chosen.queue_mode or rules.by_channel.get(channel, rules.mode),
            debounce_ms=usual_ms if chosen.queue_debounce_ms is None else chosen.queue_debounce_ms,
            cap=chosen.queue_cap or rules.cap,
            drop=chosen.queue_drop or rules.drop,
        )

    def abort(self, run_id: str | None = None) -> list[str]:
        """Begin to end one run or all, and return the ids of the messages that end with it."""
        waiting = {each.message.id for each in self.backlog.items}
        removed = self.backlog.remove(waiting if run_id is None else {run_id})
        self._aborted.set()
        for queued in removed:
            self._end_without_turn(queued, status="aborted")
        running = [each.message.id for each in self.turn.state.inbound] if self.turn else []
        if not (self.turn and (run_id is None or run_id in running) and self.turn.abort()):
            running = []
        return [*running, *(each.message.id for each in removed)]

    async def _work(self) -> None:
        try:
            await self._host.ready.wait()
            while self.backlog.items and not self._stopping.is_set():
                if seconds := self._debounce_seconds():
                    self._aborted.clear()  # An abort may take away what is being waited for.
                    with suppress(TimeoutError):
                        async with self._host.clock.timeout(seconds):
                            await self._aborted.wait()
                    continue
                self.turn = self._new_turn(self.conversation, self.backlog)
                outcome, state = await self.turn.run(), self.turn.state
                merged = state.inbound[1:]
                await self._finisher.finish(self.conversation, state.events, outcome, merged)
                self.turn = None
        finally:
            self.turn = self.worker = None

    def _debounce_seconds(self) -> float:
        """Return how much longer a burst that is being collected must stay quiet."""
        first, last = self.backlog.items[0], self.backlog.items[-1]
        if first.mode != "collect":
            return 0
        wanted_ms = self.rules(first.message.caller.source_channel).debounce_ms
        quiet_ms = self._host.clock.now_ms() - last.accepted_at
        return (wanted_ms - quiet_ms) / 1000 if 0 <= quiet_ms < wanted_ms else 0

    def _end_without_turn(self, queued: QueuedMessage, **result: Any) -> None:
        """End a message at once: with these fields of an outcome, or else by its command."""

        async def end() -> None:
            if not self._stopping.is_set():
                await self._host.ready.wait()
            fields = result or await self._run_immediate(queued)
            await self._finisher.finish_without_turn(self.conversation, queued, **fields)

        task = self._host.tasks.spawn(queued.message.id, end())
        self.side_tasks.add(task)
        task.add_done_callback(self.side_tasks.discard)

    async def _run_immediate(self, queued: QueuedMessage) -> dict[str, Any]:
        host, message = self._host, queued.message
        try:
            answer = await run_command(host, self.conversation.run_for(message), queued)
            if not isinstance(answer, str):
                raise ClawError("an immediate command may only answer with text")
        except Exception as error:
            if message.caller.is_guest:
                log.warning("command %r failed: %s", message.id, describe_error(error))
            trace(host, message.id, "failure", describe_error(error))
            return {"status": "error", "error": explain_failure(host, message.caller, error)}
        return {"status": "ok", "texts": (answer,) if answer else ()}


class SessionQueues:
    """Keeps the queues that are in use, and the most recently used of the idle ones."""

    def __init__(
        self,
        host: Host,
        finisher: RunFinisher,
        new_conversation: Callable[[str], Conversation],
        new_turn: TurnFactory,
    ) -> None:
        self.by_key: dict[str, SessionQueue] = {}
        self._evict_at, self._stopping = 0, asyncio.Event()
        self._new_conversation = new_conversation
        self._new_queue = partial(SessionQueue, host, finisher, new_turn, self._stopping)

    @contextmanager
    def hold(self, key: str) -> Iterator[SessionQueue]:
        """Keep a queue in memory meanwhile, so that there are never two for one key."""
        if key not in self.by_key and len(self.by_key) >= self._evict_at:
            self.evict(keep=MAX_IDLE_QUEUES)
        queue = self.by_key.pop(key, None) or self._new_queue(self._new_conversation(key))
        self.by_key[key] = queue
        queue.holders += 1
        try:
            yield queue
        finally:
            queue.holders -= 1

    def children_of(self, key: str) -> list[SessionQueue]:
        """Return the queues in memory, so all the busy ones, of this session's sub-agents."""
        records = ((queue, queue.conversation.record) for queue in self.by_key.values())
        return [queue for queue, record in records if record and record.spawned_by == key]

    def evict(self, keep: int) -> None:
        """Forget the idle queues that are not among the latest, by count and by size."""
        room = MAX_IDLE_MESSAGES
        for key, queue in reversed(list(self.by_key.items())):
            if not (queue.holders or queue.worker or queue.side_tasks or queue.is_busy):
                if keep <= 0 or room <= 0:
                    del self.by_key[key]
                keep, room = keep - 1, room - queue.conversation.messages_in_memory
        # With headroom, so that many busy queues are not looked through for each new one.
        self._evict_at = len(self.by_key) * 17 // 16

    async def suspend(self, grace_seconds: float) -> None:
        """Let runs finish for a moment. The rest stay in the inbox, and go on at the next start."""
        self._stopping.set()
        workers = [queue.worker for queue in self.by_key.values() if queue.worker]
        if workers and grace_seconds:
            await asyncio.wait(workers, timeout=grace_seconds)
        for worker in workers:
            worker.cancel()
        if tasks := [*workers, *(t for queue in self.by_key.values() for t in queue.side_tasks)]:
            await asyncio.wait(tasks, timeout=WIND_DOWN_SECONDS)
