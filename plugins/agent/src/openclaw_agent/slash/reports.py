"""Commands that report on the session, and change nothing."""

import json
from contextlib import suppress

from openclaw import ClawError, Host, PromptPart, Run
from openclaw_agent.context.prompt import system_prompt, take_snapshot
from openclaw_agent.context.small_prompt import for_small_model
from openclaw_agent.gate.policy import may_command, tools_for
from openclaw_agent.gate.sourced import as_offered
from openclaw_agent.replies.shaping import DisplayOptions
from openclaw_agent.runtime import queue_of
from openclaw_agent.sessions.view import size_of
from openclaw_commons.text import estimate_tokens


async def help_(host: Host, run: Run, arguments: str) -> str:
    commands = sorted(host.registry.slash_commands.items())
    return "\n".join(f"- /{name}: {c.help}" for name, c in commands if may_command(run.caller, c))


async def status(host: Host, run: Run, arguments: str) -> str:
    queue = queue_of(host, run)
    session, profile = queue.conversation.session, queue.conversation.profile
    options, usage = session.options, session.usage
    try:
        model = queue.conversation.model()
        name, window = model.ref, f" of {profile.window(model):,}"
    except ClawError as error:
        name, window = f"none ({error})", ""
    display = DisplayOptions.of(options, profile.options)
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    lines = [
        f"- Session: {session.key}, since {profile.local_time(session.started_at):%a %H:%M}",
        f"- Model: {name}",
        f"- Context: {session.context_tokens:,}{window} tokens",
        f"- Used: {usage.total - usage.output:,} in ({usage.cache_read:,} cached), "
        f"{usage.output:,} out, {cost}",
        f"- Thinking: {queue.conversation.thinking}; "
        f"verbose: {display.verbose}; trace: {'on' if display.trace else 'off'}",
        f"- Queue: {queue.rules(run.caller.source_channel).mode}; "
        f"{'running' if queue.turn else 'idle'}, {len(queue.backlog.items)} waiting",
    ]
    return "\n".join(lines)


async def context(host: Host, run: Run, arguments: str) -> str:
    conversation = queue_of(host, run).conversation
    transcript = await conversation.transcript()
    snapshot = transcript.snapshot or await take_snapshot(host, run)
    parts, profile = list(snapshot.parts), conversation.profile
    offered = list(tools_for(host, profile, run, await as_offered(host, snapshot.tools)).values())
    with suppress(ClawError):
        if conversation.model().small:
            parts, offered = for_small_model(parts, offered, profile, run)
    schemas = {
        tool.name: json.dumps([tool.name, tool.description, tool.parameters], separators=(",", ":"))
        for tool in offered
    }
    system, tools = system_prompt(parts), "".join(schemas.values())
    history = transcript.view.messages
    history_tokens = sum(map(size_of, history))
    is_detailed = arguments.lower() in ("detail", "list")
    lines = [
        f"- System prompt: {len(system):,} characters, about {estimate_tokens(system):,} tokens"
    ]
    lines += (f"  - {_sizes(part)}" for part in parts if is_detailed)
    lines.append(f"- Tools: {len(tools):,} characters, about {estimate_tokens(tools):,} tokens")
    lines += (f"  - {name}: {len(text):,}" for name, text in schemas.items() if is_detailed)
    lines.append(f"- History: {len(history)} messages, about {history_tokens:,} tokens")
    lines.append(f"- In all: about {estimate_tokens(system + tools) + history_tokens:,} tokens")
    if not is_detailed:
        lines.append("\n`/context detail` shows each file and tool.")
    return "\n".join(lines)


def _sizes(part: PromptPart) -> str:
    if part.raw_chars is None:
        return f"{part.name}: {len(part.text):,}"
    cut = " (truncated)" if part.raw_chars > len(part.text) else ""
    return f"{part.name}: {part.raw_chars:,} raw, {len(part.text):,} injected{cut}"
