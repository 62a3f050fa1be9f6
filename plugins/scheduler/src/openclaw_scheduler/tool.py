"""The `cron` tool, as the model sees it. What it does is in `requests`."""

from __future__ import annotations

import asyncio
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any, Literal

from pydantic import Field

from openclaw import Tool, ToolContext

_UPSTREAMS = ("job", "patch")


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
    requests = await asyncio.to_thread(import_module, "openclaw_scheduler.requests")
    wishes = requests.Wishes(
        message=message, at=at, every=every, cron=cron, tz=tz, name=name, tools=tools or None
    ).replace(enabled=enabled)
    return str(await requests.answer(context, action, jobId, wishes, job or patch or {}))


class _CronTool(Tool):
    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Upstream's nested arguments work, for skills that use them, but cost no tokens."""
        schema = super().parameters
        shown = {key: each for key, each in schema["properties"].items() if key not in _UPSTREAMS}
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
