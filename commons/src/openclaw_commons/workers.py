"""Heavy work on a stranger's bytes, in a process that can be killed and gives its memory back."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from subprocess import PIPE
from typing import Any

from openclaw import ClawError, Host, describe_error
from openclaw_commons.processes import OWN_GROUP, lifeline
from openclaw_commons.text import one_line

_INHERITED = ("HOME", "USERPROFILE", "PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "PYTHONPATH")


@asynccontextmanager
async def worker_process(
    host: Host, module: str, env: Mapping[str, str] = {}
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a module with pipes and none of our keys, until the block is left or we are killed."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module),  # -P: nothing is imported from the current folder.
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env={**{name: host.env[name] for name in _INHERITED if name in host.env}, **env},
        **OWN_GROUP,
    )
    try:
        async with lifeline(process.pid):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def run_worker(
    host: Host, module: str, data: bytes, options: Mapping[str, Any], env: Mapping[str, str] = {}
) -> Any:
    """Run a module that calls `serve`, and return its answer. Cancelling this kills it."""
    async with worker_process(host, module, env) as process:
        output, errors = await process.communicate(json.dumps(options).encode() + b"\n" + data)
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ClawError(one_line(cause, 500) or f"{module} ended with status {process.returncode}")
    return json.loads(output.splitlines()[-1])  # A library may have printed before it.


def serve(work: Callable[..., object]) -> None:
    """The worker's side: call `work(data, **options)`, which returns JSON data."""
    options = json.loads(sys.stdin.buffer.readline())
    try:
        answer = work(sys.stdin.buffer.read(), **options)
    except Exception as error:
        sys.stderr.buffer.write(
            f"\n{one_line(describe_error(error), 500)}".encode(errors="replace")
        )
        sys.exit(1)
    print(f"\n{json.dumps(answer)}")
