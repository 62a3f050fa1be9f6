"""The runs that are in progress on nodes for this host's clients."""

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
    Run,
    RunEnded,
    RunStarted,
    RunStep,
    ServiceKey,
    SessionInfo,
)
from openclaw_commons.database import StorageError
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.hub.rights import OWNER
from openclaw_nodes.interface import NODES
from openclaw_nodes.records import Placement, RemoteRun
from openclaw_nodes.remote.follower import RunFollower
from openclaw_nodes.remote.reply_guard import REPLY_GUARD, conversation_key
from openclaw_nodes.spending import SPENDING
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import Errand, NodeInfo, Parcel, RunResult, UnaskedRun
from openclaw_router.api import RunEventPublisher

log = logging.getLogger(__name__)

MAX_OPEN_PER_ACCOUNT = 256
ABORT_SECONDS = 10
DISK_RETRY_SECONDS = 5
MAX_NODE_STARTED_RUNS = 16
DAY_MS = 86_400_000
REMEMBER_IDS_MS = 7 * DAY_MS


class ActiveRemoteRun:
    """A run in progress on a node. It publishes the run's steps on this host."""

    def __init__(self, host: Host, record: RemoteRun) -> None:
        self.record = record
        self.follower = RunFollower(host, record.run, record.node, record.errand, self.publish)
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.work: asyncio.Task[RunResult]
        self._events = RunEventPublisher(host, REMOTE_RUN_EVENTS, record.run)
        self._guard = host.services[REPLY_GUARD]

    def publish(self, step: RunStep) -> None:
        if self.record.is_quiet:
            return
        self._events.start()
        if not isinstance(step, RunStarted) and self._guard.may_stream(step):
            self._events.publish(step)


