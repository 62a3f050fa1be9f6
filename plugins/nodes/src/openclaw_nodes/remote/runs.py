"""The runs that nodes are at work on for this host's clients."""

from __future__ import annotations

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from openclaw import (
    REMOTE_RUN_EVENTS,
    Caller,
    ClawError,
    Host,
    Outbound,
    Outcome,
    Receipt,
    RpcError,
    RunEnded,
    RunStarted,
    RunStep,
    SessionInfo,
)
from openclaw_commons.database import StorageError
from openclaw_nodes.reach import Nodes
from openclaw_nodes.remote.following import Following
from openclaw_nodes.remote.guarding import ReplyGuard, conversation_key
from openclaw_nodes.remote.placements import Placement
from openclaw_nodes.remote.tickets import Ticket, Tickets
from openclaw_nodes.spending import Spending
from openclaw_nodes.wire import Errand, NodeInfo, Parcel, RunResult
from openclaw_router.api import RunEventPublisher

log = logging.getLogger(__name__)

MAX_OPEN_PER_ACCOUNT = 256
ABORT_SECONDS = 10
DISK_RETRY_SECONDS = 5


class OpenRun:
    def __init__(self, host: Host, nodes: Nodes, guard: ReplyGuard, ticket: Ticket) -> None:
        self.ticket = ticket
        self.following = Following(host, nodes, ticket.run, ticket.node, ticket.errand, self.say)
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.work: asyncio.Task[RunResult]
        self._events = RunEventPublisher(host, REMOTE_RUN_EVENTS, ticket.run)
        self._guard = guard

    def say(self, step: RunStep) -> None:
        if self.ticket.is_quiet:
            return
        self._events.start()
        if not isinstance(step, RunStarted) and self._guard.may_stream(step):
            self._events.publish(step)


