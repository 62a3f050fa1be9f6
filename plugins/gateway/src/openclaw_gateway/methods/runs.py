"""Methods that start, await and end runs."""

from __future__ import annotations

import binascii
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from uuid import NAMESPACE_URL, uuid4, uuid5

from openclaw import (
    MESSAGING,
    TRACES,
    Address,
    Attachment,
    ClawError,
    Inbound,
    MethodCall,
    Outcome,
    Receipt,
    RpcError,
    SessionOptions,
    SessionQuery,
    Trace,
)
from openclaw_client.api import AgentAccepted, AgentFinal, AgentWaited, ChatStarted, WireAttachment
from openclaw_client.api import runs as wire
from openclaw_router.api import conversations_for, submit

if TYPE_CHECKING:
    from openclaw_client.api import sessions


async def submit_message(
    call: MethodCall, params: wire.MessageParams, family: str, id: str, **fields: Any
) -> Receipt:
    """Submit to the router. A response sent before the next `await` precedes the run's events."""
    if not params.message.strip() and not params.attachments:
        raise ClawError("the message is empty")
    message = Inbound(
        id=id,
        id_family=family,
        caller=call.caller,
        text=params.message,
        attachments=tuple(map(_attachment, params.attachments)),
        thinking=params.thinking,
        target_node_id=params.target_node_id,
        **fields,
    )
    try:
        receipt = await submit(call.host, message, from_client=True)
        if receipt.is_duplicate and receipt.id_family != family:
            # The key names another family's run. This one gets an id that a retry finds again.
            id = str(uuid5(NAMESPACE_URL, f"{family}:{id}"))
            receipt = await submit(call.host, message.replace(id=id), from_client=True)
        return receipt
    except ClawError as error:
        caller = call.caller
        about = {"channel": caller.source_channel, "sender": caller.user_id, "text": message.text}
        trace = Trace(
            message_id=id,
            stage="admission",
            text=f"Not taken: {error}",
            account=caller.account,
            data={"action": "refuse", **about},
        )
        call.host.events.publish(TRACES, trace)
        raise


async def wait_for_success(call: MethodCall, receipt: Receipt) -> Outcome:
    """Wait for the run to end, and raise if it failed."""
    conversations = conversations_for(call.host, call.caller)
    outcome = receipt.outcome or await conversations.wait(call.caller, receipt.run_id)
    if outcome and outcome.status != "error":
        return outcome
    why = (outcome.error or "the run failed") if outcome else "the run's outcome is not known"
    summary = call.host.secrets.redact(why)
    payload: dict[str, Any] = {"runId": receipt.run_id, "status": "error", "summary": summary}
    if outcome and outcome.texts:
        with_error = outcome.replace(texts=(*outcome.texts, summary))
        payload["result"] = _final(with_error).result.to_json()
    raise RpcError(summary, code="UNAVAILABLE", payload=payload)


async def send_chat(
    call: MethodCall, params: wire.ChatSendParams | sessions.SessionSendParams, key: str
) -> ChatStarted:
    id, seconds = params.idempotency_key or str(uuid4()), (params.timeout_ms or 0) / 1000 or None
    receipt = await submit_message(
        call, params, "chat", id, agent_id=params.agent_id, session_key=key, timeout_seconds=seconds
    )
    sent = ChatStarted(run_id=receipt.run_id, status="started", routing=receipt.routing)
    if receipt.is_duplicate:
        return sent.replace(status=receipt.outcome.status if receipt.outcome else "in_flight")
    return sent


async def agent(call: MethodCall, params: wire.AgentParams) -> AgentAccepted | AgentFinal:
    reply_to = await _reply_address(call, params) if params.deliver else None
    conversations = conversations_for(call.host, call.caller)
    key = params.session_key or await _key_of_session_id(call, params)
    if params.label:
        full_key = conversations.full_key(key, params.agent_id)
        await conversations.patch(call.caller, full_key, SessionOptions(label=params.label))
    model = params.model
    receipt = await submit_message(
        call,
        params,
        "agent",
        params.idempotency_key,
        agent_id=params.agent_id,
        session_key=key,
        reply_to=reply_to,
        context=params.extra_system_prompt or "",
        model=f"{params.provider}/{model}" if params.provider and model else model,
        timeout_seconds=params.timeout or None,
    )
    if receipt.outcome is None:
        accepted = AgentAccepted(
            run_id=receipt.run_id,
            status="in_flight" if receipt.is_duplicate and call.protocol >= 4 else "accepted",
            accepted_at=receipt.accepted_at,
            agent_id=receipt.agent_id,
            session_key=receipt.session_key,
            duplicate=receipt.is_duplicate or None,
            routing=receipt.routing,
        )
        if receipt.is_duplicate:
            return accepted
        call.acknowledge(accepted)
    return _final(await wait_for_success(call, receipt))


