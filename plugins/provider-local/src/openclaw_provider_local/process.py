"""Starts the model's server when it is used, and ends it when idle to give its memory back."""

import asyncio
import json
import re
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from openclaw import Endpoint, Host, ModelError
from openclaw_commons.processes import ChildProcess, OutputTail, start_process
from openclaw_commons.tasks import first_to_finish
from openclaw_commons.text import one_line
from openclaw_commons.workers import worker_argv, worker_env
from openclaw_provider_local.settings import LocalSettings

IDLE_SECONDS = 1200
"""A slow processor takes minutes to read a full window."""

# Threads that spin as they wait make it many times slower beside any other busy program.
_ENV = {"OMP_WAIT_POLICY": "passive"}
_READY_LINE = re.compile(rb'^\{"url".*\n', re.MULTILINE)  # A library may print before it.


class ServerProcess:
    """The child process that serves the built-in model, to one request at a time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = asyncio.Lock()
        self._cleanups = AsyncExitStack()
        self._running: tuple[str, ChildProcess, Endpoint] | None = None
        self._idle: asyncio.Task[None] | None = None
        host.on_stop(self._stop)

    @asynccontextmanager
    async def use(self, file: Path, window: int) -> AsyncIterator[Endpoint]:
        """Yield the server's address, for exclusive use. Two requests at once are no faster."""
        settings = self._host.config.get(LocalSettings).builtin_model
        options = json.dumps({"file": str(file), "window": window, "threads": settings.threads})
        async with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                yield await self._ready(options)
            finally:
                ending = self._stop_after(settings.idle_minutes * 60)
                self._idle = self._host.tasks.spawn("idle built-in model", ending)

    async def _ready(self, options: str) -> Endpoint:
        if self._running and self._running[0] == options and self._running[1].code is None:
            return self._running[2]
        await self._stop()
        output, errors, is_ready = OutputTail(2**16), OutputTail(1000), asyncio.Event()

        def on_stdout(data: bytes) -> None:
            if not is_ready.is_set():
                output.add(data)
                if _READY_LINE.search(output.data):
                    is_ready.set()

        process = await self._cleanups.enter_async_context(
            start_process(
                worker_argv(f"{__package__}.server"),
                env=worker_env(self._host) | _ENV,
                on_stdout=on_stdout,
                on_stderr=errors.add,
                takes_input=True,
            )
        )
        assert process.stdin
        process.stdin.write(f"{options}\n".encode())
        await first_to_finish(is_ready.wait(), process.exited.wait())
        if line := _READY_LINE.search(output.data):
            hello = json.loads(line[0])
            endpoint = Endpoint(f"{hello['url']}/v1", hello["key"], idle_seconds=IDLE_SECONDS)
            self._running = options, process, endpoint
            return endpoint
        await self._stop()  # This reads the last of its errors.
        reason = _why_ended(process.code, errors.data.decode(errors="replace"))
        raise ModelError("invalid", f"it did not start: {reason}. `claw setup` adds another model")

    async def _stop_after(self, seconds: float) -> None:
        await self._host.clock.sleep(seconds)
        async with self._lock:
            await self._stop()

    async def _stop(self) -> None:
        self._running = None
        await self._cleanups.aclose()


def _why_ended(status: int | None, errors: str) -> str:
    if status == -signal.SIGILL:
        return "this processor lacks instructions that it needs, such as AVX2"
    if status == -9:
        return "the system killed it, most likely for want of memory"
    return one_line(errors, 1000) or f"it ended with status {status}"
