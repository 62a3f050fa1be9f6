"""Run a program in a process group of its own, which never outlives its caller or this process.

`run_process` collects a program's output. `start_process`, which it is built on, streams it.
"""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from openclaw import Clock

MAX_OUTPUT_BYTES = 64 * 2**20

# These wait for the operating system, so they run on real time.
FLUSH_SECONDS = 0.25
GRACE_SECONDS = 1.0


class ProcessResult(NamedTuple):
    """How a program ended, and the end of what it printed."""

    code: int | None
    """None if it timed out. Below zero, the signal that ended it."""
    stdout: bytes
    stderr: bytes


class OutputTail:
    """Keeps the last `limit` bytes of a stream."""

    def __init__(self, limit: int) -> None:
        self.data = bytearray()
        self._limit = limit

    def add(self, data: bytes) -> None:
        self.data += data
        del self.data[: -self._limit]


class ChildProcess:
    """A program that `start_process` runs."""

    def __init__(self, transport: asyncio.SubprocessTransport, exited: asyncio.Event) -> None:
        self.exited = exited
        self.stdin = cast(asyncio.WriteTransport | None, transport.get_pipe_transport(0))
        """None unless it was started with `takes_input`."""
        self.had_leftovers = False
        """After the block: whether anything in its group was still running, and was ended."""
        self._transport = transport

    @property
    def code(self) -> int | None:
        """None while it runs. Below zero, the signal that ended it."""
        return self._transport.get_returncode()


async def run_process(
    clock: Clock,
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes | None = None,
    seconds: float | None = None,
    max_output: int = MAX_OUTPUT_BYTES,
) -> ProcessResult:
    """Run a program until it exits or `seconds` pass, keeping `max_output` bytes of each stream.

    Raises `OSError` or `ValueError` if it cannot start.
    """
    out, err = OutputTail(max_output), OutputTail(max_output)
    async with start_process(
        argv, env=env, cwd=cwd, on_stdout=out.add, on_stderr=err.add, takes_input=stdin is not None
    ) as process:
        if process.stdin:
            process.stdin.write(stdin or b"")
            process.stdin.close()
        with suppress(TimeoutError):
            async with nullcontext() if seconds is None else clock.timeout(seconds):
                await process.exited.wait()
        code = process.code
    return ProcessResult(code, bytes(out.data), bytes(err.data))


@asynccontextmanager
async def start_process(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    on_stdout: Callable[[bytes], None],
    on_stderr: Callable[[bytes], None] | None = None,
    takes_input: bool = False,
) -> AsyncIterator[ChildProcess]:
    """Run a program during the block. Without `on_stderr`, its errors are part of its output.

    When the block ends, the group is asked to end and is killed a second later. On an error or
    a cancellation it is killed at once. Raises `OSError` or `ValueError` if it cannot start.
    """
    transport, pipes = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Pipes({1: on_stdout, 2: on_stderr} if on_stderr else {1: on_stdout}),
        *argv,
        # With an input that stays open, programs such as rg would wait on it for ever.
        stdin=subprocess.PIPE if takes_input else subprocess.DEVNULL,
        stderr=subprocess.PIPE if on_stderr else subprocess.STDOUT,
        cwd=cwd,
        env=env,
        **OWN_GROUP,
    )
    process, pid = ChildProcess(transport, pipes.exited), transport.get_pid()
    with closing(transport):
        try:
            async with lifeline(pid):
                yield process
                if pipes.exited.is_set():
                    await _wait_for(FLUSH_SECONDS, pipes.drained)
                process.had_leftovers = await signal_group(pid, force=False)
                if process.had_leftovers:
                    await _wait_for(GRACE_SECONDS, pipes.exited, pipes.drained)
                    await signal_group(pid, force=True)
        except BaseException:
            await signal_group(pid, force=True)
            raise
        finally:
            await _wait_for(GRACE_SECONDS, pipes.exited)


class _Pipes(asyncio.SubprocessProtocol):
    """Tells an exit from the end of the output, which a grandchild can hold open for ever."""

    def __init__(self, readers: dict[int, Callable[[bytes], None]]) -> None:
        self.exited, self.drained = asyncio.Event(), asyncio.Event()
        self._readers = readers

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._readers[fd](data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._readers.pop(fd, None)
        if not self._readers:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()


async def _wait_for(seconds: float, *events: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for event in events:
                await event.wait()


if sys.platform != "win32":
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}

    async def signal_group(pid: int, *, force: bool) -> bool:
        """Return whether any process was left to get the signal."""
        try:
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    @asynccontextmanager
    async def lifeline(pid: int) -> AsyncIterator[None]:
        """Have the group killed if this process dies: a watcher sees its input close."""
        watcher = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", f"read released || kill -s KILL -- -{pid}"),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            **OWN_GROUP,
        )
        try:
            yield
        finally:
            await watcher.communicate(b"\n")

else:
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    async def signal_group(pid: int, *, force: bool) -> bool:
        killer = await asyncio.create_subprocess_exec(
            *("taskkill.exe", "/T", "/F", "/PID", str(pid)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return await killer.wait() == 0

    @asynccontextmanager
    async def lifeline(pid: int) -> AsyncIterator[None]:
        yield


def limit_own_memory(size: int) -> None:
    """Have allocations beyond so many bytes fail. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource  # noqa: PLC0415

        with suppress(ValueError):  # It is held to less already.
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))