async def agent_wait(call: MethodCall, params: wire.AgentWaitParams) -> AgentWaited:
    conversations, outcome = conversations_for(call.host, call.caller), None
    with suppress(TimeoutError):
        # Even a timeout of zero must leave time to look up a run that has ended.
        async with call.host.clock.timeout(max(params.timeout_ms, 100) / 1000):
            outcome = await conversations.wait(call.caller, params.run_id)
    if outcome is None:
        return AgentWaited(run_id=params.run_id, status="timeout")
    error = "aborted" if outcome.status == "aborted" else outcome.error
    return AgentWaited(
        run_id=params.run_id,
        status="ok" if outcome.status == "ok" else "error",
        started_at=outcome.started_at,
        ended_at=outcome.ended_at,
        error=error and call.host.secrets.redact(error),
    )


async def chat_send(call: MethodCall, params: wire.ChatSendParams) -> ChatStarted:
    return await send_chat(call, params, params.session_key)


async def chat_abort(call: MethodCall, params: wire.ChatAbortParams) -> wire.ChatAborted:
    conversations = conversations_for(call.host, call.caller)
    key = conversations.full_key(params.session_key, params.agent_id)
    ended = await conversations.abort(call.caller, key, params.run_id)
    return wire.ChatAborted(aborted=bool(ended), run_ids=tuple(ended))


async def _reply_address(call: MethodCall, params: wire.AgentParams) -> Address:
    if call.caller.has_account:
        raise ClawError("deliver is for the gateway's owner, whose channels these are")
    if not params.to:
        raise ClawError("deliver needs `to`, the chat on a channel that the reply is for")
    messaging = call.host.services[MESSAGING]
    return await messaging.address(params.to, params.channel, params.account_id, params.thread_id)


async def _key_of_session_id(call: MethodCall, params: wire.AgentParams) -> str | None:
    if not params.session_id:
        return None
    query = SessionQuery(session_id=params.session_id, agent_id=params.agent_id, limit=1)
    found, _ = await conversations_for(call.host, call.caller).sessions(call.caller, query)
    # Clients make up ids to name conversations of their own.
    return found[0].key if found else f"explicit:{params.session_id}"


def _attachment(given: WireAttachment) -> Attachment:
    if given.blob_id:
        return Attachment(blob_id=given.blob_id)
    as_url = re.match(r"data:([^;,]{0,255})[^,]{0,255};base64,", given.content)
    data = "".join(given.content[as_url.end() if as_url else 0 :].split())
    try:
        binascii.a2b_base64(data, strict_mode=True)
    except ValueError:
        raise ClawError(f"the content of attachment {given.file_name!r} is not base64") from None
    kind = given.mime_type or (as_url and as_url[1]) or "application/octet-stream"
    return Attachment(name=given.file_name or "", mime_type=kind, data=data)


def _final(outcome: Outcome) -> AgentFinal:
    is_aborted, usage = outcome.status == "aborted", outcome.usage
    meta = wire.RunMeta(
        duration_ms=max(0, outcome.ended_at - outcome.started_at),
        aborted=is_aborted,
        agent_meta=wire.AgentMeta(
            session_id=outcome.session_id,
            provider=outcome.provider,
            model=outcome.model,
            usage=wire.TokenUsage(**vars(usage), total=usage.total) if usage else None,
        ),
    )
    payloads = tuple(wire.ReplyPayload(text=text) for text in outcome.texts)
    return AgentFinal(
        run_id=outcome.run_id,
        status="ok",
        summary="aborted" if is_aborted else "completed",
        session_key=outcome.session_key,
        merged_into=outcome.merged_into,
        result=wire.RunResult(payloads=payloads, meta=meta),
    )
