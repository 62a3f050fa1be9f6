"""`canvas.present` for `claw node`: a tab in this machine's browser."""

import asyncio
import subprocess
import sys
import threading
from typing import Any

from openclaw import ClawError, Host
from openclaw_canvas.addresses import is_web_address
from openclaw_commons.environment import inherited_env
from openclaw_commons.processes import OWN_GROUP

LAUNCH_SECONDS = 3

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"
_FIND = "import webbrowser; webbrowser.get()"


async def has_browser(host: Host) -> bool:
    has_desktop = any(map(host.env.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if not has_desktop and sys.platform not in ("darwin", "win32"):
        return False
    return await asyncio.to_thread(_run, host, _FIND, "", 20) == 0


async def present(host: Host, params: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(url := params.get("url"), str) or not is_web_address(url) or len(url) > 2000:
        raise ClawError("canvas.present needs an http or https url of up to 2,000 characters")
    if await asyncio.to_thread(_run, host, _OPEN, url, LAUNCH_SECONDS):
        raise ClawError("no browser would open on this node; name one in its BROWSER variable")
    return {}


def _run(host: Host, code: str, line: str, seconds: float) -> int | None:
    """Run Python code and return its exit code, or None if it is still running.

    Some launchers run until the browser ends, and `run_process` would kill both.
    """
    env = inherited_env(host)
    env.pop("TERM", None)  # With it, `webbrowser` would settle for a text browser.
    child = subprocess.Popen(
        [sys.executable, "-I", "-X", "utf8", "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=env,
        **OWN_GROUP,
    )
    try:
        child.communicate(f"{line}\n".encode(), timeout=seconds)
    except subprocess.TimeoutExpired:
        threading.Thread(target=child.wait, daemon=True).start()
    return child.returncode
