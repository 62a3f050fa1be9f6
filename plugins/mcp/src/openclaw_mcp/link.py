"""One connection to a server. The SDK's task groups must be entered and left in one task."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from openclaw import ClawError, Host, Image, Text, ToolError, describe_error
from openclaw_commons.text import one_line
from openclaw_mcp.catalogue import Catalogue, Entry
from openclaw_mcp.results import blocks_of
from openclaw_mcp.settings import ServerSettings
from openclaw_mcp.transports import Wire

MAX_TOOLS = 1000
MAX_PAGES = 100

_US = types.Implementation(name="openclaw", version=version("openclaw-mcp"))


class Link:
    def __init__(self, host: Host, name: str, settings: ServerSettings) -> None:
        self._host, self._name, self._settings = host, name, settings
        self._wire = Wire(host, name, settings)
        self._wire.on_end = self.end
        self._news = asyncio.Event()
        self._client = Client(
            self._wire.open(),
            client_info=_US,
            message_handler=self._hear,
            validate_tool_results=False,
            cache=None,
        )
        self.has_ended = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Catalogue]:
        """Connect and list the tools. Any failure, then or later, comes out as a `ClawError`."""
        clock, seconds = self._host.clock, self._settings.connection_timeout_ms / 1000
        try:
            async with asyncio.timeout(None) as deadline:
                disarm = clock.call_later(seconds, lambda: deadline.reschedule(0))
                try:
                    async with self._client:
                        catalogue = await self._list()
                        disarm()
                        async with self._listening():
                            yield catalogue
                finally:
                    disarm()
        except Exception as error:
            self.has_ended = True
            await self._wire.read_last_errors()
            late = f"it did not answer within {seconds:g} s (connectionTimeoutMs)"
            raise ClawError(self._explain(late if deadline.expired() else error)) from None
        finally:
            self.has_ended = True

    def end(self) -> None:
        self.has_ended = True
        self._news.set()

    async def next_catalogue(self) -> Catalogue:
        """Wait for the tools to change. It raises when the connection ends."""
        await self._news.wait()
        self._news.clear()
        if self.has_ended:
            raise ClawError("it closed the connection")
        async with self._host.clock.timeout(self._settings.request_timeout_ms / 1000):
            return await self._list()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> list[Text | Image] | None:
        """Return None if the session had expired, so that the call was certainly not run."""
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
            if self._wire.turned_away:
                self.end()
            if (tool, arguments) in self._wire.turned_away:  # Any other call may have been run.
                return None
            status = f" ({self._wire.clue})" if self._settings.url and self._wire.clue else ""
            raise ToolError(f"The MCP server {self._name} says: {error.message}{status}") from None
        return await asyncio.to_thread(blocks_of, result)

    async def _list(self) -> Catalogue:
        entries: list[Entry] = []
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
        return await asyncio.to_thread(Catalogue.of, entries)

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._news.set()

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[None]:
        """Servers of the 2026 protocol tell of changes only to those who subscribe."""

        async def listen() -> None:
            with suppress(Exception):  # Older servers refuse, and tell us anyway.
                async with self._client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._news.set()

        tools = self._client.server_capabilities.tools
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(listen())] if tools and tools.list_changed else []
            yield
            for task in tasks:
                task.cancel()

    def _explain(self, cause: BaseException | str) -> str:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, ConnectionClosedError):
            cause = "it closed the connection"
        text = cause if isinstance(cause, str) else describe_error(cause)
        clue = f" ({self._wire.clue})" if self._wire.clue else ""
        return one_line(self._host.secrets.redact(text + clue), 500)


def _entry(tool: types.Tool) -> Entry:
    return Entry(
        name=tool.name,
        description=tool.description or tool.title or tool.name,
        parameters=tool.input_schema,
        read_only=bool(tool.annotations and tool.annotations.read_only_hint),
    )
