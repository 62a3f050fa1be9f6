"""Heavy work on a stranger's bytes, in a process that can be killed and gives its memory back."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any

from openclaw import ClawError, Host, describe_error
from openclaw_commons.processes import run_process
from openclaw_commons.text import one_line

_INHERITED = ("HOME", "USERPROFILE", "PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "PYTHONPATH")


def worker_argv(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P: nothing is imported from the current folder.


def worker_env(host: Host) -> dict[str, str]:
    """Return the few variables that Python needs, which hold none of our keys."""
    return {name: host.env[name] for name in _INHERITED if name in host.env}


async def run_worker(
    host: Host, module: str, data: bytes, options: Mapping[str, Any], env: Mapping[str, str] = {}
) -> Any:
    """Run a module that calls `serve`, and return its answer. Cancelling this kills it."""
    request = json.dumps(options).encode() + b"\n" + data
    code, output, errors = await run_process(
        host.clock, worker_argv(module), env={**worker_env(host), **env}, stdin=request
    )
    if code:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ClawError(one_line(cause, 500) or f"{module} ended with status {code}")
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
