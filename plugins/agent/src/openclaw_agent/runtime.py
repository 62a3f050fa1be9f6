"""The `CONVERSATIONS` service: the one inbox, and the sessions behind it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from openclaw import (
    CONVERSATIONS,
    AgentInfo,
    Caller,
    ClawError,
    HistoryItem,
    Host,
    Inbound,
    Outcome,
    Receipt,
    RpcError,
    Run,
    SessionInfo,
    SessionOptions,
    SessionQuery,
    SlashCommand,
)
from openclaw_agent.context import workspace
from openclaw_agent.profiles import AgentProfiles, agent_of
from openclaw_agent.queueing.backlog import QueuedMessage
from openclaw_agent.queueing.finisher import RunFinisher
from openclaw_agent.queueing.session_queue import SessionQueue, SessionQueues
from openclaw_agent.queueing.slots import RunSlots
from openclaw_agent.replies.shaping import for_readers
from openclaw_agent.sessions.entries import MessageEntry
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.storage.cleaning import StorageCleaner
from openclaw_agent.turn import attachments
from openclaw_commons.text import check_message_size

log = logging.getLogger(__name__)

MAX_UNFINISHED = 10_000
MAX_UNFINISHED_BYTES = 256 * 2**20
SMALL_MESSAGE = 10_000
MAX_WAITING_IN_SESSION = 1100
REMEMBER_IDS_MS = 7 * 86_400_000
SWEEP_SECONDS = 3600


class AgentConversations:
    """Accepts messages into the durable inbox, and reads and changes sessions for their callers."""

    def __init__(
        self,
        host: Host,
        store: AgentStore,
        profiles: AgentProfiles,
        slots: RunSlots,
        finisher: RunFinisher,
        queues: SessionQueues,
    ) -> None:
        self.store, self.profiles, self.slots, self.queues = store, profiles, slots, queues
        self.full_key = profiles.full_key
        self._host, self._finisher = host, finisher
        self._cleaner = StorageCleaner(host, store, profiles)

    def agents(self) -> list[AgentInfo]:
        return [self.profiles.describe(profile) for profile in self.profiles.all().values()]

    async def submit(self, message: Inbound) -> Receipt:
        key = self.full_key(message.session_key, message.agent_id)
        self.profiles.get(agent_of(key))
        if not (message.text.strip() or message.attachments):
            raise ClawError("the message is empty")
        check_message_size(message.text, message.context)
        message = message.model_copy(update={"session_key": key})
        with self.queues.hold(key) as queue:
            async with queue.accept_lock:
                if message.attachments:
                    await asyncio.to_thread(attachments.check, message.attachments)
                await queue.conversation.load()
                return await self._accept(queue, message)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        return await self.store.receipt(caller, run_id)

    def on_outcome(self, hand_over: Callable[[Run, Outcome], Awaitable[Outcome | None]]) -> None:
        self._finisher.outcome_handlers.append(hand_over)

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        with self._finisher.watch(run_id) as ending:
            if (receipt := await self.store.receipt(caller, run_id)) is None:
                return None
            return receipt.outcome or await ending

    async def abort(self, caller: Caller, key: str, run_id: str | None = None) -> list[str]:
        async with self._open(caller, key) as queue:
            ended = queue.abort(run_id)
            for child in () if run_id else self.queues.children_of(queue.conversation.key):
                ended += child.abort()
            await self._finisher.wait_for(ended)
        return ended

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None = None
    ) -> list[HistoryItem]:
        def is_wanted(stored: MessageEntry) -> bool:
            return (before is None or stored.seq < before) and bool(for_readers(stored.message))

        async with self._open(caller, key) as queue:
            conversation = queue.conversation
            latest = await conversation.latest(limit, is_wanted) if conversation.record else []
        return [
            HistoryItem(id=f"{stored.seq:08x}", seq=stored.seq, message=shown, run_id=stored.run_id)
            for stored in latest
            if (shown := for_readers(stored.message))
        ]

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        async with self._open(caller, key) as queue:
            return queue.conversation.record and self._info(queue.conversation.record)

    async def sessions(self, caller: Caller, query: SessionQuery) -> tuple[list[SessionInfo], int]:
        found, total = await self.store.search(caller, query, self._host.clock.now_ms())
        return [self._info(session) for session in found], total

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        changes = {name: getattr(options, name) for name in options.model_fields_set}
        async with self._open(caller, key) as queue:
            conversation = queue.conversation
            if options.model:
                changes["model"] = (await conversation.find_model(options.model)).ref
            self._reserve(queue, caller)
            conversation.update(options=conversation.session.options.replace(**changes))
            await conversation.save()
            return self._info(conversation.session)

    async def reset(self, caller: Caller, key: str, reason: str = "reset") -> SessionInfo:
        async def work() -> SessionInfo:
            async with self._stopped(caller, key) as queue:
                self._reserve(queue, caller)
                await queue.conversation.renew(reason)
                return self._info(queue.conversation.session)

        return await asyncio.shield(work())

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> bool:
        if self.profiles.is_main(self.full_key(key)):
            raise ClawError("the main session cannot be deleted; reset it instead")

        async def work() -> bool:
            async with self._stopped(caller, key) as queue:
                if exists := queue.conversation.record is not None:
                    async with self._cleaner.lock:
                        await queue.conversation.delete(transcript=transcript)
                return exists

        return await asyncio.shield(work())

    async def recover(self) -> None:
        """Queue again what the last process accepted and did not finish."""
        for message, accepted_at in await self.store.unfinished():
            assert message.session_key
            with self.queues.hold(message.session_key) as queue:
                await queue.conversation.load()
                queued = QueuedMessage.of(message, accepted_at, self._commands_for(message.caller))
                queue.enqueue(queued, is_recovered=True)

    async def apply_config(self) -> None:
        self.slots.fill()
        for profile in self.profiles.all().values():
            try:
                await asyncio.to_thread(workspace.prepare, profile)
            except OSError as error:
                log.error("the workspace of agent %s cannot be made: %s", profile.home.id, error)

    async def sweep_hourly(self) -> None:
        """Drop idle sessions from memory, old ids from the inbox, and files over their limits."""
        while True:
            self.queues.evict(keep=0)
            await self.store.forget_before(self._host.clock.now_ms() - REMEMBER_IDS_MS)
            await self._cleaner.sweep()
            await self._host.clock.sleep(SWEEP_SECONDS)

    def _commands_for(self, caller: Caller) -> Mapping[str, SlashCommand]:
        registry = self._host.registry
        if self.profiles.settings.commands.text or caller.source_channel not in registry.channels:
            return registry.slash_commands
        return {name: each for name, each in registry.slash_commands.items() if name == "approve"}

    async def _accept(self, queue: SessionQueue, message: Inbound) -> Receipt:
        conversation, caller, now = queue.conversation, message.caller, self._host.clock.now_ms()
        queued = QueuedMessage.of(message, now, self._commands_for(caller))
        self._check_room(queue, queued)
        session, created = conversation.record, None
        if session is None or not session.is_claimed:
            created = self._new_session(queue, caller)
            if session:
                created = created.replace(session_id=session.session_id, options=session.options)
        elif session.is_from_unknown_guest(message):
            created = session.replace(user_id=caller.user_id, source_channel=caller.source_channel)
        elif not session.is_participant(caller) and (session.is_guest or caller.is_guest):
            raise _access_error(caller, conversation.key)
        stored = self.store.accept(message, now, created)

        def enqueue(_: object = None) -> None:
            if stored.exception() is None and not stored.result().is_duplicate:
                conversation.record = created or conversation.record
                self._host.hooks.notify("message_received", message=message)
                queue.enqueue(queued)

        try:
            receipt = await asyncio.shield(stored)
        except asyncio.CancelledError:
            stored.add_done_callback(enqueue)  # It is going to disk all the same, so it must run.
            raise
        enqueue()
        return receipt

    def _check_room(self, queue: SessionQueue, queued: QueuedMessage) -> None:
        unfinished = self._finisher.unfinished
        is_full = len(unfinished) >= MAX_UNFINISHED
        is_full = is_full or len(queue.backlog.items) >= MAX_WAITING_IN_SESSION
        if queued.size > SMALL_MESSAGE:  # The count alone bounds the small ones.
            is_full = is_full or sum(unfinished.values()) + queued.size > MAX_UNFINISHED_BYTES
        is_exempt = queued.message.from_system or (queued.command and queued.command.immediate)
        if is_full and not is_exempt and queued.message.id not in unfinished:
            raise RpcError(
                "too many messages are waiting; try again later, or send /stop",
                code="UNAVAILABLE",
                retry_after_ms=5000,
            )

    def _reserve(self, queue: SessionQueue, caller: Caller) -> None:
        """Give an unused key a session, which the first message to it will claim."""
        if queue.conversation.record is None:
            queue.conversation.record = self._new_session(queue, caller).replace(is_claimed=False)

    def _new_session(self, queue: SessionQueue, caller: Caller) -> SessionRecord:
        key = queue.conversation.key
        self.profiles.get(agent_of(key))
        if caller.is_guest and self.profiles.is_main(key):
            raise _access_error(caller, key)
        return SessionRecord.create(key, caller, self._host.clock.now_ms())

    @asynccontextmanager
    async def _open(self, caller: Caller, key: str) -> AsyncIterator[SessionQueue]:
        with self.queues.hold(self.full_key(key)) as queue:
            await queue.conversation.load()
            if (session := queue.conversation.record) and not session.is_visible_to(caller):
                raise _access_error(caller, session.key)
            yield queue

    @asynccontextmanager
    async def _stopped(self, caller: Caller, key: str) -> AsyncIterator[SessionQueue]:
        """End a session's runs, and accept no message for it during the block."""
        await self.abort(caller, key)
        async with self._open(caller, key) as queue, queue.accept_lock:
            # A turn may be too near its end to be stopped, and is waited for all the same.
            await self._finisher.wait_for(queue.abort() + ([queue.turn.id] if queue.turn else []))
            yield queue

    def _info(self, session: SessionRecord) -> SessionInfo:
        queue = self.queues.by_key.get(session.key)
        if queue is None or queue.conversation.record is None:
            return session.info()
        return queue.conversation.record.info(queue.turn.id if queue.turn else None)


def runtime_of(host: Host) -> AgentConversations:
    runtime = host.services[CONVERSATIONS]
    assert isinstance(runtime, AgentConversations)
    return runtime


def queue_of(host: Host, run: Run) -> SessionQueue:
    """Return the queue of a run that is under way, for its slash command."""
    return runtime_of(host).queues.by_key[run.session_key]


def _access_error(caller: Caller, key: str) -> ClawError:
    if caller.is_guest:
        return ClawError(f"the session {key!r} is not yours")
    return ClawError(f"the session {key!r} is a guest's; writing in it would show them your data")
