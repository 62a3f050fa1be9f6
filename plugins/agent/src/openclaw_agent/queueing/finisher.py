"""The one way out of the inbox: store a message's outcome, then announce it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from openclaw import RUN_EVENTS, Host, MessageEnded, Outbound, Outcome, Run, RunEnded, TextDelta
from openclaw_agent.queueing.backlog import QueuedMessage
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.turn.state import new_outcome
from openclaw_commons.database import StorageError
from openclaw_router.api import RunEventPublisher, guard_reply, has_reply_guards

log = logging.getLogger(__name__)

DISK_RETRY_SECONDS = 10

OutcomeHandler = Callable[[Run, Outcome], Awaitable[Outcome | None]]


class RunFinisher:
    """Ends a run: calls the `on_outcome` handlers, guards its reply, stores and announces it."""

    def __init__(self, host: Host, store: AgentStore) -> None:
        self.outcome_handlers: list[OutcomeHandler] = []
        self.unfinished: dict[str, int] = {}
        """The size of each message that has not ended, by id."""
        self._host, self._store = host, store
        self._waiters: dict[str, set[asyncio.Future[Outcome]]] = {}

    @contextmanager
    def watch(self, run_id: str) -> Iterator[asyncio.Future[Outcome]]:
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        waiters = self._waiters.setdefault(run_id, set())
        waiters.add(future)
        try:
            yield future
        finally:
            waiters.discard(future)
            if not waiters:
                del self._waiters[run_id]

    async def wait_for(self, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            if run_id in self.unfinished:
                with self.watch(run_id) as ending:
                    await ending

    async def finish_without_turn(
        self, conversation: Conversation, queued: QueuedMessage, **fields: Any
    ) -> None:
        events, now = self._publisher(conversation, queued), self._host.clock.now_ms()
        await self.finish(conversation, events, new_outcome(events.run, now, now, **fields))

    async def finish(
        self,
        conversation: Conversation,
        events: RunEventPublisher,
        outcome: Outcome,
        merged: Sequence[QueuedMessage] = (),
    ) -> None:
        run = events.run
        written, judged = outcome, None
        for handler in self.outcome_handlers:
            judged = await self._call_handler(handler, run, written) or judged
        # The gateway's clients can read a reply that no chat was sent, so it is guarded too.
        outcome = judged or await self._guarded(run, written)
        try:
            await conversation.record_verdict(run.id, None if outcome == written else outcome.text)
        except StorageError as error:  # It goes out with the transcript's next write.
            log.error("the verdict on run %r is not yet in its transcript: %s", run.id, error)
        shared = [
            outcome.replace(run_id=each.message.id, merged_into=run.id, usage=None)
            for each in merged
        ]

        def announce_all() -> None:
            has_reply = run.reply_to is None and bool(outcome.texts)
            if has_reply and not events.has_streamed:
                # Some clients collect deltas and never read the final text.
                events.publish(TextDelta(text=outcome.text))
                events.publish(MessageEnded())
            self._announce(events, outcome)
            for queued, theirs in zip(merged, shared, strict=True):
                self._announce(self._publisher(conversation, queued), theirs)
            if has_reply:
                self._host.hooks.notify("message_sent", message=_outbound(run, outcome))

        while True:
            try:
                await self._store.finish([outcome, *shared], conversation.record)
            except StorageError as error:
                # Were the session to go on, a restart would run this message anew, tools and all.
                log.error("the end of run %r waits for the disk: %s", run.id, error)
                await self._host.clock.sleep(DISK_RETRY_SECONDS)
                continue
            except asyncio.CancelledError:
                announce_all()  # The write goes through, so no later start would say it.
                raise
            except Exception as error:
                log.error("the end of run %r could not be stored: %s", run.id, error)
            return announce_all()

    async def _call_handler(
        self, handler: OutcomeHandler, run: Run, outcome: Outcome
    ) -> Outcome | None:
        while True:
            try:
                judged = await handler(run, outcome)
                return judged if isinstance(judged, Outcome) else None
            except StorageError as error:  # Going on would lose the reply, so the session waits.
                log.error("the reply of run %r waits for the disk: %s", run.id, error)
            except Exception:
                log.exception("the outcome of run %r could not be handed over", run.id)
                return None
            await self._host.clock.sleep(DISK_RETRY_SECONDS)

    async def _guarded(self, run: Run, outcome: Outcome) -> Outcome:
        is_for_guards = run.reply_to is None or has_reply_guards(self._host)
        if not (outcome.texts and is_for_guards):
            return outcome
        reply = await guard_reply(self._host, _outbound(run, outcome))
        if reply.refusal is not None:
            return outcome.replace(texts=())
        return outcome if reply.text == outcome.text else outcome.replace(texts=(reply.text,))

    def _publisher(self, conversation: Conversation, queued: QueuedMessage) -> RunEventPublisher:
        return RunEventPublisher(self._host, RUN_EVENTS, conversation.run_for(queued.message))

    def _announce(self, events: RunEventPublisher, outcome: Outcome) -> None:
        self.unfinished.pop(outcome.run_id, None)
        events.publish(RunEnded(outcome=outcome))
        for waiter in self._waiters.get(outcome.run_id, ()):
            if not waiter.done():
                waiter.set_result(outcome)


def _outbound(run: Run, outcome: Outcome) -> Outbound:
    return Outbound(text=outcome.text, session_key=run.session_key, run_id=run.id)
