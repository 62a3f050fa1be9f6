"""The `cron` tool, as the model sees it. What it does is in `tool_actions`."""

from __future__ import annotations

import asyncio
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from openclaw import ClawError, Tool, ToolContext, ToolError, lazy_imports, resolve_lazy
from openclaw_scheduler.service import SCHEDULER

with lazy_imports():
    from openclaw_scheduler.job_input import JobInput
    from openclaw_scheduler.tool_actions import CronActions

_HIDDEN_ARGUMENTS = ("job", "patch")


async def cron(
    context: ToolContext,
    action: Literal["add", "list", "update", "remove", "run", "runs", "status"],
    message: Annotated[str | None, Field(description="What you will be told when due")] = None,
    at: Annotated[
        str | None, Field(description="Once: after a delay (20m) or at 2030-01-31T09:00")
    ] = None,
    every: Annotated[str | None, Field(description="An interval: 2h")] = None,
    cron: Annotated[str | None, Field(description="Five fields: 0 7 * * 1-5")] = None,
    tz: Annotated[str | None, Field(description="Only if not the user's zone")] = None,
    name: str | None = None,
    tools: Annotated[list[str] | None, Field(description="Limit it to these")] = None,
    enabled: bool | None = None,
    jobId: str | None = None,
    job: dict[str, Any] | None = None,
    patch: dict[str, Any] | None = None,
) -> str:
    """Schedule reminders and recurring jobs. To add one, give message and one of at, every, cron.
    Your reply when it is due goes to this chat."""
    await asyncio.to_thread(resolve_lazy, CronActions)
    job_input = JobInput(message=message, at=at, every=every, cron=cron, tz=tz, name=name)
    job_input = job_input.replace(tools=tools or None, enabled=enabled)
    try:
        actions = CronActions(await context.host.services[SCHEDULER].manager(), context.run)
        return await actions.handle(action, jobId, job_input, job or patch or {})
    except ClawError as error:
        raise ToolError(str(error)) from None


class _CronTool(Tool):
    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Hide upstream's nested arguments: they work, for skills that use them, at no tokens."""
        schema = super().parameters
        shown = {
            key: each for key, each in schema["properties"].items() if key not in _HIDDEN_ARGUMENTS
        }
        return schema | {"properties": shown}


CRON = _CronTool(
    cron,
    group="automation",
    examples={
        "Remind me to rest in 20 minutes": {"action": "add", "at": "20m", "message": "Rest"},
        "Every day at 7pm, say run": {"action": "add", "cron": "0 19 * * *", "message": "Run"},
        "In 2 hours remind me to eat": {"action": "add", "at": "2h", "message": "Eat"},
        "Each Monday at 6 wake me": {"action": "add", "cron": "0 6 * * 1", "message": "Wake up"},
        "Show my reminders": {"action": "list"},
    },
)
