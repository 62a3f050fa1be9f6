"""The servers that the config names."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from openclaw import Host, ServiceKey, Tool, lazy_imports
from openclaw_mcp.settings import McpSettings

with lazy_imports():
    from openclaw_mcp.server import McpServer, cached_servers

FIRST_LIST_SECONDS = 10.0
CLOSE_SECONDS = 8.0


class McpServerPool:
    """Keeps one connection to each enabled server, following the config."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._running: dict[str, tuple[McpServer, asyncio.Task[None]]] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._wait_until = 0.0

    async def follow_config(self) -> None:
        """Start and stop what has changed, without waiting for any server."""
        wanted = self._host.config.get(McpSettings).enabled
        for name, (server, _) in list(self._running.items()):
            if wanted.get(name) != server.settings:
                self._close(name)
        for name in [name for name in wanted if name not in self._running]:
            server = McpServer(self._host, name, wanted[name])
            await server.load_cached_tools()
            self._wait_until = self._host.clock.monotonic() + FIRST_LIST_SECONDS
            task = self._host.tasks.spawn(f"mcp {name}", self._run(server, set(self._closing)))
            self._running[name] = server, task

    async def tools(self) -> list[Tool]:
        """Return all tools. A session keeps its first ones, so wait a little for a new server."""
        servers = [server for server, _ in self._running.values()]
        unknown = [server for server in servers if not server.is_known.is_set()]
        if unknown and (seconds := self._wait_until - self._host.clock.monotonic()) > 0:
            with suppress(TimeoutError):
                async with self._host.clock.timeout(seconds):
                    for server in unknown:
                        await server.is_known.wait()
        return [tool for server in servers for tool in server.tools]

    async def aclose(self) -> None:
        for name in list(self._running):
            self._close(name)
        if self._closing:
            await asyncio.wait(self._closing, timeout=CLOSE_SECONDS)

    async def _run(self, server: McpServer, predecessors: set[asyncio.Task[None]]) -> None:
        if predecessors:  # The server that it replaces may hold a port or a lock.
            await asyncio.wait(predecessors, timeout=CLOSE_SECONDS)
        await server.keep_connected()

    def _close(self, name: str) -> None:
        server, task = self._running.pop(name)
        task.cancel()
        server.release()
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)


POOL = ServiceKey[McpServerPool]("mcp")


@asynccontextmanager
async def open_pool(host: Host) -> AsyncIterator[McpServerPool]:
    pool = McpServerPool(host)
    try:
        await pool.follow_config()
        yield pool
    finally:
        await pool.aclose()


async def list_tools(host: Host) -> list[Tool]:
    if pool := host.services.get(POOL):
        return await pool.tools()
    return [tool for server in await cached_servers(host) for tool in server.tools]
