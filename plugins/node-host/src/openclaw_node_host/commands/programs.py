"""Run a program for a device command, with no secret in its environment or its output."""

import asyncio
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from openclaw import Host, RpcError
from openclaw_commons.environment import inherited_env
from openclaw_commons.processes import run_process

SYSTEM: str = sys.platform

MAX_OUTPUT_CHARS = 200_000
"""Of each stream, whose end is kept."""
# Enough for that many characters, so that a secret which this cuts in half is far from them.
_KEPT_BYTES = 5 * MAX_OUTPUT_CHARS

PROBE_SECONDS = 5


@dataclass(frozen=True)
class ProgramResult:
    """How a program ended, and its redacted output."""

    code: int | None
    """None if it timed out. Below zero, the signal that ended it."""
    stdout: str
    stderr: str
    is_truncated: bool

    @property
    def failure_reason(self) -> str:
        if self.code is None:
            return "it took too long"
        return " ".join(self.stderr[-400:].split()) or f"it exited with code {self.code}"


async def find(host: Host, name: str) -> str | None:
    return await asyncio.to_thread(shutil.which, name, path=host.env.get("PATH"))


async def run(
    host: Host,
    argv: Sequence[str],
    seconds: float | None,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> ProgramResult:
    """With `seconds` of 0 or None there is no deadline. Raises `RpcError` if it cannot start."""
    env = {**await asyncio.to_thread(inherited_env, host), **(env or {})}
    try:
        done = await run_process(
            host.clock, argv, env=env, cwd=cwd, seconds=seconds or None, max_output=_KEPT_BYTES
        )
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise RpcError(f"{argv[0][:200]!r} could not start: {why}", code="UNAVAILABLE") from None
    out, err = (host.secrets.redact(d.decode(errors="replace")) for d in (done.stdout, done.stderr))
    is_truncated = max(len(out), len(err)) > MAX_OUTPUT_CHARS
    return ProgramResult(done.code, out[-MAX_OUTPUT_CHARS:], err[-MAX_OUTPUT_CHARS:], is_truncated)


async def succeeds(host: Host, argv: Sequence[str]) -> bool:
    try:
        return (await run(host, argv, PROBE_SECONDS)).code == 0
    except RpcError:
        return False
