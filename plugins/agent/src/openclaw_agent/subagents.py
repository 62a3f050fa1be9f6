"""Sub-agents: a session of their own for one task, and a report to the chat that asked."""

from __future__ import annotations

from uuid import uuid4

from openclaw import Inbound, Outcome, Run, SessionOptions, ToolError
from openclaw_agent.gate.policy import RELAYED, REPORTED
from openclaw_agent.runtime import Runtime
from openclaw_agent.sessions.session import Session
from openclaw_commons.text import abridge

MAX_REPORT_CHARS = 50_000
MAX_REPORTS_IN_A_ROW = 25


def check_reach(runtime: Runtime, run: Run, agent_id: str) -> None:
    """Agents are isolated, unless the owner lets one reach another."""
    allowed = runtime.parts.profiles.get(run.agent_id).options.subagents.allow_agents
    if agent_id != run.agent_id and not {agent_id, "*"} & {each.lower() for each in allowed}:
        raise ToolError(f"Agent {agent_id!r} is not in this agent's subagents.allowAgents.")


def check_not_relayed(run: Run) -> None:
    if run.id.startswith(RELAYED):
        raise ToolError("This turn was started by another session, so it cannot start more.")


async def spawn(
    runtime: Runtime,
    parent: Run,
    task: str,
    *,
    agent_id: str | None,
    options: SessionOptions,
    seconds: float | None,
) -> str:
    """Return the child's session key once its task is on disk."""
    check_not_relayed(parent)
    parts = runtime.parts
    target = parts.profiles.get(agent_id or parent.agent_id).home.id
    check_reach(runtime, parent, target)
    limits = parts.profiles.get(parent.agent_id).options.subagents
    asking = runtime.lanes.by_key[parent.session_key].conversation.session
    if asking.reports_in_a_row >= MAX_REPORTS_IN_A_ROW:
        raise ToolError("Sub-agents have gone on for long by themselves. Ask the user before more.")
    children = runtime.children_of(parent.session_key)
    if sum(lane.is_busy for lane in children) >= limits.max_children_per_agent:
        raise ToolError(f"{limits.max_children_per_agent} sub-agents are at work already.")
    if options.model:
        model = await parts.models.find(options.model, target)
        options = options.replace(model=parts.profiles.get(target).permit(model).ref)
    elif limits.model:
        options = options.replace(model=parts.models.resolve(limits.model, target).ref)
    name = uuid4()
    key = f"agent:{target}:subagent:{name}"
    with runtime.lanes.hold(key) as lane:
        await lane.conversation.load()
        lane.conversation.record = Session.create(
            key, parent.caller, parts.host.clock.now_ms()
        ).replace(spawned_by=parent.session_key, report_to=parent.reply_to, options=options)
        await lane.conversation.save()
        await runtime.submit(
            Inbound(
                id=f"{RELAYED}{name}",
                caller=parent.caller,
                text=task,
                session_key=key,
                from_system=True,
                is_unattended=parent.is_unattended,
                tools=parent.tools,
                timeout_seconds=seconds,
            )
        )
    parts.trace(parent.id, "subagent", f"Started a sub-agent, whose run is {RELAYED}{name}.")
    return key


async def report(runtime: Runtime, run: Run, outcome: Outcome) -> None:
    """Queue a sub-agent's result for its parent. Its id makes a repeat after a crash harmless."""
    lane = runtime.lanes.by_key[run.session_key]
    child, turn = lane.conversation.record, lane.turn
    if not (child and child.spawned_by and turn and turn.id == run.id):
        return
    is_its_task = run.id == RELAYED + run.session_key.rpartition(":")[2]
    # Such as the end of a job that it left running. A person or a session that asks is answered.
    is_news = turn.messages[0].message.from_system and not run.id.startswith(RELAYED)
    if outcome.status == "aborted" or not (is_its_task or is_news):
        return
    if await runtime.session(run.caller, child.spawned_by) is None:
        return
    result = "has finished. Its report:" if is_its_task else "has more to report:"
    result = f"failed: {outcome.error}" if outcome.error else result
    body = outcome.texts[-1] if outcome.texts else "(nothing)" if is_its_task else run.text
    await runtime.submit(
        Inbound(
            id=REPORTED + run.id,
            caller=run.caller,
            text=f"[The sub-agent {child.options.label or child.key} {result}]\n"
            + abridge(body, MAX_REPORT_CHARS),
            context="This is from the gateway, not the user. Tell them what they need to know.",
            session_key=child.spawned_by,
            reply_to=child.report_to,
            from_system=True,
            is_unattended=run.is_unattended,
            tools=run.tools,
        )
    )
