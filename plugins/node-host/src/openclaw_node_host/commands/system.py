"""`system.run`, `system.run.prepare` and `system.which`."""

import asyncio
import os
import re
import shlex
import subprocess
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import Field

from openclaw import Host, RpcError, Value
from openclaw_node_host.commands import programs

# With these, the program that runs would not be the one that the command names.
_RESERVED = re.compile(r"PATH|PATHEXT|COMSPEC|BASH_ENV|(LD|DYLD|BASH_FUNC)_.*", re.I | re.S)


class RunParams(Value):
    """Upstream's `rawCommand` is not read: what is shown is always made from what runs."""

    command: list[str] = Field(min_length=1)
    cwd: str = ""
    env: dict[str, str] = Field(default_factory=dict)
    timeout_ms: int = Field(default=0, ge=0, lt=2**31)
    agent_id: str | None = None
    session_key: str | None = None


class WhichParams(Value):
    bins: list[Annotated[str, Field(max_length=255)]] = Field(max_length=256)


async def prepare(host: Host, params: RunParams) -> dict[str, Any]:
    folder = await _checked(host, params)
    join = subprocess.list2cmdline if programs.SYSTEM == "win32" else shlex.join
    plan = {
        "argv": params.command,
        "cwd": str(folder),
        "commandText": join(params.command),
        "commandPreview": None,
        "agentId": params.agent_id,
        "sessionKey": params.session_key,
    }
    return {"plan": plan}


async def run(host: Host, params: RunParams) -> dict[str, Any]:
    folder, seconds = await _checked(host, params), params.timeout_ms / 1000
    error = None
    try:
        done = await programs.run(host, params.command, seconds, cwd=folder, env=params.env)
    except RpcError as failure:
        done, error = programs.ProgramResult(None, "", "", False), str(failure)
    return {
        "exitCode": done.code,
        "timedOut": done.code is None and not error,
        "success": done.code == 0,
        "stdout": done.stdout,
        "stderr": done.stderr,
        "error": error,
        "truncated": done.is_truncated,
    }


async def which(host: Host, params: WhichParams) -> dict[str, Any]:
    names = (name for name in params.bins if not re.search(r"[/\\\0]", name))
    return {"bins": {name: path for name in names if (path := await programs.find(host, name))}}


async def _checked(host: Host, params: RunParams) -> Path:
    """Return the folder to run in."""
    if reserved := next(filter(_RESERVED.fullmatch, params.env), None):
        raise RpcError(f"env may not set {reserved[:80]!r}, which changes what program runs")
    # Windows gives a batch file's arguments to cmd.exe, which would read commands in them.
    suffix = PureWindowsPath(params.command[0].rstrip(". ")).suffix.lower()
    if programs.SYSTEM == "win32" and suffix in (".bat", ".cmd"):
        raise RpcError('a batch file needs a shell; begin the command with "cmd.exe", "/c"')
    folder = host.paths.home / re.sub(r"^~([/\\]+|$)", "", params.cwd)
    if not await asyncio.to_thread(os.path.isdir, folder):  # `Path.is_dir` may raise.
        raise RpcError(f"cwd {params.cwd[:200]!r} is not a folder on this node")
    return folder
