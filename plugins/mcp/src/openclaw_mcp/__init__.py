"""Tools from MCP servers."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Service, Settings, ToolSource
    from openclaw_mcp import pool, settings
    from openclaw_mcp.checks import check_servers
    from openclaw_mcp.cli import mcp


@hookimpl
def register_commands() -> list[Command]:
    return [Command("mcp", "Look at the MCP servers and their tools.", mcp)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.McpSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(pool.POOL, pool.open_pool)]


@hookimpl
async def register_tool_sources() -> list[ToolSource]:
    return [ToolSource("mcp", pool.list_tools)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("mcp", check_servers)]


@hookimpl
async def config_changed(host: Host) -> None:
    if servers := host.services.get(pool.POOL):
        await servers.follow_config()
