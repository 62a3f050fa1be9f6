"""`claw mcp`."""

import asyncio
from typing import Any

import click

from openclaw_commons.console import echo, echo_json, echo_table, json_option, loaded_host
from openclaw_commons.text import one_line
from openclaw_mcp.checks import probe_servers
from openclaw_mcp.settings import McpSettings


@click.group()
def mcp() -> None:
    """Look at the MCP servers under mcp.servers in the config."""


@mcp.command("list")
@json_option
def list_servers(as_json: bool) -> None:
    """Connect to each server, and show its tools. It exits with 1 if any is down."""
    servers = asyncio.run(_look())
    if as_json:
        echo_json({"servers": servers})
    elif not servers:
        echo("No MCP server is configured. Add one under mcp.servers, for example:")
        echo("  claw config set mcp.servers.time '{command: uvx, args: [mcp-server-time]}'")
    for each in () if as_json else servers:
        cause = f": {each['error']}" if each["error"] else ""
        echo(f"{each['name']} ({each['transport']}) is {each['state']}{cause}")
        rows = [(tool["name"], one_line(tool["description"], 70)) for tool in each["tools"]]
        echo_table(rows, indent="  ")
    if any(each["error"] for each in servers):
        raise click.exceptions.Exit(1)


async def _look() -> list[dict[str, Any]]:
    async with loaded_host() as host:
        found = {server.name: server for server in await probe_servers(host)}
        return [
            {
                "name": name,
                "transport": settings.kind,
                "state": "disabled" if not server else "down" if server.failure else "up",
                "error": server and server.failure,
                "tools": [
                    {"name": tool.name, "description": tool.description}
                    for tool in (server.tools if server else ())
                ],
            }
            for name, settings in host.config.get(McpSettings).servers.items()
            for server in [found.get(name)]
        ]
