"""The `agent.*` commands: conversations that callers elsewhere have with this host's agent."""

from __future__ import annotations

import asyncio
import base64
from typing import Any

from openclaw import (
    CONVERSATIONS,
    Attachment,
    Caller,
    ClawError,
    HistoryItem,
    Host,
    Image,
    Inbound,
    Outcome,
    SessionInfo,
    SessionOptions,
)
from openclaw_node_host.reporter import SESSION, Reporter
from openclaw_nodes.api import Errand, Nodes, RemoteMessage, RunResult
from openclaw_router.api import submit

MAX_HISTORY_BYTES = 12 * 1024 * 1024
MAX_CALLED_OFF = 4096
GUEST_OPTIONS = {"label", "thinking_level", "reasoning_level"}

_NO_RECORD = "the node has no record of this run, so its outcome is unknown"


class Errands:
    def __init__(self, host: Host, gateway: Nodes, reporter: Reporter) -> None:
        self._host, self._gateway, self._reporter = host, gateway, reporter
        self._conversations = host.services[CONVERSATIONS]
        self._called_off: dict[str, None] = {}

    async def carry_out(self, request_id: str, errand: Errand) -> Any:
        if (caller := errand.caller) is None:
            raise ClawError("the gateway did not say who asks")
        conversations = self._conversations
        if caller.is_remote_session and errand.agent_id:
            raise ClawError("a guest can talk only to this node's default agent")
        key = conversations.full_key(SESSION + errand.conversation, errand.agent_id)
        match errand.task:
            case "run":
                return await self._run(request_id, errand, caller, key)
            case "abort":
                await self._abort(errand, caller, key)
            case "history":
                items = await conversations.history(caller, key, errand.limit, errand.before)
                return _fitted(errand, list(items))
            case "patch":
                return await self._patch(caller, key, errand.options or SessionOptions())
            case "reset":
                return await conversations.reset(caller, key)
            case "delete":
                await conversations.delete(caller, key, transcript=errand.transcript)
        return None

    async def _abort(self, errand: Errand, caller: Caller, key: str) -> None:
        self._called_off |= dict.fromkeys(f"{errand.conversation}:{id}" for id in errand.in_transit)
        while len(self._called_off) > MAX_CALLED_OFF:
            del self._called_off[next(iter(self._called_off))]
        await self._conversations.abort(caller, key, errand.run_id and _ours(errand, errand.run_id))

    async def _run(self, request_id: str, errand: Errand, caller: Caller, key: str) -> RunResult:
        run_id, conversations = _ours(errand, errand.run_id or ""), self._conversations
        if errand.message and not await conversations.receipt(caller, run_id):
            message = await self._inbound(errand.message, run_id, caller, key)
            if errand.options and not await conversations.session(caller, key):
                await self._begin_with(caller, key, errand.options)
            if run_id not in self._called_off:
                await submit(self._host, message)
            if run_id in self._called_off:  # The abort overtook it.
                await conversations.abort(caller, key, run_id)
        # Only a run that the caller may see has a receipt for them.
        if not await conversations.receipt(caller, run_id):
            if run_id in self._called_off:
                return RunResult(outcome=Outcome(run_id=run_id, session_key=key, status="aborted"))
            raise ClawError(_NO_RECORD)
        ending = asyncio.create_task(conversations.wait(caller, run_id))
        try:
            tape = await self._reporter.tell(request_id, errand, run_id, ending)
        finally:
            ending.cancel()
        if (outcome := ending.result()) is None:
            raise ClawError(_NO_RECORD)
        return RunResult(
            outcome=outcome.replace(merged_into=_theirs(errand, outcome.merged_into)),
            session=await conversations.session(caller, key),
            files=tuple(tape.files),
        )

    async def _inbound(self, sent: RemoteMessage, id: str, caller: Caller, key: str) -> Inbound:
        if caller.is_remote_session and sent.model:
            raise ClawError("a guest cannot choose this node's model")
        attachments = []
        for each in sent.files:
            data = await asyncio.to_thread(base64.b64encode, await self._gateway.fetch(each))
            attachments.append(
                Attachment(name=each.name, mime_type=each.mime_type, data=data.decode())
            )
        # A guest does not get more time than the owner allows a run.
        fields = sent.model_dump(exclude={"timeout_seconds"} if caller.is_remote_session else None)
        return Inbound(
            **fields, id=id, caller=caller, session_key=key, attachments=tuple(attachments)
        )

    async def _begin_with(self, caller: Caller, key: str, options: SessionOptions) -> None:
        """They were chosen before it was known which node would take the conversation."""
        allowed = GUEST_OPTIONS if caller.is_remote_session else None
        if chosen := options.model_dump(include=allowed, exclude_none=True):
            await self._conversations.patch(caller, key, SessionOptions(**chosen))

    async def _patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        if caller.is_remote_session and options.model_fields_set - GUEST_OPTIONS:
            raise ClawError("on another account's node you can set only the label and the thinking")
        return await self._conversations.patch(caller, key, options)


def _ours(errand: Errand, run_id: str) -> str:
    """Callers choose their own ids, so each conversation's are kept apart."""
    return run_id if errand.is_unasked else f"{errand.conversation}:{run_id}"


def _theirs(errand: Errand, run_id: str | None) -> str | None:
    if run_id is None:
        return None
    asked = run_id.removeprefix(f"{errand.conversation}:")
    return asked if asked != run_id else errand.name_for_unasked(run_id)


def _fitted(errand: Errand, items: list[HistoryItem]) -> list[HistoryItem]:
    """The newest that fit a frame, without the bytes of images."""
    kept, room = [], MAX_HISTORY_BYTES
    for item in reversed(items):
        content = (b.replace(data="") if isinstance(b, Image) else b for b in item.message.content)
        message = item.message.replace(content=tuple(content))
        item = item.replace(message=message, run_id=_theirs(errand, item.run_id))
        if (room := room - len(item.model_dump_json().encode())) < 0:
            break
        kept.append(item)
    return kept[::-1]
