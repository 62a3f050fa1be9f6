"""The `sessions.*` methods that list and manage conversations."""

from collections.abc import Sequence
from typing import Literal
from uuid import uuid4

from openclaw import AgentInfo, ClawError, MethodCall, SessionInfo, SessionOptions, SessionQuery
from openclaw_client.api import ChatStarted, runs
from openclaw_client.api import sessions as wire
from openclaw_gateway import reports
from openclaw_gateway.methods.runs import send_chat, submit_message, wait_for_success
from openclaw_gateway.methods.subscriptions import announce, full_key
from openclaw_router.api import conversations_for


async def list_sessions(call: MethodCall, query: SessionQuery) -> wire.SessionList:
    found, total = await conversations_for(call.host, call.caller).sessions(call.caller, query)
    agents = _agents(call)
    default = next((agent for agent in agents if agent.is_default), None)
    return wire.SessionList(
        ts=call.host.clock.now_ms(),
        path=str(default.sessions_dir) if default else "",
        count=len(found),
        total_count=total,
        has_more=total > len(found),
        defaults=reports.model_defaults(default),
        sessions=tuple(_row(call, session, agents) for session in found),
    )


async def resolve(call: MethodCall, params: wire.SessionResolveParams) -> wire.SessionResolved:
    conversations = conversations_for(call.host, call.caller)
    names = [name for name in (params.key, params.session_id, params.label) if name]
    if len(names) != 1:
        raise ClawError("give exactly one of key, sessionId and label")
    if params.key:
        key = conversations.full_key(params.key, params.agent_id)
        return wire.SessionResolved(key=await _existing(call, key))
    query = SessionQuery(
        limit=2, agent_id=params.agent_id, session_id=params.session_id, label=params.label
    )
    found, total = await conversations.sessions(call.caller, query)
    if not found:
        raise ClawError(f"No session found: {names[0]}")
    if total > 1:
        raise ClawError(f"{total} sessions match {names[0]!r}; give a key, such as {found[0].key}")
    return wire.SessionResolved(key=found[0].key)


async def describe(call: MethodCall, params: wire.SessionRef) -> wire.SessionDescribed:
    conversations = conversations_for(call.host, call.caller)
    session = await conversations.session(call.caller, full_key(call, params))
    row = _row(call, session, _agents(call)) if session else None
    return wire.SessionDescribed(session=row)


async def create(call: MethodCall, params: wire.SessionCreateParams) -> wire.SessionCreated:
    conversations = conversations_for(call.host, call.caller)
    id = params.idempotency_key or str(uuid4())
    key = conversations.full_key(params.key or f"chat:{id}", params.agent_id)
    # Changing a session that exists takes `sessions.patch`, and its higher scope.
    session = await conversations.session(call.caller, key)
    session = session or await conversations.patch(call.caller, key, _options(params))
    entry = _changed(call, session, "create")
    run_id = None
    if params.message:
        first = runs.MessageParams(message=params.message)
        run_id = (await submit_message(call, first, "create", id, session_key=key)).run_id
    return wire.SessionCreated(**vars(entry), run_started=bool(run_id), run_id=run_id)


async def patch(call: MethodCall, params: wire.SessionPatchParams) -> wire.SessionChanged:
    conversations = conversations_for(call.host, call.caller)
    key = conversations.full_key(params.key, params.agent_id)
    return _changed(call, await conversations.patch(call.caller, key, _options(params)), "patch")


async def reset(call: MethodCall, params: wire.SessionResetParams) -> wire.SessionChanged:
    conversations = conversations_for(call.host, call.caller)
    session = await conversations.reset(call.caller, full_key(call, params), params.reason)
    return _changed(call, session, "reset")


async def delete(call: MethodCall, params: wire.SessionDeleteParams) -> wire.SessionDeleted:
    conversations, key = conversations_for(call.host, call.caller), full_key(call, params)
    deleted = await conversations.delete(call.caller, key, transcript=params.delete_transcript)
    if deleted:
        announce(call.host, call.caller, key, "delete")
    return wire.SessionDeleted(key=key, deleted=deleted)


