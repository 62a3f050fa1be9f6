"""Runs an outside program that the gateway asks for help, such as `tailscale`."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import suppress

from openclaw import ClawError

SECONDS = 5.0
_PASSED_ON = ("PATH", "HOME", "SYSTEMROOT")


async def output_of(env: Mapping[str, str], name: str, *arguments: str) -> str:
    program = await asyncio.to_thread(shutil.which, name, path=env.get("PATH"))
    if not program:
        raise ClawError(f"the {name} program is not on the PATH")
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env={variable: env[variable] for variable in _PASSED_ON if variable in env},
        )
    except OSError as error:
        raise ClawError(f"{program} cannot be run: {error.strerror}") from None
    try:
        async with asyncio.timeout(SECONDS):
            stdout, stderr = await process.communicate()
    except TimeoutError:
        raise ClawError(f"{name} did not answer within {SECONDS:g} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
    if process.returncode:
        raise ClawError(f"{name} failed: {stderr.decode(errors='replace').strip()[-300:]}")
    return stdout.decode(errors="replace")
