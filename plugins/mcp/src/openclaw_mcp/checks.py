"""Probe the servers for `claw doctor` and `claw mcp`, on connections of their own."""

import asyncio
from contextlib import suppress

from openclaw import Finding, Host, did_you_mean
from openclaw_mcp.server import McpServer, cached_servers
from openclaw_mcp.settings import any_match

DOCTOR_SECONDS = 15  # Under the doctor's own limit, so one server hides no other's finding.
MAX_ADVISED_TOOLS = 100  # OpenAI's limit is 128, and the built-in tools count too.


async def probe_servers(host: Host, seconds: float | None = None) -> list[McpServer]:
    async def probe(server: McpServer) -> None:
        server.failure = "it is slow to answer; `claw mcp list` waits longer"
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await server.probe()

    servers = await cached_servers(host)
    await asyncio.gather(*map(probe, servers))
    return servers


async def check_servers(host: Host) -> list[Finding]:
    servers = await probe_servers(host, DOCTOR_SECONDS)
    findings = [_finding(server) for server in servers]
    if (count := sum(len(server.tools) for server in servers)) > MAX_ADVISED_TOOLS:
        message = f"{count} MCP tools go with every request, and some providers take 128 in all"
        findings.append(Finding("warning", message, "Keep fewer with a server's toolFilter."))
    return findings or [Finding("ok", "no MCP server is configured")]


def _finding(server: McpServer) -> Finding:
    key = f"mcp.servers.{server.name}"
    if server.failure:
        fix = f"Start the server, correct {key}, or set its enabled to false."
        return Finding("warning", f"{server.name} is down: {server.failure}", fix)
    left_out = server.tool_list.left_out if server.tool_list else ()
    if names := ", ".join(filter(server.settings.tool_filter.admits, left_out)):
        message = f"{server.name}: the schemas of these tools are invalid or too big: {names}"
        return Finding("warning", message, f"Update the server, or use {key}.toolFilter.exclude.")
    tools = [*left_out, *(each.name for each in server.tool_list.tools)] if server.tool_list else []
    rules = server.settings.tool_filter
    for pattern in (*server.settings.ask, *rules.include, *rules.exclude):
        if not any(any_match(name, (pattern,)) for name in tools):
            message = f"{key} names {pattern!r}, which matches none of its tools."
            return Finding(
                "warning", message + did_you_mean(pattern, tools), "Correct or remove it."
            )
    return Finding("ok", f"{server.name} offers {len(server.tools)} tools")
