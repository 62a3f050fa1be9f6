"""One connection to a server. The SDK's task groups must be entered and left in one task."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from importlib.metadata import version
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from openclaw import ClawError, Host, Image, Text, ToolError, describe_error
from openclaw_commons.tasks import in_background
from openclaw_commons.text import one_line
from openclaw_mcp.results import blocks_of
from openclaw_mcp.settings import ServerSettings
from openclaw_mcp.tool_list import McpToolInfo, McpToolList
from openclaw_mcp.transports import McpTransport

MAX_TOOLS = 1000
MAX_PAGES = 100

_CLIENT_INFO = types.Implementation(name="openclaw", version=version("openclaw-mcp"))


class McpConnection:
    """A session with a server, from connecting until it ends."""

    def __init__(self, host: Host, name: str, settings: ServerSettings) -> None:
        self._host, self._name, self._settings = host, name, settings
        self._transport = McpTransport(host, name, settings)
        self._transport.on_end = self.end
        self._changed = asyncio.Event()
        self._client = Client(
            self._transport.open(),
            client_info=_CLIENT_INFO,
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )
        self.has_ended = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[McpToolList]:
        """Connect and list the tools. Any failure, then or later, comes out as a `ClawError`."""
        clock, seconds = self._host.clock, self._settings.connection_timeout_ms / 1000
        try:
            async with asyncio.timeout(None) as deadline:
                cancel_timer = clock.call_later(seconds, lambda: deadline.reschedule(0))
                try:
                    async with self._client:
                        tool_list = await self._list()
                        cancel_timer()
                        async with self._listening():
                            yield tool_list
                finally:
                    cancel_timer()
        except Exception as error:
            self.has_ended = True
            await self._transport.read_last_errors()
            late = f"it did not answer within {seconds:g} s (connectionTimeoutMs)"
            raise ClawError(self._explain(late if deadline.expired() else error)) from None
        finally:
            self.has_ended = True

    def end(self) -> None:
        self.has_ended = True
        self._changed.set()

    async def next_tool_list(self) -> McpToolList:
        """Wait for the tools to change. It raises when the connection ends."""
        await self._changed.wait()
        self._changed.clear()
        if self.has_ended:
            raise ClawError("it closed the connection")
        async with self._host.clock.timeout(self._settings.request_timeout_ms / 1000):
            return await self._list()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> list[Text | Image] | None:
        """Call a tool. None means that the session had expired, and the call did not run."""
        seconds = self._settings.request_timeout_ms / 1000
        try:
            async with self._host.clock.timeout(seconds):
                result = await self._client.call_tool(tool, dict(arguments))
        except TimeoutError:
            raise ToolError(f"It timed out after {seconds:g} s; its outcome is unknown.") from None
        except ConnectionClosedError:
            self.end()
            raise ToolError(
                f"The MCP server {self._name} went away during the call; its outcome is unknown."
            ) from None
        except MCPError as error:
            if rejected := self._transport.rejected_calls:
                self.end()
            if (tool, arguments) in rejected:  # Any other call may have been run.
                return None
            status = self._error_detail if self._settings.url else ""
            raise ToolError(f"The MCP server {self._name} says: {error.message}{status}") from None
        return await asyncio.to_thread(blocks_of, result)

    async def _list(self) -> McpToolList:
        entries: list[McpToolInfo] = []
        cursor = None
        for _ in range(MAX_PAGES if self._client.server_capabilities.tools else 0):
            page = await self._client.list_tools(cursor=cursor)
            entries += map(_entry, page.tools)
            if len(entries) > MAX_TOOLS:
                raise ClawError(f"it lists more than {MAX_TOOLS} tools")
            if not (cursor := page.next_cursor):
                break
        if cursor:
            raise ClawError(f"its list of tools goes on for more than {MAX_PAGES} pages")
        return await asyncio.to_thread(McpToolList.of, entries)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[None]:
        """Subscribe to changes, which servers of the 2026 protocol send only on request."""

        async def listen() -> None:
            with suppress(Exception):  # Older servers refuse, and tell us anyway.
                async with self._client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

        tools = self._client.server_capabilities.tools
        async with in_background(listen()) if tools and tools.list_changed else nullcontext():
            yield

    def _explain(self, cause: BaseException | str) -> str:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, ConnectionClosedError):
            cause = "it closed the connection"
        text = cause if isinstance(cause, str) else describe_error(cause)
        return one_line(self._host.secrets.redact(text + self._error_detail), 500)

    @property
    def _error_detail(self) -> str:
        return f" ({detail})" if (detail := self._transport.error_detail) else ""


def _entry(tool: types.Tool) -> McpToolInfo:
    return McpToolInfo(
        name=tool.name,
        description=tool.description or tool.title or tool.name,
        parameters=tool.input_schema,
        read_only=bool(tool.annotations and tool.annotations.read_only_hint),
    )
