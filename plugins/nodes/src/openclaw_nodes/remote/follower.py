"""Follows one run on a node to its end, across lost connections."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from openclaw import (
    Caller,
    ClawError,
    DraftDropped,
    Host,
    Progress,
    RpcError,
    Run,
    RunEnded,
    RunStep,
    TextDelta,
    ThinkingDelta,
)
from openclaw_approvals.api import Decision
from openclaw_nodes.approvals import ForwardedApprovals
from openclaw_nodes.interface import NODES, Nodes
from openclaw_nodes.wire import (
    SILENCE_SECONDS,
    Cursor,
    Errand,
    NodeInfo,
    RunNews,
    RunResult,
    is_connection_error,
)

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
MAX_STREAMED_CHARS = 1_000_000
"""Whoever shows a run holds all of its text. Past this, the rest comes with the outcome."""

_RESERVED_STREAMS = ("lifecycle", "assistant", "thinking", "tool")


class RunFollower:
    """Sends a run's request until it is answered, and passes its steps to `on_step`.

    Resending is safe, since a node runs an id only once. No other node is ever asked. `run` is
    the run on this host that the work belongs to, and under which its approvals show.
    """

    def __init__(
        self,
        host: Host,
        run: Run,
        node: NodeInfo,
        errand: Errand,
        on_step: Callable[[RunStep], None],
    ) -> None:
        self.delivered = asyncio.Event()
        """Set once the node has the message, or never will."""
        self._nodes = host.services[NODES]
        self._host, self._caller, self._node = host, run.caller, node
        self._errand, self._on_step = errand, on_step
        self._approvals = ForwardedApprovals(host, run.caller, node, self._approve, run)
        self._cursor = Cursor()
        self._streamed = 0
        self._updated_at = host.clock.monotonic()
        self._has_update = False
        """Since the request was last sent."""
        self._cancel_watch: Callable[[], None] = lambda: None

    async def result(self, after: Iterable[asyncio.Event] = ()) -> RunResult:
        """Return the run's result. `after` holds `delivered` of each earlier message, for order."""
        try:
            async with asyncio.timeout(None) as deadline:
                self._watch_silence(deadline)
                for earlier in after:
                    await earlier.wait()
                return RunResult.model_validate(await self._ask_until_answered())
        except TimeoutError:
            raise ClawError(
                f"{self._node.name} has sent nothing for {SILENCE_SECONDS // 60} minutes, so the "
                "outcome is unknown. It is not run again"
            ) from None
        finally:
            self._cancel_watch()
            self.delivered.set()
            self._approvals.withdraw_all()

    def abort_later(self) -> None:
        """Have the node stop the run, now or if it comes back in time."""
        run_id = self._errand.run_id or ""
        abort = self._errand.about("abort", run_id=run_id, in_transit=(run_id,))
        deliver_later(self._host, self._nodes, self._caller, self._node.node_id, abort)

    async def _ask_until_answered(self) -> Any:
        while True:
            errand, self._has_update = self._errand.replace(after=self._cursor), False
            if self.delivered.is_set():
                errand = errand.replace(message=None)
            try:
                return await self._nodes.ask(
                    self._caller, self._node.node_id, errand, hear=self._on_update, is_patient=True
                )
            except RpcError as error:
                if not is_connection_error(error):
                    raise
            if not self._has_update:
                await self._host.clock.sleep(RETRY_SECONDS)

    def _on_update(self, update: RunNews) -> None:
        self._updated_at, self._has_update = self._host.clock.monotonic(), True
        self.delivered.set()
        if self._cursor.tape and update.cursor.tape != self._cursor.tape:
            self._on_step(DraftDropped())
        self._cursor = update.cursor
        for step in update.steps:
            if isinstance(step, TextDelta | ThinkingDelta):
                self._streamed += len(step.text)
                if self._streamed > MAX_STREAMED_CHARS:
                    continue
            is_forged = isinstance(step, Progress) and step.stream in _RESERVED_STREAMS
            if not (is_forged or isinstance(step, RunEnded)):
                self._on_step(step)
        self._approvals.sync(update)

    def _watch_silence(self, deadline: asyncio.Timeout) -> None:
        clock = self._host.clock
        if (left := self._updated_at + SILENCE_SECONDS - clock.monotonic()) > 0:
            self._cancel_watch = clock.call_later(left, lambda: self._watch_silence(deadline))
        else:
            deadline.reschedule(0)

    async def _approve(self, id: str, decision: Decision) -> None:
        # Whoever answered here had the right to, even if whoever sent the message had not.
        caller = self._caller.replace(may_approve=True)
        errand = self._errand.about("approve", approval_id=id, decision=decision)
        await _deliver(self._host, self._nodes, caller, self._node.node_id, errand)


def deliver_later(host: Host, nodes: Nodes, caller: Caller, node_id: str, errand: Errand) -> None:
    """Send a request in the background, with retries. It must be harmless to repeat."""

    async def work() -> None:
        with suppress(TimeoutError):
            async with host.clock.timeout(SILENCE_SECONDS):
                try:
                    await _deliver(host, nodes, caller, node_id, errand)
                except ClawError as error:
                    log.info("%s did not get through: %s", errand.command, error)

    host.tasks.spawn(errand.command, work())


async def _deliver(host: Host, nodes: Nodes, caller: Caller, node_id: str, errand: Errand) -> None:
    while True:
        try:
            await nodes.ask(caller, node_id, errand, is_patient=True)
            return
        except RpcError as error:
            if not is_connection_error(error):
                raise
        await host.clock.sleep(RETRY_SECONDS)
