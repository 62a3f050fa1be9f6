"""The router's view of the conversations that run on nodes."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from openclaw import (
    Caller,
    ClawError,
    HistoryItem,
    Host,
    Outcome,
    Receipt,
    RpcError,
    SessionInfo,
    SessionOptions,
    SessionQuery,
)
from openclaw_nodes.reach import Nodes
from openclaw_nodes.remote.following import deliver_later
from openclaw_nodes.remote.guarding import ReplyGuard, conversation_key
from openclaw_nodes.remote.placements import Placement, Placements
from openclaw_nodes.remote.runs import Runs
from openclaw_nodes.remote.sending import Sender
from openclaw_nodes.remote.tickets import Ticket, Tickets
from openclaw_nodes.wire import Errand, NodeInfo, UnaskedRun, not_connected
from openclaw_router.api import ClientMessage, KeptHere, NodeIndex

ANSWER_SECONDS = 30
MAX_UNASKED = 16


class RemoteConversations:
    """Implements the router's `NodeConversations`."""

    def __init__(
        self,
        host: Host,
        index: NodeIndex,
        nodes: Nodes,
        placements: Placements,
        tickets: Tickets,
        runs: Runs,
        sender: Sender,
        guard: ReplyGuard,
    ) -> None:
        self.index = index
        self._host, self._nodes, self._sender, self._guard = host, nodes, sender, guard
        self._placements, self._tickets, self._runs = placements, tickets, runs

    async def submit(self, incoming: ClientMessage) -> Receipt | KeptHere:
        return await self._sender.send(incoming)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        return await self._tickets.receipt(caller, run_id)

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        if opened := self._runs.get(caller, run_id):
            return await asyncio.shield(opened.outcome)
        if away := await self._tickets.receipt(caller, run_id):
            return away.outcome or await self.wait(caller, run_id)  # It began while we looked.
        return None

    async def abort(self, caller: Caller, key: str, run_id: str | None) -> Sequence[str]:
        return await self._runs.abort(caller, key, run_id, await self._placements.get(caller, key))

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None
    ) -> Sequence[HistoryItem]:
        placement = await self._placements.get(caller, key)
        if not (placement and placement.node):
            return ()
        # A message that has been accepted is in the history, as it is for a local one.
        with suppress(TimeoutError):
            async with self._host.clock.timeout(1):
                for each in self._runs.in_session(caller, key):
                    await each.following.taken.wait()
        errand = placement.errand("history", limit=limit, before=before)
        items = await self._ask(caller, placement.node, errand, list[HistoryItem])
        unfinished = [run.ticket.run.id for run in self._runs.in_session(caller, key)]
        conversation = conversation_key(caller, placement.node, errand)
        return await self._guard.history(conversation, items[-limit:], unfinished)

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        placement = await self._placements.get(caller, key)
        return self._live(caller, placement.session) if placement else None

    async def sessions(
        self, caller: Caller, query: SessionQuery, *, placed_only: bool
    ) -> tuple[Sequence[SessionInfo], int]:
        now = self._host.clock.now_ms()
        found, total = await self._placements.search(caller, query, now, placed_only=placed_only)
        return [self._live(caller, each) for each in found], total

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        placement = await self._placements.get(caller, key)
        if placement and placement.node:
            return await self._change(caller, placement, placement.errand("patch", options=options))
        now = self._host.clock.now_ms()
        placement = placement or await self._placements.begin(caller, key, now)
        changes = {name: getattr(options, name) for name in options.model_fields_set}
        placement = placement.with_session(options=placement.session.options.replace(**changes))
        await self._placements.save(placement)
        return placement.session

    async def reset(self, caller: Caller, key: str) -> SessionInfo:
        placement = await self._placements.get(caller, key)
        if not (placement and placement.node):
            return await self.patch(caller, key, SessionOptions())
        afresh = placement.replace(known_reader=None)
        return await self._change(caller, afresh, placement.errand("reset"))

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> None:
        if placement := await self._placements.get(caller, key):
            parts = (placement.replace(node=each) for each in placement.nodes)
            await asyncio.gather(*(self._delete_there(caller, each, transcript) for each in parts))
            await self._placements.delete(caller, key)

    async def _delete_there(self, caller: Caller, placement: Placement, transcript: bool) -> None:
        """Also if its node is gone for good, a conversation can be taken off the list."""
        assert placement.node
        errand = placement.errand("delete", transcript=transcript)
        await self._guard.forget(conversation_key(caller, placement.node, errand))
        try:
            await self._ask(caller, placement.node, errand, Any)
        except RpcError:
            deliver_later(self._host, self._nodes, caller, placement.node.node_id, errand)

    async def follow(self, node: NodeInfo, unasked: UnaskedRun) -> None:
        """Show a conversation's caller a run that its node began."""
        placement = await self._placements.of_conversation(unasked.conversation)
        if not (placement and placement.node and placement.node.node_id == node.node_id):
            return
        errand = placement.errand("run", run_id=unasked.run_id, is_unasked=True)
        ticket = Ticket.of(placement, errand, self._host.clock.now_ms())
        others = self._runs.in_session(placement.caller, placement.session.key)
        if len(others) < MAX_UNASKED and not self._runs.get(placement.caller, ticket.run.id):
            self._runs.follow(ticket.replace(is_quiet=unasked.is_subagent))

    def _live(self, caller: Caller, session: SessionInfo) -> SessionInfo:
        runs = [
            each for each in self._runs.in_session(caller, session.key) if not each.ticket.is_quiet
        ]
        return session.replace(active_run_id=runs[0].ticket.run.id) if runs else session

    async def _change(self, caller: Caller, placement: Placement, errand: Errand) -> SessionInfo:
        assert placement.node
        theirs = await self._ask(caller, placement.node, errand, SessionInfo)
        placement = placement.as_reported(theirs, self._host.clock.now_ms())
        await self._placements.save(placement)
        return self._live(caller, placement.session)

    async def _ask(self, caller: Caller, node: NodeInfo, errand: Errand, shape: Any) -> Any:
        try:
            async with self._host.clock.timeout(ANSWER_SECONDS):
                answer = await self._nodes.ask(caller, node.node_id, errand)
            return TypeAdapter(shape).validate_python(answer)
        except TimeoutError:
            raise RpcError(f"{node.name} did not answer in time", code="UNAVAILABLE") from None
        except ValidationError:
            raise ClawError(f"{node.name} gave an answer that cannot be read") from None
        except RpcError as error:
            if error.details.get("code") == "NOT_CONNECTED":
                raise not_connected(
                    f"this conversation is on {node.name}, which is offline"
                ) from None
            raise
