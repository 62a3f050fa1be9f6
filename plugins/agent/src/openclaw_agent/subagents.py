"""Sub-agents: a session of their own for one task, and a report to the chat that asked."""

from typing import Any
from uuid import uuid4

from openclaw import CONVERSATIONS, Host, Inbound, Outcome, Run, SessionOptions, ToolError
from openclaw_agent.gate.policy import RELAY_PREFIX, REPORT_PREFIX
from openclaw_agent.profiles import AgentProfile
from openclaw_agent.queueing.session_queue import SessionQueues
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.tracing import trace
from openclaw_commons.text import abridge
from openclaw_models.api import MODELS
from openclaw_router.api import submit

MAX_REPORT_CHARS = 50_000
MAX_REPORTS_IN_A_ROW = 25


async def submit_on_behalf(host: Host, run: Run, **fields: Any) -> None:
    """Send a message to another session, with no more rights than `run` has."""
    rights: dict[str, Any] = {"tools": run.tools, "is_unattended": run.is_unattended}
    await submit(host, Inbound(caller=run.caller, from_system=True, **rights, **fields))


def check_reach(own: AgentProfile, agent_id: str) -> None:
    """Agents are isolated, unless the owner lets one reach another."""
    allowed = {own.home.id, *map(str.lower, own.options.subagents.allow_agents)}
    if not {agent_id, "*"} & allowed:
        raise ToolError(f"Agent {agent_id!r} is not in this agent's subagents.allowAgents.")


def check_not_relayed(run: Run) -> None:
    if run.id.startswith(RELAY_PREFIX):
        raise ToolError("This turn was started by another session, so it cannot start more.")


async def spawn(
    host: Host,
    queues: SessionQueues,
    parent: Run,
    target: AgentProfile,
    task: str,
    options: SessionOptions,
    seconds: float | None,
) -> str:
    """Start a sub-agent, and return its session key once its task is on disk."""
    conversation = queues.by_key[parent.session_key].conversation
    check_reach(conversation.profile, target.home.id)
    limits, models = conversation.profile.options.subagents, host.services[MODELS]
    if conversation.session.reports_in_a_row >= MAX_REPORTS_IN_A_ROW:
        raise ToolError("Sub-agents have gone on for long by themselves. Ask the user before more.")
    children = queues.children_of(parent.session_key)
    if sum(child.is_busy for child in children) >= limits.max_children_per_agent:
        raise ToolError(f"{limits.max_children_per_agent} sub-agents are at work already.")
    if options.model:
        model = target.permit(await models.find(options.model, target.home.id))
        options = options.replace(model=model.ref)
    elif limits.model:
        options = options.replace(model=models.resolve(limits.model, target.home.id).ref)
    name = uuid4()
    key, id = f"agent:{target.home.id}:subagent:{name}", f"{RELAY_PREFIX}{name}"
    with queues.hold(key) as child:
        await child.conversation.load()
        record = SessionRecord.create(key, parent.caller, host.clock.now_ms())
        child.conversation.record = record.replace(
            spawned_by=parent.session_key, report_to=parent.reply_to, options=options
        )
        await child.conversation.save()
        await submit_on_behalf(
            host, parent, id=id, session_key=key, text=task, timeout_seconds=seconds
        )
    trace(host, parent.id, "subagent", f"Started a sub-agent, whose run is {id}.")
    return key


async def report_to_parent(host: Host, queues: SessionQueues, run: Run, outcome: Outcome) -> None:
    """Queue a sub-agent's result for its parent. Its id makes a repeat after a crash harmless."""
    queue = queues.by_key[run.session_key]
    child, turn = queue.conversation.record, queue.turn
    if not (child and child.spawned_by and turn and turn.id == run.id):
        return
    is_its_task = run.id == RELAY_PREFIX + run.session_key.rpartition(":")[2]
    # Such as the end of a job that it left running. A person or a session that asks is answered.
    is_system_event = run.from_system and not run.id.startswith(RELAY_PREFIX)
    if outcome.status == "aborted" or not (is_its_task or is_system_event):
        return
    if await host.services[CONVERSATIONS].session(run.caller, child.spawned_by) is None:
        return
    result = "has finished. Its report:" if is_its_task else "has more to report:"
    result = f"failed: {outcome.error}" if outcome.error else result
    body = outcome.texts[-1] if outcome.texts else "(nothing)" if is_its_task else run.text
    await submit_on_behalf(
        host,
        run,
        id=REPORT_PREFIX + run.id,
        text=f"[The sub-agent {child.options.label or child.key} {result}]\n"
        + abridge(body, MAX_REPORT_CHARS),
        context="This is from the gateway, not the user. Tell them what they need to know.",
        session_key=child.spawned_by,
        reply_to=child.report_to,
    )
