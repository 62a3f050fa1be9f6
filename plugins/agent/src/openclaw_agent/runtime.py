"""The `CONVERSATIONS` service: the one inbox, and the sessions behind it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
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
from openclaw_agent.parts import Parts
from openclaw_agent.profiles import Profile, agent_of
from openclaw_agent.queueing.backlog import Pending
from openclaw_agent.queueing.lane import Lane, Lanes
from openclaw_agent.sessions.entries import Said
from openclaw_agent.sessions.session import Session
from openclaw_agent.sessions.store import Booking
from openclaw_agent.turn import attachments
from openclaw_agent.turn.shaping import for_readers
from openclaw_commons.text import check_message_size

MAX_UNFINISHED = 10_000
MAX_UNFINISHED_BYTES = 256 * 2**20
SMALL_MESSAGE = 10_000
MAX_WAITING_IN_SESSION = 1100


class Runtime:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.lanes = Lanes(parts)
        self.full_key = parts.profiles.full_key
        self._host, self._store = parts.host, parts.store

    def agents(self) -> list[AgentInfo]:
        return [self._describe(profile) for profile in self.parts.profiles.all().values()]

    async def submit(self, message: Inbound) -> Receipt:
        key = self.full_key(message.session_key, message.agent_id)
        self.parts.profiles.get(agent_of(key))
        if not (message.text.strip() or message.attachments):
            raise ClawError("the message is empty")
        check_message_size(message.text, message.context)
        message = message.model_copy(update={"session_key": key})
        with self.lanes.hold(key) as lane:
            async with lane.door:
                if message.attachments:
                    await asyncio.to_thread(attachments.check, message.attachments)
                await lane.conversation.load()
                return await self._accept(lane, message)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        booking = await self._store.booking(run_id)
        if booking and booking.is_visible_to(caller):
            return _receipt(run_id, booking, is_duplicate=True)
        return None

    def on_outcome(self, hand_over: Callable[[Run, Outcome], Awaitable[Outcome | None]]) -> None:
        self.parts.endings.handovers.append(hand_over)

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        with self.parts.endings.watch(run_id) as ending:
            booking = await self._store.booking(run_id)
            if booking is None or not booking.is_visible_to(caller):
                return None
            return booking.outcome or await ending

    async def abort(self, caller: Caller, key: str, run_id: str | None = None) -> list[str]:
        async with self._open(caller, key) as lane:
            ended = lane.abort(run_id)
            for child in () if run_id else self.children_of(lane.conversation.key):
                ended += child.abort()
            await self._until_ended(ended)
        return ended

    def children_of(self, key: str) -> list[Lane]:
        """Return the lanes in memory, so all the busy ones, of this session's sub-agents."""
        records = ((lane, lane.conversation.record) for lane in self.lanes.by_key.values())
        return [lane for lane, record in records if record and record.spawned_by == key]

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None = None
    ) -> list[HistoryItem]:
        def is_wanted(said: Said) -> bool:
            return (before is None or said.seq < before) and for_readers(said.message) is not None

        async with self._open(caller, key) as lane:
            conversation = lane.conversation
            latest = await conversation.latest(limit, is_wanted) if conversation.record else []
        return [
            HistoryItem(id=f"{said.seq:08x}", seq=said.seq, message=shown, run_id=said.run_id)
            for said in latest
            if (shown := for_readers(said.message))
        ]

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        async with self._open(caller, key) as lane:
            return lane.conversation.record and self._info(lane.conversation.record)

    async def sessions(self, caller: Caller, query: SessionQuery) -> tuple[list[SessionInfo], int]:
        found, total = await self._store.search(caller, query, self._host.clock.now_ms())
        return [self._info(session) for session in found], total

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        changes = {name: getattr(options, name) for name in options.model_fields_set}
        async with self._open(caller, key) as lane:
            conversation = lane.conversation
            if options.model:
                model = await self.parts.models.find(options.model, conversation.profile.home.id)
                changes["model"] = conversation.profile.permit(model).ref
            self._reserve(lane, caller)
            conversation.update(options=conversation.session.options.replace(**changes))
            await conversation.save()
            return self._info(conversation.session)

    async def reset(self, caller: Caller, key: str, reason: str = "reset") -> SessionInfo:
        async def work() -> SessionInfo:
            await self.abort(caller, key)
            async with self._open(caller, key) as lane, lane.door:
                conversation = lane.conversation
                self._reserve(lane, caller)
                await self._quieten(lane)
                await conversation.renew(reason)
                return self._info(conversation.session)

        return await asyncio.shield(work())

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> bool:
        if self.parts.profiles.is_main(self.full_key(key)):
            raise ClawError("the main session cannot be deleted; reset it instead")

        async def work() -> bool:
            await self.abort(caller, key)
            async with self._open(caller, key) as lane, lane.door:
                if lane.conversation.record is None:
                    return False
                await self._quieten(lane)
                async with self.parts.cleaner.lock:
                    await lane.conversation.delete(transcript=transcript)
                return True

        return await asyncio.shield(work())

    async def recover(self) -> None:
        """Queue again what the last process accepted and did not finish."""
        for message, accepted_at in await self._store.unfinished():
            assert message.session_key
            with self.lanes.hold(message.session_key) as lane:
                await lane.conversation.load()
                pending = Pending.of(message, accepted_at, self._commands_for(message.caller))
                lane.admit(pending, is_recovered=True)

    def _commands_for(self, caller: Caller) -> Mapping[str, SlashCommand]:
        registry = self._host.registry
        if (
            self.parts.profiles.settings.commands.text
            or caller.source_channel not in registry.channels
        ):
            return registry.slash_commands
        return {name: each for name, each in registry.slash_commands.items() if name == "approve"}

    async def _accept(self, lane: Lane, message: Inbound) -> Receipt:
        conversation, caller, now = lane.conversation, message.caller, self._host.clock.now_ms()
        pending = Pending.of(message, now, self._commands_for(caller))
        self._check_room(lane, pending)
        session, created = conversation.record, None
        if session is None or not session.is_claimed:
            created = self._new_session(lane, caller)
            if session:
                created = created.replace(session_id=session.session_id, options=session.options)
        elif session.is_from_unknown_guest(message):
            created = session.replace(user_id=caller.user_id, source_channel=caller.source_channel)
        elif not session.is_party(caller) and (session.is_guest or caller.is_guest):
            raise _not_yours(caller, conversation.key)
        stored = self._store.accept(message, now, created)

        def admit(_: object = None) -> None:
            if stored.exception() is None and stored.result() is None:
                conversation.record = created or conversation.record
                self._host.hooks.notify("message_received", message=message)
                lane.admit(pending)

        try:
            earlier = await asyncio.shield(stored)
        except asyncio.CancelledError:
            stored.add_done_callback(admit)  # It is going to disk all the same, so it must run.
            raise
        admit()
        if earlier and not earlier.is_visible_to(caller):
            raise ClawError("that idempotency key is already in use; choose another")
        booking = earlier or Booking(conversation.key, caller.user_id, now, None, message.id_family)
        return _receipt(message.id, booking, is_duplicate=earlier is not None)

    def _check_room(self, lane: Lane, pending: Pending) -> None:
        unfinished = self.parts.endings.unfinished
        is_full = len(unfinished) >= MAX_UNFINISHED
        is_full = is_full or len(lane.backlog.items) >= MAX_WAITING_IN_SESSION
        if pending.size > SMALL_MESSAGE:  # The count alone bounds the small ones.
            is_full = is_full or sum(unfinished.values()) + pending.size > MAX_UNFINISHED_BYTES
        is_exempt = pending.message.from_system or (pending.command and pending.command.immediate)
        if is_full and not is_exempt and pending.message.id not in unfinished:
            raise RpcError(
                "too many messages are waiting; try again later, or send /stop",
                code="UNAVAILABLE",
                retry_after_ms=5000,
            )

    def _reserve(self, lane: Lane, caller: Caller) -> None:
        if lane.conversation.record is None:
            lane.conversation.record = self._new_session(lane, caller).replace(is_claimed=False)

    def _new_session(self, lane: Lane, caller: Caller) -> Session:
        key = lane.conversation.key
        self.parts.profiles.get(agent_of(key))
        if caller.is_guest and self.parts.profiles.is_main(key):
            raise _not_yours(caller, key)
        return Session.create(key, caller, self._host.clock.now_ms())

    @asynccontextmanager
    async def _open(self, caller: Caller, key: str) -> AsyncIterator[Lane]:
        with self.lanes.hold(self.full_key(key)) as lane:
            await lane.conversation.load()
            if (session := lane.conversation.record) and not session.is_visible_to(caller):
                raise _not_yours(caller, session.key)
            yield lane

    async def _quieten(self, lane: Lane) -> None:
        """End all of a lane's runs, also one that is past stopping and about to end by itself."""
        await self._until_ended([*lane.abort(), *([lane.turn.id] if lane.turn else ())])

    async def _until_ended(self, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            if run_id in self.parts.endings.unfinished:
                with self.parts.endings.watch(run_id) as ending:
                    await ending

    def _info(self, session: Session) -> SessionInfo:
        lane = self.lanes.by_key.get(session.key)
        if lane is None or lane.conversation.record is None:
            return session.info()
        return lane.conversation.record.info(lane.turn.id if lane.turn else None)

    def _describe(self, profile: Profile) -> AgentInfo:
        home, model, problem = profile.home, None, None
        try:
            model = self.parts.models.resolve(profile.model.primary, home.id)
        except ClawError as error:
            problem = str(error)
        return AgentInfo(
            id=home.id,
            name=home.name,
            is_default=home.is_default,
            main_session_key=self.full_key(None, home.id),
            workspace=home.workspace,
            sessions_dir=home.sessions_dir,
            model=model.ref if model else None,
            fallbacks=profile.model.fallbacks,
            context_window=profile.window(model) if model else None,
            problem=problem,
        )


def runtime_of(host: Host) -> Runtime:
    runtime = host.services[CONVERSATIONS]
    assert isinstance(runtime, Runtime)
    return runtime


def _receipt(run_id: str, booking: Booking, *, is_duplicate: bool) -> Receipt:
    return Receipt(
        run_id=run_id,
        agent_id=agent_of(booking.session_key),
        session_key=booking.session_key,
        accepted_at=booking.accepted_at,
        is_duplicate=is_duplicate,
        id_family=booking.id_family,
        outcome=booking.outcome,
    )


def _not_yours(caller: Caller, key: str) -> ClawError:
    if caller.is_guest:
        return ClawError(f"the session {key!r} is not yours")
    return ClawError(f"the session {key!r} is a guest's; writing in it would show them your data")
