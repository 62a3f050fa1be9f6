"""Run the `tailscale` program."""

import asyncio
import shutil

from openclaw import ClawError, Host
from openclaw_commons.processes import run_process

SECONDS = 5.0
_INHERITED = ("PATH", "HOME", "SYSTEMROOT")


async def run_tailscale(host: Host, *arguments: str) -> str:
    program = await asyncio.to_thread(shutil.which, "tailscale", path=host.env.get("PATH"))
    if not program:
        raise ClawError("the tailscale program is not on the PATH")
    env = {variable: host.env[variable] for variable in _INHERITED if variable in host.env}
    try:
        done = await run_process(host.clock, [program, *arguments], env=env, seconds=SECONDS)
    except OSError as error:
        raise ClawError(f"{program} cannot be run: {error.strerror}") from None
    if done.code is None:
        raise ClawError(f"tailscale did not answer within {SECONDS:g} s")
    if done.code:
        raise ClawError(f"tailscale failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
    return done.stdout.decode(errors="replace")