async def send(call: MethodCall, params: wire.SessionSendParams) -> ChatStarted:
    return await send_chat(call, params, params.key)


async def steer(call: MethodCall, params: wire.SessionSendParams) -> ChatStarted:
    """Send a message in place of the run that is under way, as upstream does."""
    conversations = conversations_for(call.host, call.caller)
    key = conversations.full_key(params.key, params.agent_id)
    session = await conversations.session(call.caller, key)
    sent = await send(call, params)
    if sent.status == "started" and session and session.active_run_id:
        await conversations.abort(call.caller, key, session.active_run_id)
    return sent


async def abort(call: MethodCall, params: wire.SessionAbortParams) -> wire.SessionAborted:
    conversations = conversations_for(call.host, call.caller)
    if ended := await conversations.abort(call.caller, full_key(call, params), params.run_id):
        return wire.SessionAborted(status="aborted", aborted_run_id=ended[0])
    return wire.SessionAborted(status="no-active-run")


async def compact(call: MethodCall, params: wire.SessionCompactParams) -> wire.SessionCompacted:
    key = await _existing(call, full_key(call, params))
    id = params.idempotency_key or str(uuid4())
    command = runs.MessageParams(message="/compact")
    receipt = await submit_message(call, command, "compact", id, session_key=key)
    outcome = await wait_for_success(call, receipt)
    return wire.SessionCompacted(
        ok=outcome.status == "ok", key=key, run_id=receipt.run_id, text=outcome.text
    )


async def _existing(call: MethodCall, key: str) -> str:
    # An agent's main session is always there, also before its first message.
    is_main = any(agent.main_session_key == key for agent in _agents(call))
    conversations = conversations_for(call.host, call.caller)
    if not is_main and not await conversations.session(call.caller, key):
        raise ClawError(f"No session found: {key}")
    return key


def _options(params: SessionOptions) -> SessionOptions:
    chosen = params.model_fields_set & SessionOptions.model_fields.keys()
    return SessionOptions(**{name: getattr(params, name) for name in chosen})


def _changed(call: MethodCall, session: SessionInfo, reason: wire.Change) -> wire.SessionChanged:
    announce(call.host, call.caller, session.key, reason)
    entry = _row(call, session, _agents(call))
    return wire.SessionChanged(key=session.key, session_id=session.session_id, entry=entry)


def _agents(call: MethodCall) -> Sequence[AgentInfo]:
    return () if call.caller.has_account else reports.agents(call.host)


def _origin(
    call: MethodCall, session: SessionInfo
) -> Literal["local", "sent", "received", "channel"]:
    if not session.is_local_initiated:
        return "received"
    if session.target_node_id:
        return "sent"
    return "channel" if session.source_channel in call.host.registry.channels else "local"


def _row(call: MethodCall, session: SessionInfo, agents: Sequence[AgentInfo]) -> wire.SessionRow:
    own_agents = () if session.target_node_id else agents
    agent = next((agent for agent in own_agents if agent.id == session.agent_id), None)
    usual = agent.model if agent else None
    used = f"{session.provider}/{session.model}" if session.model else None
    reference = session.options.model or used or usual or ""
    provider, model = reference.split("/", 1) if "/" in reference else ("", reference)
    usage = session.usage
    return wire.SessionRow(
        **{**vars(session.options), "model": model or None},
        model_provider=provider or None,
        model_override=session.options.model,
        key=session.key,
        kind=session.kind,
        session_id=session.session_id,
        agent_id=session.agent_id,
        channel=session.source_channel,
        source_channel=session.source_channel,
        is_local_initiated=session.is_local_initiated,
        target_node_id=session.target_node_id,
        origin_kind=_origin(call, session),
        derived_title=session.title or None,
        spawned_by=session.spawned_by,
        started_at=session.started_at,
        updated_at=session.updated_at,
        status="running" if session.active_run_id else "done",
        has_active_run=session.active_run_id is not None,
        active_run_id=session.active_run_id,
        input_tokens=usage.total - usage.output,
        output_tokens=usage.output,
        total_tokens=session.context_tokens,
        context_tokens=agent.context_window if agent and reference == usual else None,
        estimated_cost_usd=usage.cost,
    )
