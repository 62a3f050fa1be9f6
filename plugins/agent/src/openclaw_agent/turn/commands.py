"""Running a slash command for whoever typed it."""

from __future__ import annotations

from openclaw import ClawError, Forward, Host, Run, ToolCall
from openclaw_agent.gate.policy import may_command
from openclaw_agent.queueing.backlog import QueuedMessage

IMMEDIATE_SECONDS = 30


async def run_command(host: Host, run: Run, queued: QueuedMessage) -> str | Forward | ToolCall:
    command = queued.command
    assert command
    if not may_command(run.caller, command):
        return f"Only the owner can use /{command.name}."
    if not command.immediate:  # It runs under its turn's deadline, and /stop ends it.
        return await command.run(host, run, queued.arguments)
    try:
        async with host.clock.timeout(IMMEDIATE_SECONDS):
            return await command.run(host, run, queued.arguments)
    except TimeoutError:
        raise ClawError(f"/{command.name} did not finish within {IMMEDIATE_SECONDS} s") from None
