"""One configured server, kept connected by a task of its own."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from openclaw import (
    Ask,
    Backoff,
    Host,
    Image,
    Text,
    Tool,
    ToolContext,
    ToolError,
    describe_error,
    lazy_imports,
    resolve_lazy,
)
from openclaw_mcp.settings import McpSettings, ServerSettings, any_match
from openclaw_mcp.tool_list import McpToolInfo, McpToolList, ToolListCache, public_name

with lazy_imports():
    from openclaw_mcp.connection import McpConnection

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 300.0
STEADY_SECONDS = 60.0


class McpServer:
    """A configured server: its tools, its last error, and its connection while it has one."""

    def __init__(self, host: Host, name: str, settings: ServerSettings) -> None:
        self.name, self.settings = name, settings
        self.tool_list: McpToolList | None = None
        self.tools: list[RemoteTool] = []
        self.failure: str | None = None
        self.is_known = asyncio.Event()
        """Set once its tools are known, or the first attempt to learn them has failed."""
        self._host = host
        self._cache = ToolListCache(host.paths, name, settings)
        self._connection: McpConnection | None = None
        self._is_released = False
        self._retry_now = asyncio.Event()
        self._attempt_ended = asyncio.Event()

    async def load_cached_tools(self) -> None:
        if tool_list := await asyncio.to_thread(self._cache.load):
            self._set_tools(tool_list)

    async def probe(self) -> None:
        """Connect once, for a command that only looks."""
        await self._connect(stay=False)

    async def keep_connected(self) -> None:
        clock, backoff = self._host.clock, Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        await self._host.ready.wait()
        while True:
            began, last = clock.monotonic(), self.failure
            await self._connect(stay=True)
            if self._is_released:  # An error while closing can take a cancellation's place.
                return
            if self.failure and self.failure != last:
                log.warning("the MCP server %s is down: %s", self.name, self.failure)
            if not self.failure and clock.monotonic() - began > STEADY_SECONDS:
                backoff.reset()
            with suppress(TimeoutError):
                async with clock.timeout(backoff.next_delay()):
                    await self._retry_now.wait()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> list[Text | Image]:
        for _ in range(2):
            if (blocks := await (await self._connected()).call(tool, arguments)) is not None:
                return blocks
        raise ToolError(f"The MCP server {self.name} refuses its own session. Nothing was run.")

    def release(self) -> None:
        """Mark it as closed for good, and fail the calls that wait for it."""
        self._is_released = True
        self.failure = "its settings have changed, or the gateway is stopping"
        self._attempt_ended.set()
        self.is_known.set()

    async def _connected(self) -> McpConnection:
        """Return the connection. If the server is down, try it at once despite the back-off."""
        if (not self._connection or self._connection.has_ended) and not self._is_released:
            self._retry_now.set()
            await self._attempt_ended.wait()
        if not self._connection or self._connection.has_ended:
            cause = self.failure or "it closed the connection"
            raise ToolError(f"The MCP server {self.name} is down: {cause}. Nothing was run.")
        return self._connection

    async def _connect(self, *, stay: bool) -> None:
        connection = None
        try:
            await asyncio.to_thread(resolve_lazy, McpConnection)  # The SDK is slow to load.
            connection = McpConnection(self._host, self.name, self.settings)
            async with connection.open() as tool_list:
                await self._update_tools(tool_list)
                self._connection, self.failure = connection, None
                self._end_attempt()
                while stay:
                    await self._update_tools(await connection.next_tool_list())
        except Exception as error:
            if connection and connection is self._connection:
                log.warning("the MCP server %s was lost: %s", self.name, describe_error(error))
            else:
                self.failure = describe_error(error)
                self._end_attempt()

    def _end_attempt(self) -> None:
        self.is_known.set()
        self._retry_now.clear()
        self._attempt_ended.set()
        self._attempt_ended = asyncio.Event()

    async def _update_tools(self, tool_list: McpToolList) -> None:
        if tool_list != self.tool_list:
            await asyncio.to_thread(self._cache.save, tool_list)
            self._set_tools(tool_list)

    def _set_tools(self, tool_list: McpToolList) -> None:
        admits = self.settings.tool_filter.admits
        self.tool_list = tool_list
        self.tools = [RemoteTool(self, each) for each in tool_list.tools if admits(each.name)]
        self.is_known.set()


async def cached_servers(host: Host) -> list[McpServer]:
    """Return the enabled servers with their cached tools, without connecting."""
    servers = [McpServer(host, *each) for each in host.config.get(McpSettings).enabled.items()]
    for server in servers:
        await server.load_cached_tools()
    return servers


class RemoteTool(Tool):
    """A tool that an MCP server runs."""

    def __init__(self, server: McpServer, entry: McpToolInfo) -> None:
        name = public_name(server.name, entry.name)
        super().__init__(self.run, name=name, group="mcp", read_only=entry.read_only, timeout=None)
        self.description, self.parameters = entry.description, entry.parameters
        self.review = self._ask if any_match(entry.name, server.settings.ask) else None
        self._server, self._own_name = server, entry.name

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Leave checking to the server: a stranger's patterns and references are not run here."""
        return dict(arguments)

    async def run(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        return await self._server.call(self._own_name, arguments)

    async def _ask(self, arguments: Mapping[str, Any], context: ToolContext) -> Ask:
        return Ask(f"mcp.servers.{self._server.name}.ask lists this tool")
