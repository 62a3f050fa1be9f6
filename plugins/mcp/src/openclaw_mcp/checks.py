"""Looking at the servers from a command, on connections of its own."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from openclaw import Finding, Host, did_you_mean
from openclaw_mcp.server import Server
from openclaw_mcp.settings import McpSettings, any_match

DOCTOR_SECONDS = 15  # Within the doctor's own patience, so one server hides no other's finding.
MOST_THAT_PROVIDERS_TAKE = 100  # OpenAI's limit is 128, and the built-in tools count too.


async def remembered(host: Host) -> list[Server]:
    servers = [Server(host, *each) for each in host.config.get(McpSettings).enabled.items()]
    for server in servers:
        await server.recall()
    return servers


async def probed(host: Host, seconds: float | None = None) -> list[Server]:
    async def probe(server: Server) -> None:
        server.trouble = "it is slow to answer; `claw mcp list` waits longer"
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await server.probe()

    servers = await remembered(host)
    await asyncio.gather(*map(probe, servers))
    return servers


async def check(host: Host) -> list[Finding]:
    servers = await probed(host, DOCTOR_SECONDS)
    findings = [_finding(server) for server in servers]
    if (count := sum(len(server.tools) for server in servers)) > MOST_THAT_PROVIDERS_TAKE:
        message = f"{count} MCP tools go with every request, and some providers take 128 in all"
        findings.append(Finding("warning", message, "Keep fewer with a server's toolFilter."))
    return findings or [Finding("ok", "no MCP server is configured")]


def _finding(server: Server) -> Finding:
    key = f"mcp.servers.{server.name}"
    if server.trouble:
        fix = f"Start the server, correct {key}, or set its enabled to false."
        return Finding("warning", f"{server.name} is down: {server.trouble}", fix)
    left_out = server.catalogue.left_out if server.catalogue else ()
    if names := ", ".join(filter(server.settings.tool_filter.admits, left_out)):
        message = f"{server.name}: the schemas of these tools are invalid or too big: {names}"
        return Finding("warning", message, f"Update the server, or use {key}.toolFilter.exclude.")
    tools = [*left_out, *(each.name for each in server.catalogue.tools)] if server.catalogue else []
    rules = server.settings.tool_filter
    for pattern in (*server.settings.ask, *rules.include, *rules.exclude):
        if not any(any_match(name, (pattern,)) for name in tools):
            message = f"{key} names {pattern!r}, which matches none of its tools."
            return Finding(
                "warning", message + did_you_mean(pattern, tools), "Correct or remove it."
            )
    return Finding("ok", f"{server.name} offers {len(server.tools)} tools")
