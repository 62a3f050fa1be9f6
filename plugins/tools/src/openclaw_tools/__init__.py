"""File and shell tools for OpenClaw agents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import MASK, hookimpl

if TYPE_CHECKING:
    from openclaw import Block, Check, Host, Run, Service, SessionInfo, Settings, Tool, ToolCall


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_tools.settings import ToolSettings

    return ToolSettings


@hookimpl
async def register_tools() -> list[Tool]:
    from openclaw_tools.files import FileTools
    from openclaw_tools.shell import shell_tools

    return [*FileTools().tools(), *shell_tools()]


@hookimpl
async def register_services() -> list[Service[Any]]:
    from openclaw import Service
    from openclaw_tools.jobs import JOBS, open_jobs

    return [Service(JOBS, open_jobs)]


@hookimpl
async def before_tool_call(host: Host, call: ToolCall, run: Run) -> Block | None:
    if MASK not in str(call.arguments):
        return None
    from openclaw_tools.masks import judge

    return await judge(host, call, run)


@hookimpl
async def gateway_start(host: Host) -> None:
    from openclaw_tools.jobs import JOBS

    await host.services[JOBS].report_leftovers()


# Before the agent's own hook, which may end its runs.
@hookimpl(priority=100)
async def gateway_stop(host: Host) -> None:
    from openclaw_tools.jobs import JOBS

    host.services[JOBS].begin_stop()


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    from openclaw_tools.jobs import JOBS

    host.services[JOBS].end_session(session.session_id, reason)


@hookimpl
async def register_checks() -> list[Check]:
    from openclaw_commons.versions import version_check

    return [version_check("jobs.sqlite", "openclaw_tools.reports:MIGRATIONS")]
