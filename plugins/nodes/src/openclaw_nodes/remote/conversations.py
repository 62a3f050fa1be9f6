"""The router's view of the conversations that run on nodes."""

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
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.hub.rights import OWNER
from openclaw_nodes.interface import NODES
from openclaw_nodes.records import Placement
from openclaw_nodes.remote.follower import deliver_later
from openclaw_nodes.remote.reply_guard import REPLY_GUARD, conversation_key
from openclaw_nodes.remote.runs import RUNS
from openclaw_nodes.remote.sending import RemoteSender
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import Errand, NodeInfo, not_connected
from openclaw_router.api import ClientMessage, LocalMessage

ANSWER_SECONDS = 30


class RemoteConversations:
    """Implements the router's `NodeConversations`."""

    def __init__(self, host: Host) -> None:
        services = host.services
        self.index = services[DIRECTORY].index
        self._host, self._nodes, self._store = host, services[NODES], services[STORE]
        self._runs, self._guard = services[RUNS], services[REPLY_GUARD]
        self._sender = RemoteSender(host)

    async def submit(self, incoming: ClientMessage) -> Receipt | LocalMessage:
        return await self._sender.send(incoming)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        return await self._store.receipt(caller.account, run_id)

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        if active := self._runs.get(caller, run_id):
            return await asyncio.shield(active.outcome)
        if stored := await self._store.receipt(caller.account, run_id):
            return stored.outcome or await self.wait(caller, run_id)  # It began while we looked.
        return None

    async def abort(self, caller: Caller, key: str, run_id: str | None) -> Sequence[str]:
        placement = await self._store.placement(caller.account, key)
        return await self._runs.abort(caller, key, run_id, placement)

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None
    ) -> Sequence[HistoryItem]:
        placement = await self._store.placement(caller.account, key)
        if not (placement and placement.node):
            return ()
        # A message that has been accepted is in the history, as it is for a local one.
        with suppress(TimeoutError):
            async with self._host.clock.timeout(1):
                for each in self._runs.in_session(caller, key):
                    await each.follower.delivered.wait()
        errand = placement.errand("history", limit=limit, before=before)
        items = await self._ask(caller, placement.node, errand, list[HistoryItem])
        unfinished = [run.record.run.id for run in self._runs.in_session(caller, key)]
        conversation = conversation_key(caller, placement.node, errand)
        return await self._guard.history(conversation, items[-limit:], unfinished)

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        placement = await self._store.placement(caller.account, key)
        return self._with_active_run(caller, placement.session) if placement else None

    async def sessions(
        self, caller: Caller, query: SessionQuery, *, placed_only: bool
    ) -> tuple[Sequence[SessionInfo], int]:
        now = self._host.clock.now_ms()
        found, total = await self._store.search_sessions(
            caller.account, query, now, placed_only=placed_only
        )
        return [self._with_active_run(caller, each) for each in found], total

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        placement = await self._store.placement(caller.account, key)
        if placement and placement.node:
            return await self._change(caller, placement, placement.errand("patch", options=options))
        placement = placement or await self._sender.new_placement(caller, key)
        changes = {name: getattr(options, name) for name in options.model_fields_set}
        placement = placement.with_session(options=placement.session.options.replace(**changes))
        await self._store.save_placement(placement)
        return placement.session

    async def reset(self, caller: Caller, key: str) -> SessionInfo:
        placement = await self._store.placement(caller.account, key)
        if not (placement and placement.node):
            return await self.patch(caller, key, SessionOptions())
        afresh = placement.replace(known_reader=None)
        return await self._change(caller, afresh, placement.errand("reset"))

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> None:
        if placement := await self._store.placement(caller.account, key):
            parts = (placement.replace(node=each) for each in placement.nodes)
            await asyncio.gather(*(self._delete_there(caller, each, transcript) for each in parts))
            await self._store.delete_placement(caller.account, key)
            if caller.account == OWNER:
                self.index.session_keys.discard(key)

    async def _delete_there(self, caller: Caller, placement: Placement, transcript: bool) -> None:
        """Delete a node's transcript, later if need be: the node may be gone for good."""
        assert placement.node
        errand = placement.errand("delete", transcript=transcript)
        await self._store.delete_verdicts(conversation_key(caller, placement.node, errand))
        try:
            await self._ask(caller, placement.node, errand, Any)
        except RpcError:
            deliver_later(self._host, self._nodes, caller, placement.node.node_id, errand)

    def _with_active_run(self, caller: Caller, session: SessionInfo) -> SessionInfo:
        runs = (each.record for each in self._runs.in_session(caller, session.key))
        active = next((each.run.id for each in runs if not each.is_quiet), None)
        return session.replace(active_run_id=active) if active else session

    async def _change(self, caller: Caller, placement: Placement, errand: Errand) -> SessionInfo:
        assert placement.node
        theirs = await self._ask(caller, placement.node, errand, SessionInfo)
        placement = placement.as_reported(theirs, self._host.clock.now_ms())
        await self._store.save_placement(placement)
        return self._with_active_run(caller, placement.session)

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
                why = f"this conversation is on {node.name}, which is offline"
                raise not_connected(why) from None
            raise