class RemoteRuns:
    """Stores each accepted run, follows it to its outcome, and resumes it after a restart."""

    def __init__(self, host: Host) -> None:
        services = host.services
        self._host, self._nodes, self._store = host, services[NODES], services[STORE]
        self._guard, self._spending = services[REPLY_GUARD], services[SPENDING]
        self._owner_run_ids = services[DIRECTORY].index.run_ids
        self._active: dict[str, dict[str, ActiveRemoteRun]] = {}
        """By account and id, oldest first."""
        self.tasks: set[asyncio.Task[None]] = set()

    def get(self, caller: Caller, run_id: str) -> ActiveRemoteRun | None:
        return self._active.get(caller.account, {}).get(run_id)

    def in_session(self, caller: Caller, key: str) -> list[ActiveRemoteRun]:
        theirs = self._active.get(caller.account, {}).values()
        return [each for each in theirs if each.record.run.session_key == key]

    def check_capacity(self, caller: Caller) -> None:
        if len(self._active.get(caller.account, ())) >= MAX_OPEN_PER_ACCOUNT:
            message = f"{MAX_OPEN_PER_ACCOUNT} of your messages are on nodes already; try later"
            raise RpcError(message, code="UNAVAILABLE", retry_after_ms=5000)

    async def accept(self, placement: Placement, record: RemoteRun, receipt: Receipt) -> bool:
        """Return once it is on disk, or False if its id has been taken meanwhile."""

        async def store_and_follow() -> bool:
            if is_new := await self._store.add_run(record, receipt, placement):
                self._follow(record)
            return is_new

        self._add_to_index(record.run)
        # Shielded, since a stored run must be followed even if its sender has left.
        return await asyncio.shield(self._host.tasks.spawn("accept remote run", store_and_follow()))

    async def recover(self) -> None:
        for record in await self._store.unfinished_runs():
            # Its node may have forgotten the id by now, and would then run it again.
            if self._host.clock.now_ms() - record.accepted_at > DAY_MS:
                record = record.replace(errand=record.errand.replace(message=None))
            self._follow(record)

    async def follow_unasked(self, node: NodeInfo, unasked: UnaskedRun) -> None:
        """Show a conversation's caller a run that its node began. Such a run is not stored."""
        placement = await self._store.placement_of_conversation(unasked.conversation)
        if not (placement and placement.node and placement.node.node_id == node.node_id):
            return
        errand = placement.errand("run", run_id=unasked.run_id, is_unasked=True)
        record = RemoteRun.new(placement, errand, self._host.clock.now_ms())
        others = self.in_session(placement.caller, placement.session.key)
        if len(others) < MAX_NODE_STARTED_RUNS and not self.get(placement.caller, record.run.id):
            self._follow(record.replace(is_quiet=unasked.is_subagent))

    def _follow(self, record: RemoteRun) -> None:
        run, active = record.run, ActiveRemoteRun(self._host, record)
        before = [
            each.follower.delivered
            for each in self.in_session(run.caller, run.session_key)
            if each.record.errand.conversation == record.errand.conversation
        ]
        self._add_to_index(run)
        self._active.setdefault(run.caller.account, {})[run.id] = active
        # Not `host.tasks`, which would log its errors twice: `_finish` awaits and cancels it.
        active.work = asyncio.create_task(active.follower.result(before))  # noqa: TID251
        task = self._host.tasks.spawn("remote run", self._finish(active))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def abort(
        self, caller: Caller, key: str, run_id: str | None, placement: Placement | None
    ) -> list[str]:
        """Abort one run, or all of a session. They end here even if the node is out of reach."""
        chosen = [
            each for each in self.in_session(caller, key) if run_id in (None, each.record.run.id)
        ]
        with suppress(TimeoutError, RpcError):
            async with self._host.clock.timeout(ABORT_SECONDS):
                for node, errand in _aborts([each.record for each in chosen], run_id, placement):
                    await self._nodes.ask(caller, node.node_id, errand)
                if chosen:
                    await asyncio.wait([each.work for each in chosen])
        for each in chosen:
            if each.work.cancel():
                each.follower.abort_later()
        outcomes = [await asyncio.shield(each.outcome) for each in chosen]
        return [each.run_id for each in outcomes if each.status == "aborted"]

    async def sweep(self) -> None:
        deleted = await self._store.delete_runs(self._host.clock.now_ms() - REMEMBER_IDS_MS)
        self._owner_run_ids -= {id for account, id in deleted if account == OWNER}

    def _add_to_index(self, run: Run) -> None:
        if run.caller.account == OWNER:
            self._owner_run_ids.add(run.id)

    async def _finish(self, active: ActiveRemoteRun) -> None:
        record, run = active.record, active.record.run
        outcome, session = await self._await_outcome(active)
        # The node's clock may be wrong, and ours is the one that clients compare with.
        now = self._host.clock.now_ms()
        took = max(outcome.ended_at - outcome.started_at, 0)
        outcome = outcome.replace(started_at=max(now - took, record.accepted_at), ended_at=now)
        await self._save_outcome(record, outcome, session)
        if record.errand.is_unasked and run.caller.account == OWNER:  # It leaves no row to sweep.
            self._owner_run_ids.discard(run.id)
        del self._active[run.caller.account][run.id]
        if not self._active[run.caller.account]:
            del self._active[run.caller.account]
        message_id = None if record.is_quiet else run.id
        self._spending.report(run.caller, record.node, outcome, message_id)
        if message_id and outcome.texts and not outcome.merged_into:
            sent = Outbound(text=outcome.text, session_key=run.session_key, run_id=run.id)
            self._host.hooks.notify("message_sent", message=sent)
        active.publish(RunEnded(outcome=outcome))
        active.outcome.set_result(outcome)

    async def _await_outcome(self, active: ActiveRemoteRun) -> tuple[Outcome, SessionInfo | None]:
        node, run = active.record.node, active.record.run
        names: dict[str, Any] = {"run_id": run.id, "session_key": run.session_key}
        try:
            result = await active.work
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            why = f"{node.name} could not be told, and may go on until it is"
            return Outcome(**names, status="aborted", error=why), None
        except Exception as error:
            trace = None if isinstance(error, ClawError) else error
            log.warning("run %r on %s failed: %s", run.id, node.name, error, exc_info=trace)
            active.follower.abort_later()
            may_name_files = trace or isinstance(error, StorageError)
            why = "the gateway failed, and its log says why" if may_name_files else str(error)
            return Outcome(**names, status="error", error=why), None
        if active.record.is_quiet:  # A sub-agent's words are for its parent.
            return result.outcome.replace(**names, texts=()), None
        conversation = conversation_key(run.caller, node, active.record.errand)
        result = await self._guard.result(conversation, run.id, result, run)
        texts = (*result.outcome.texts, *self._links(result.files))
        return result.outcome.replace(**names, texts=texts), result.session

    async def _save_outcome(
        self, record: RemoteRun, outcome: Outcome, session: SessionInfo | None
    ) -> None:
        """Retry until it is stored. If clients saw it first, a restart would resend the message."""
        while True:
            try:
                return await self._store.finish_run(record, outcome, session)
            except StorageError as error:
                log.error("the end of run %r cannot be stored yet: %s", record.run.id, error)
            await self._host.clock.sleep(DISK_RETRY_SECONDS)

    def _links(self, files: Sequence[Parcel]) -> list[str]:
        lines = [f"[{_escaped(each.name)}]({self._nodes.address(each)})" for each in files]
        return ["\n".join(lines)] if lines else []


RUNS = ServiceKey[RemoteRuns]("remote-runs")


def _escaped(markdown: str) -> str:
    return re.sub(r"[\\\[\]`*_&]", r"\\\g<0>", markdown)


def _aborts(
    records: Sequence[RemoteRun], run_id: str | None, placement: Placement | None
) -> list[tuple[NodeInfo, Errand]]:
    """Return an abort request for each node. A moved conversation may have runs on several."""
    aborts = {}
    if placement and placement.node and not run_id:  # It may have only sub-agents at work.
        aborts[placement.conversation] = placement.node, placement.errand("abort")
    in_transit: dict[str, list[str | None]] = defaultdict(list)
    for record in records:
        errand = record.errand
        (ids := in_transit[errand.conversation]).append(errand.run_id)
        abort = errand.about("abort", run_id=run_id and errand.run_id, in_transit=tuple(ids))
        aborts[errand.conversation] = record.node, abort
    return list(aborts.values())
