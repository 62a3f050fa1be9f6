"""Tools with which an agent looks into, writes to and starts other sessions."""

from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field

from openclaw import SessionOptions, SessionQuery, ToolContext, ToolError, tool
from openclaw_agent import subagents
from openclaw_agent.gate.policy import RELAY_PREFIX
from openclaw_agent.profiles import agent_of
from openclaw_agent.runtime import runtime_of
from openclaw_commons.text import abridge

Limit = Annotated[int, Field(ge=1, le=200)]


@tool(group="sessions", read_only=True)
async def sessions_list(
    context: ToolContext, limit: Limit = 20, search: str | None = None
) -> list[dict[str, Any]]:
    """List your conversations and sub-agents, newest first."""
    run, runtime = context.run, runtime_of(context.host)
    query = SessionQuery(limit=limit, search=search, agent_id=run.agent_id)
    found, _ = await runtime.sessions(run.caller, query)
    local_time = runtime.profiles.get(run.agent_id).local_time
    return [
        {
            "sessionKey": each.key,
            "title": each.options.label or each.title,
            "updated": f"{local_time(each.updated_at):%Y-%m-%d %H:%M}",
            "running": each.active_run_id is not None,
        }
        for each in found
        if not run.caller.is_guest or each.key == run.session_key
    ]


@tool(group="sessions", read_only=True)
async def sessions_history(context: ToolContext, sessionKey: str, limit: Limit = 20) -> str:
    """Read a conversation's latest messages."""
    key = await _reachable(context, sessionKey)
    items = await runtime_of(context.host).history(context.run.caller, key, limit)
    lines = []
    for message in (item.message for item in items):
        if message.text and message.role != "toolResult":
            lines.append(f"[{message.role}] {abridge(message.text, 4000)}")
        if message.role == "assistant":
            lines += (f"[used {call.name}]" for call in message.tool_calls)
    return "\n".join(lines)


@tool(group="sessions", timeout=None)
async def sessions_send(
    context: ToolContext,
    sessionKey: str,
    message: str,
    timeoutSeconds: Annotated[float, Field(ge=0, le=3600)] = 60,
) -> str:
    """Send a message to the agent in another conversation, and wait for its reply."""
    run, runtime = context.run, runtime_of(context.host)
    subagents.check_not_relayed(run)
    key = await _reachable(context, sessionKey)
    if key == run.session_key:
        raise ToolError("That is this conversation. Just answer.")
    id, origin = f"{RELAY_PREFIX}{uuid4()}", f"This is from the agent in {run.session_key}"
    await subagents.submit_on_behalf(
        context.host,
        run,
        id=id,
        session_key=key,
        text=message,
        context=f"{origin}, not from a person.",
    )
    runtime.slots.release(run.id)
    try:
        async with context.host.clock.timeout(timeoutSeconds):
            outcome = await runtime.wait(run.caller, id)
    except TimeoutError:
        return "Delivered, with no reply yet. Look later with sessions_history."
    if outcome is None or outcome.status != "ok":
        raise ToolError(f"It got no reply: {(outcome and outcome.error) or 'the run was stopped'}")
    return outcome.text


@tool(group="sessions")
async def sessions_spawn(
    context: ToolContext,
    task: Annotated[str, Field(min_length=1)],
    label: Annotated[str, Field(max_length=200)] | None = None,
    agentId: str | None = None,
    model: str | None = None,
    runTimeoutSeconds: Annotated[float, Field(ge=0)] | None = None,
) -> dict[str, str]:
    """Start a sub-agent in the background. It sees only `task`. Its report comes to you as a
    message, so do not wait or poll."""
    host, run, runtime = context.host, context.run, runtime_of(context.host)
    if run.caller.is_guest and (agentId or model):
        raise ToolError("A guest cannot choose the agent or the model.")
    options = SessionOptions(label=label, model=model)
    subagents.check_not_relayed(run)
    target, seconds = runtime.profiles.get(agentId or run.agent_id), runTimeoutSeconds or None
    key = await subagents.spawn(host, runtime.queues, run, target, task, options, seconds)
    return {"status": "accepted", "childSessionKey": key}


async def _reachable(context: ToolContext, name: str) -> str:
    run, runtime = context.run, runtime_of(context.host)
    is_full = name.strip().lower().startswith("agent:")
    key = runtime.full_key(name, None if is_full else run.agent_id)
    if run.caller.is_guest and key != run.session_key:
        raise ToolError("A guest can reach only their own conversation.")
    subagents.check_reach(runtime.profiles.get(run.agent_id), agent_of(key))
    is_main = runtime.profiles.is_main(key)
    if not is_main and await runtime.session(run.caller, key) is None:
        raise ToolError(f"There is no session {key!r}. See sessions_list.")
    return key


TOOLS = [sessions_list, sessions_history, sessions_send, sessions_spawn]
