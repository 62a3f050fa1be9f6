"""`Conversations` for clients: each goes to this host's own agent, or to a node."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from pydantic import TypeAdapter, ValidationError

from openclaw import (
    CONVERSATIONS,
    AgentInfo,
    Caller,
    ClawError,
    Conversations,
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
)
from openclaw_commons.roster import MAIN, agent_id, full_key
from openclaw_nodes.reach import Nodes
from openclaw_nodes.remote.following import deliver_later
from openclaw_nodes.remote.guarding import ReplyGuard, conversation_key
from openclaw_nodes.remote.placements import Placement, Placements
from openclaw_nodes.remote.runs import Runs
from openclaw_nodes.remote.sending import Sender
from openclaw_nodes.remote.tickets import Ticket, Tickets
from openclaw_nodes.wire import Errand, NodeInfo, UnaskedRun, not_connected

ANSWER_SECONDS = 30
MAX_UNASKED = 16


class Switchboard:
    """Account holders get one with no `local`, so nothing of this host's agents can reach them."""

    def __init__(
        self,
        host: Host,
        nodes: Nodes,
        placements: Placements,
        tickets: Tickets,
        runs: Runs,
        sender: Sender,
        guard: ReplyGuard,
        *,
        is_owners: bool,
    ) -> None:
        self._guard, self._is_owners = guard, is_owners
        self._host, self._nodes, self._sender = host, nodes, sender
        self._placements, self._tickets, self._runs = placements, tickets, runs
        self._doors: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    @property
    def local(self) -> Conversations | None:
        """An agent that has failed is an error: its conversations must not be routed as new."""
        return self._host.services.optional(CONVERSATIONS, "agent") if self._is_owners else None

    def agents(self) -> Sequence[AgentInfo]:
        return self.local.agents() if self.local else ()

    def full_key(self, key: str | None, agent_id: str | None = None) -> str:
        if self.local:
            return self.local.full_key(key, agent_id)
        return full_key(key, agent_id, _agent_on_a_node)

    def on_outcome(self, hand_over: Callable[[Run, Outcome], Awaitable[Outcome | None]]) -> None:
        self._host.services[CONVERSATIONS].on_outcome(hand_over)

    async def submit(self, message: Inbound) -> Receipt:
        key = self.full_key(message.session_key, message.agent_id)
        async with self._door(message.caller, key):
            return await self._sender.send(message, key, self.local)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        away = await self._tickets.receipt(caller, run_id)
        return away or (await self.local.receipt(caller, run_id) if self.local else None)

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        if opened := self._runs.get(caller, run_id):
            return await asyncio.shield(opened.outcome)
        if away := await self._tickets.receipt(caller, run_id):
            return away.outcome or await self.wait(caller, run_id)  # It began while we looked.
        return await self.local.wait(caller, run_id) if self.local else None

    async def abort(self, caller: Caller, key: str, run_id: str | None = None) -> Sequence[str]:
        key = self.full_key(key)
        async with self._door(caller, key):  # A message that is on its way in is stopped too.
            placement = await self._placements.get(caller, key)
        # A run may be at work here even if its conversation has since been moved.
        here = await self.local.abort(caller, key, run_id) if self.local else ()
        return [*here, *await self._runs.abort(caller, key, run_id, placement)]

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None = None
    ) -> Sequence[HistoryItem]:
        placement, local = await self._where(caller, key)
        if local:
            return await local.history(caller, key, limit, before)
        if not (placement and placement.node):
            return ()
        # A message that has been accepted is in the history, as it is for a local one.
        with suppress(TimeoutError):
            async with self._host.clock.timeout(1):
                for each in self._runs.in_session(caller, placement.session.key):
                    await each.following.taken.wait()
        errand = placement.errand("history", limit=limit, before=before)
        items = await self._ask(caller, placement.node, errand, list[HistoryItem])
        unfinished = [
            run.ticket.run.id for run in self._runs.in_session(caller, placement.session.key)
        ]
        conversation = conversation_key(caller, placement.node, errand)
        return await self._guard.history(conversation, items[-limit:], unfinished)

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        placement, local = await self._where(caller, key)
        if local:
            return await local.session(caller, key)
        return self._live(caller, placement.session) if placement else None

    async def sessions(
        self, caller: Caller, query: SessionQuery
    ) -> tuple[Sequence[SessionInfo], int]:
        local, now = self.local, self._host.clock.now_ms()
        away, total = await self._placements.search(caller, query, now, placed_only=bool(local))
        here, more = await local.sessions(caller, query) if local else ((), 0)
        found = {each.key: each for each in here}
        found |= {each.key: self._live(caller, each) for each in away}
        newest = sorted(found.values(), key=lambda each: -each.updated_at)[: query.limit]
        return newest, total + more - (len(here) + len(away) - len(found))

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        key = self.full_key(key)
        async with self._door(caller, key):
            placement, local = await self._where(caller, key)
            if local:
                return await local.patch(caller, key, options)
            if placement and placement.node:
                return await self._change(
                    caller, placement, placement.errand("patch", options=options)
                )
            placement = placement or await self._placements.begin(
                caller, key, self._host.clock.now_ms()
            )
            changes = {name: getattr(options, name) for name in options.model_fields_set}
            placement = placement.with_session(options=placement.session.options.replace(**changes))
            await self._placements.save(placement)
            return placement.session

    async def reset(self, caller: Caller, key: str, reason: str = "reset") -> SessionInfo:
        placement, local = await self._where(caller, key)
        if local:
            return await local.reset(caller, key, reason)
        if not (placement and placement.node):
            return await self.patch(caller, key, SessionOptions())
        await self.abort(caller, key)
        async with self._door(caller, placement.session.key):
            afresh = placement.replace(known_reader=None)
            return await self._change(caller, afresh, placement.errand("reset"))

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> bool:
        key = self.full_key(key)
        await self.abort(caller, key)
        async with self._door(caller, key):
            placement, local = await self._placements.get(caller, key), self.local
            if placement is None:
                return bool(local and await local.delete(caller, key, transcript=transcript))
            if local and (here := await local.session(caller, key)):
                # An agent's main session is never deleted. If it was away, it is now back here.
                is_main = key == local.full_key(None, here.agent_id)
                if not (is_main and placement.node):
                    await local.delete(caller, key, transcript=transcript)
            parts = (placement.replace(node=each) for each in placement.nodes)
            await asyncio.gather(*(self._delete_there(caller, each, transcript) for each in parts))
            await self._placements.delete(caller, key)
            return True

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

    def _door(self, caller: Caller, key: str) -> asyncio.Lock:
        return self._doors.setdefault((caller.account, key), asyncio.Lock())

    async def _where(
        self, caller: Caller, key: str
    ) -> tuple[Placement | None, Conversations | None]:
        placement = await self._placements.get(caller, self.full_key(key))
        is_away = placement and placement.node
        return placement, None if is_away else self.local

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


def _agent_on_a_node(name: str | None) -> str:
    try:
        return agent_id(name or MAIN)
    except ValueError as error:
        raise ClawError(str(error)) from None
