"""File and shell tools for OpenClaw agents."""

from __future__ import annotations

from typing import Any

from openclaw import MASK, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Block, Check, Host, Run, Service, SessionInfo, Settings, Tool, ToolCall
    from openclaw_commons.versions import version_check
    from openclaw_tools import jobs, settings
    from openclaw_tools.files import FileTools
    from openclaw_tools.masks import review_masked_call
    from openclaw_tools.shell import shell_tools
    from openclaw_tools.store import MIGRATIONS


@hookimpl
def register_config() -> type[Settings]:
    return settings.ToolSettings


@hookimpl
async def register_tools() -> list[Tool]:
    return [*FileTools().tools(), *shell_tools()]


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(jobs.JOBS, jobs.open_jobs)]


@hookimpl
async def before_tool_call(host: Host, call: ToolCall, run: Run) -> Block | None:
    return await review_masked_call(host, call, run) if MASK in str(call.arguments) else None


@hookimpl
async def gateway_start(host: Host) -> None:
    await host.services[jobs.JOBS].report_leftovers()


# Before the agent's own hook, which may end its runs.
@hookimpl(priority=100)
async def gateway_stop(host: Host) -> None:
    host.services[jobs.JOBS].begin_stop()


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    host.services[jobs.JOBS].end_session(session.session_id, reason)


@hookimpl
async def register_checks() -> list[Check]:
    return [version_check("jobs.sqlite", MIGRATIONS)]