class Runs:
    def __init__(
        self, host: Host, nodes: Nodes, tickets: Tickets, guard: ReplyGuard, spending: Spending
    ) -> None:
        self._guard, self._spending = guard, spending
        self._host, self._nodes, self._tickets = host, nodes, tickets
        self._open: dict[str, dict[str, OpenRun]] = {}
        """By account and id, oldest first."""
        self._tasks: set[asyncio.Task[None]] = set()

    def get(self, caller: Caller, run_id: str) -> OpenRun | None:
        return self._open.get(caller.account, {}).get(run_id)

    def in_session(self, caller: Caller, key: str) -> list[OpenRun]:
        theirs = self._open.get(caller.account, {}).values()
        return [each for each in theirs if each.ticket.run.session_key == key]

    def check_room(self, caller: Caller) -> None:
        if len(self._open.get(caller.account, ())) >= MAX_OPEN_PER_ACCOUNT:
            message = f"{MAX_OPEN_PER_ACCOUNT} of your messages are on nodes already; try later"
            raise RpcError(message, code="UNAVAILABLE", retry_after_ms=5000)

    async def accept(self, placement: Placement, ticket: Ticket, receipt: Receipt) -> bool:
        """Return once it is on disk, or False if its id has been taken meanwhile."""

        def begin(stored: asyncio.Future[bool]) -> None:  # Even if the sender has left.
            if stored.exception() is None and stored.result():
                self.follow(ticket)

        stored = await self._tickets.hand_in(placement, ticket, receipt)
        stored.add_done_callback(begin)
        return await asyncio.shield(stored)

    async def recover(self) -> None:
        for ticket in await self._tickets.unfinished():
            self.follow(ticket)

    def follow(self, ticket: Ticket) -> None:
        run, opened = ticket.run, OpenRun(self._host, self._nodes, self._guard, ticket)
        before = [
            each.following.taken
            for each in self.in_session(run.caller, run.session_key)
            if each.ticket.errand.conversation == ticket.errand.conversation
        ]
        self._tickets.add_to_index(run)  # A run that a node began has no stored ticket.
        self._open.setdefault(run.caller.account, {})[run.id] = opened
        opened.work = asyncio.create_task(opened.following.result(before))
        task = self._host.tasks.spawn("remote run", self._see_through(opened))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def abort(
        self, caller: Caller, key: str, run_id: str | None, placement: Placement | None
    ) -> list[str]:
        """End one run or a session's all. Those whose node cannot be told end here regardless."""
        chosen = [
            each for each in self.in_session(caller, key) if run_id in (None, each.ticket.run.id)
        ]
        with suppress(TimeoutError, RpcError):
            async with self._host.clock.timeout(ABORT_SECONDS):
                for node, errand in _aborts([each.ticket for each in chosen], run_id, placement):
                    await self._nodes.ask(caller, node.node_id, errand)
                if chosen:
                    await asyncio.wait([each.work for each in chosen])
        for each in chosen:
            if each.work.cancel():
                each.following.call_off()
        outcomes = [await asyncio.shield(each.outcome) for each in chosen]
        return [each.run_id for each in outcomes if each.status == "aborted"]

    async def suspend(self) -> None:
        """They stay on disk, and go on at the next start."""
        for task in (tasks := list(self._tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _see_through(self, opened: OpenRun) -> None:
        ticket, run = opened.ticket, opened.ticket.run
        outcome, session = await self._ending(opened)
        # The node's clock may be wrong, and ours is the one that clients compare with.
        now = self._host.clock.now_ms()
        took = max(outcome.ended_at - outcome.started_at, 0)
        outcome = outcome.replace(started_at=max(now - took, ticket.accepted_at), ended_at=now)
        await self._store(ticket, outcome, session)
        del self._open[run.caller.account][run.id]
        if not self._open[run.caller.account]:
            del self._open[run.caller.account]
        story = None if ticket.is_quiet else run.id
        self._spending.report(run.caller, ticket.node, outcome, story)
        if story and outcome.texts and not outcome.merged_into:
            sent = Outbound(text=outcome.text, session_key=run.session_key, run_id=run.id)
            self._host.hooks.notify("message_sent", message=sent)
        opened.say(RunEnded(outcome=outcome))
        opened.outcome.set_result(outcome)

    async def _ending(self, opened: OpenRun) -> tuple[Outcome, SessionInfo | None]:
        node, run = opened.ticket.node, opened.ticket.run
        names: dict[str, Any] = {"run_id": run.id, "session_key": run.session_key}
        try:
            result = await opened.work
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            why = f"{node.name} could not be told, and may go on until it is"
            return Outcome(**names, status="aborted", error=why), None
        except Exception as error:
            trace = None if isinstance(error, ClawError) else error
            log.warning("run %r on %s failed: %s", run.id, node.name, error, exc_info=trace)
            opened.following.call_off()
            may_name_files = trace or isinstance(error, StorageError)
            why = "the gateway failed, and its log says why" if may_name_files else str(error)
            return Outcome(**names, status="error", error=why), None
        if opened.ticket.is_quiet:  # A sub-agent's words are for its parent.
            return result.outcome.replace(**names, texts=()), None
        conversation = conversation_key(run.caller, node, opened.ticket.errand)
        result = await self._guard.result(conversation, run.id, result, run)
        texts = (*result.outcome.texts, *self._links(result.files))
        return result.outcome.replace(**names, texts=texts), result.session

    async def _store(self, ticket: Ticket, outcome: Outcome, session: SessionInfo | None) -> None:
        """Until then nobody is told: a restart would send a message that was seen to have ended."""
        while True:
            try:
                return await self._tickets.finish(ticket, outcome, session)
            except StorageError as error:
                log.error("the end of run %r cannot be stored yet: %s", ticket.run.id, error)
            await self._host.clock.sleep(DISK_RETRY_SECONDS)

    def _links(self, files: Sequence[Parcel]) -> list[str]:
        lines = [f"[{_escaped(each.name)}]({self._nodes.address(each)})" for each in files]
        return ["\n".join(lines)] if lines else []


def _escaped(markdown: str) -> str:
    return re.sub(r"[\\\[\]`*_&]", r"\\\g<0>", markdown)


def _aborts(
    tickets: Sequence[Ticket], run_id: str | None, placement: Placement | None
) -> list[tuple[NodeInfo, Errand]]:
    """One for each node, since a conversation that was moved may have runs on several."""
    aborts = {}
    if placement and placement.node and not run_id:  # It may have only sub-agents at work.
        aborts[placement.conversation] = placement.node, placement.errand("abort")
    in_transit: dict[str, list[str | None]] = defaultdict(list)
    for ticket in tickets:
        errand = ticket.errand
        (ids := in_transit[errand.conversation]).append(errand.run_id)
        abort = errand.about("abort", run_id=run_id and errand.run_id, in_transit=tuple(ids))
        aborts[errand.conversation] = ticket.node, abort
    return list(aborts.values())
