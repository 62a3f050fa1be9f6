"""The `agent.*` commands: conversations that callers elsewhere have with this host's agent."""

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
from openclaw_commons.tasks import in_background
from openclaw_node_host.reporter import SESSION_PREFIX, RunReporter
from openclaw_nodes.api import Errand, Nodes, RemoteMessage, RunResult
from openclaw_router.api import submit

MAX_HISTORY_BYTES = 12 * 1024 * 1024
MAX_ABORTED_IDS = 4096
GUEST_OPTIONS = {"label", "thinking_level", "reasoning_level"}

_NO_RECORD = "the node has no record of this run, so its outcome is unknown"


class AgentCommands:
    """Runs the gateway's `agent.*` commands on this host's conversations."""

    def __init__(self, host: Host, gateway: Nodes, reporter: RunReporter) -> None:
        self._host, self._gateway, self._reporter = host, gateway, reporter
        self._conversations = host.services[CONVERSATIONS]
        self._aborted: dict[str, None] = {}

    async def handle(self, request_id: str, errand: Errand) -> Any:
        if (caller := errand.caller) is None:
            raise ClawError("the gateway did not say who asks")
        conversations = self._conversations
        if caller.is_remote_session and errand.agent_id:
            raise ClawError("a guest can talk only to this node's default agent")
        key = conversations.full_key(SESSION_PREFIX + errand.conversation, errand.agent_id)
        match errand.task:
            case "run":
                return await self._run(request_id, errand, caller, key)
            case "abort":
                await self._abort(errand, caller, key)
            case "history":
                items = await conversations.history(caller, key, errand.limit, errand.before)
                return _fit_history(errand, list(items))
            case "patch":
                return await self._patch(caller, key, errand.options or SessionOptions())
            case "reset":
                return await conversations.reset(caller, key)
            case "delete":
                await conversations.delete(caller, key, transcript=errand.transcript)
        return None

    async def _abort(self, errand: Errand, caller: Caller, key: str) -> None:
        self._aborted |= dict.fromkeys(f"{errand.conversation}:{id}" for id in errand.in_transit)
        while len(self._aborted) > MAX_ABORTED_IDS:
            del self._aborted[next(iter(self._aborted))]
        run_id = errand.run_id and _local_id(errand, errand.run_id)
        await self._conversations.abort(caller, key, run_id)

    async def _run(self, request_id: str, errand: Errand, caller: Caller, key: str) -> RunResult:
        run_id, conversations = _local_id(errand, errand.run_id or ""), self._conversations
        if errand.message and not await conversations.receipt(caller, run_id):
            message = await self._inbound(errand.message, run_id, caller, key)
            if errand.options and not await conversations.session(caller, key):
                await self._apply_first_options(caller, key, errand.options)
            if run_id not in self._aborted:
                await submit(self._host, message)
            if run_id in self._aborted:  # The abort overtook it.
                await conversations.abort(caller, key, run_id)
        # Only a run that the caller may see has a receipt for them.
        if not await conversations.receipt(caller, run_id):
            if run_id in self._aborted:
                return RunResult(outcome=Outcome(run_id=run_id, session_key=key, status="aborted"))
            raise ClawError(_NO_RECORD)
        async with in_background(conversations.wait(caller, run_id)) as ending:
            buffer = await self._reporter.stream(request_id, errand, run_id, ending)
        if (outcome := ending.result()) is None:
            raise ClawError(_NO_RECORD)
        return RunResult(
            outcome=outcome.replace(merged_into=_callers_id(errand, outcome.merged_into)),
            session=await conversations.session(caller, key),
            files=tuple(buffer.files),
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
        return to_inbound(sent, id, caller, key, tuple(attachments))

    async def _apply_first_options(self, caller: Caller, key: str, options: SessionOptions) -> None:
        """Apply the options that were set before the conversation had a node."""
        allowed = GUEST_OPTIONS if caller.is_remote_session else None
        if chosen := options.model_dump(include=allowed, exclude_none=True):
            await self._conversations.patch(caller, key, SessionOptions(**chosen))

    async def _patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        if caller.is_remote_session and options.model_fields_set - GUEST_OPTIONS:
            raise ClawError("on another account's node you can set only the label and the thinking")
        return await self._conversations.patch(caller, key, options)


def to_inbound(
    sent: RemoteMessage, id: str, caller: Caller, key: str, attachments: tuple[Attachment, ...]
) -> Inbound:
    return Inbound(
        id=id,
        caller=caller,
        session_key=key,
        text=sent.text,
        context=sent.context,
        attachments=attachments,
        from_system=sent.from_system,
        is_unattended=sent.is_unattended,
        model=sent.model,
        thinking=sent.thinking,
        # A guest does not get more time than the owner allows a run.
        timeout_seconds=None if caller.is_remote_session else sent.timeout_seconds,
    )


def _local_id(errand: Errand, run_id: str) -> str:
    """Callers choose their own ids, so each conversation's are kept apart."""
    return run_id if errand.is_unasked else f"{errand.conversation}:{run_id}"


def _callers_id(errand: Errand, run_id: str | None) -> str | None:
    if run_id is None:
        return None
    asked = run_id.removeprefix(f"{errand.conversation}:")
    return asked if asked != run_id else errand.name_for_unasked(run_id)


def _fit_history(errand: Errand, items: list[HistoryItem]) -> list[HistoryItem]:
    """Return the newest items that fit a frame, without the bytes of images."""
    kept, room = [], MAX_HISTORY_BYTES
    for item in reversed(items):
        content = (b.replace(data="") if isinstance(b, Image) else b for b in item.message.content)
        message = item.message.replace(content=tuple(content))
        item = item.replace(message=message, run_id=_callers_id(errand, item.run_id))
        if (room := room - len(item.model_dump_json().encode())) < 0:
            break
        kept.append(item)
    return kept[::-1]
