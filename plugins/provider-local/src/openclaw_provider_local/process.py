"""Starts the model's server when it is used, and ends it when idle to give its memory back."""

from __future__ import annotations

import asyncio
import json
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from openclaw import Endpoint, Host, ModelError
from openclaw_commons.text import one_line
from openclaw_commons.workers import worker_process
from openclaw_provider_local.settings import LocalSettings

SILENT_SECONDS = 1200
"""A slow processor takes minutes to read a full window."""

# Threads that spin as they wait make it many times slower beside any other busy program.
_ENV = {"OMP_WAIT_POLICY": "passive"}


class ServerProcess:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._turn = asyncio.Lock()
        self._cleanups = AsyncExitStack()
        self._running: tuple[str, asyncio.subprocess.Process, Endpoint] | None = None
        self._idle: asyncio.Task[None] | None = None
        host.on_stop(self._stop)

    @asynccontextmanager
    async def use(self, file: Path, window: int) -> AsyncIterator[Endpoint]:
        """Have the server to oneself. Two requests at once would be no faster."""
        settings = self._host.config.get(LocalSettings).builtin_model
        options = json.dumps({"file": str(file), "window": window, "threads": settings.threads})
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                yield await self._ready(options)
            finally:
                ending = self._stop_after(settings.idle_minutes * 60)
                self._idle = self._host.tasks.spawn("idle built-in model", ending)

    async def _ready(self, options: str) -> Endpoint:
        if self._running and self._running[0] == options and self._running[1].returncode is None:
            return self._running[2]
        await self._stop()
        starting = worker_process(self._host, f"{__package__}.server", _ENV)
        process = await self._cleanups.enter_async_context(starting)
        assert process.stdin and process.stdout and process.stderr
        errors = asyncio.create_task(_last_lines(process.stderr))
        process.stdin.write(f"{options}\n".encode())
        async for line in process.stdout:
            if line.startswith(b'{"url"'):  # A library may have printed before it.
                hello = json.loads(line)
                endpoint = Endpoint(f"{hello['url']}/v1", hello["key"], idle_seconds=SILENT_SECONDS)
                self._running = options, process, endpoint
                return endpoint
        reason = _why_ended(await process.wait(), await errors)
        raise ModelError("invalid", f"it did not start: {reason}. `claw setup` adds another model")

    async def _stop_after(self, seconds: float) -> None:
        await self._host.clock.sleep(seconds)
        async with self._turn:
            await self._stop()

    async def _stop(self) -> None:
        self._running = None
        await self._cleanups.aclose()


async def _last_lines(stream: asyncio.StreamReader) -> str:
    """Read to the end, since a full pipe would stall the server."""
    tail = b""
    while piece := await stream.read(2**16):
        tail = (tail + piece)[-1000:]
    return tail.decode(errors="replace")


def _why_ended(status: int, errors: str) -> str:
    if status == -signal.SIGILL:
        return "this processor lacks instructions that it needs, such as AVX2"
    if status == -9:
        return "the system killed it, most likely for want of memory"
    return one_line(errors, 1000) or f"it ended with status {status}"
