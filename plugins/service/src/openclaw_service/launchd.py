"""A launchd agent."""

import os
import plistlib
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from openclaw import ClawError, Paths
from openclaw_service.manager import (
    MARK,
    RESTART_SECONDS,
    STOP_SECONDS,
    ServiceManager,
    ServiceStatus,
    run_command,
    try_command,
)


class Launchd(ServiceManager):
    """The service on macOS."""

    bad_config_exit = 0  # launchd tells only success from failure.

    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self._label = f"local.{self.name}"
        # An agent in the `user` domain would outlast a logout, but is not loaded after a reboot.
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    def render(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        agent = {
            "Label": self._label,
            "Comment": MARK,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(env),
            "WorkingDirectory": str(Path.home()),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "ProcessType": "Interactive",  # Any other type has its CPU and disk throttled.
        }
        try:
            return plistlib.dumps(agent).decode()
        except ValueError:
            raise ClawError("PATH or a folder's name holds a control character") from None

    def check(self) -> None:
        if try_command("launchctl", "print", self._domain).returncode:
            raise ClawError(
                "launchd runs your agents only while you are logged in at the Mac's screen. "
                "Log in there, or by Screen Sharing, and try again"
            )

    def start(self) -> None:
        self._unload()
        run_command("launchctl", "enable", self._target)
        run_command("launchctl", "bootstrap", self._domain, str(self.file))

    def remove(self) -> None:
        self._unload()
        self.file.unlink()

    def status(self) -> ServiceStatus:
        printed = try_command("launchctl", "print", self._target).stdout
        if pid := re.search(r"^\s*pid = (\d+)", printed, re.MULTILINE):
            return ServiceStatus("running", int(pid[1]))
        is_done = not printed or re.search(r"last exit code = 0\b", printed)
        return ServiceStatus("stopped" if is_done else "restarting")

    def caveat(self) -> str | None:
        return (
            "macOS runs it from your login to your logout. For a Mac that nobody sits at, turn on "
            "automatic login, and lock the screen rather than log out."
        )

    def _unload(self) -> None:
        """`bootout` returns before the job has gone, and `bootstrap` fails until it has."""
        try_command("launchctl", "bootout", self._target)
        deadline = time.monotonic() + STOP_SECONDS + 5
        while try_command("launchctl", "print", self._target).returncode == 0:
            if time.monotonic() > deadline:
                raise ClawError(f"launchd did not unload {self._target}")
            time.sleep(0.2)
