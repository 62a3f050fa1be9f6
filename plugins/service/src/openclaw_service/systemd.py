"""A systemd user unit."""

import getpass
import os
import re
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

_SYSTEMCTL = ("systemctl", "--user")
_USAGE_EXIT = 2  # As when this plugin has been switched off.

# The colon keeps `$` from being expanded. A command that runs out of memory is killed alone.
_UNIT = """\
# {mark}
# Keep your own settings in a drop-in: systemctl --user edit {name}

[Unit]
Description=OpenClaw gateway (Python)
StartLimitIntervalSec=0

[Service]
ExecStart=:{command}
{environment}
Restart=on-failure
RestartSec={restart}
RestartPreventExitStatus={no_restart}
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec={stop}

[Install]
WantedBy=default.target
"""


class Systemd(ServiceManager):
    """The service on Linux."""

    bad_config_exit = 78  # EX_CONFIG

    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / f"{self.name}.service"

    def render(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        if re.search(r"""["'\\*?\[\x00-\x1f\x7f]""", command[0]):  # systemd runs no such path.
            command = ("/bin/sh", "-c", 'exec "$0" "$@"', *command)
        return _UNIT.format(
            mark=MARK,
            name=self.name,
            command=" ".join(map(_quoted, command)),
            environment="\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in env.items()),
            restart=RESTART_SECONDS,
            no_restart=f"{_USAGE_EXIT} {self.bad_config_exit}",
            stop=STOP_SECONDS,
        )

    def check(self) -> None:
        if (done := try_command(*_SYSTEMCTL, "show", "--property=Version")).returncode:
            raise ClawError(
                f"no systemd runs for this user ({done.stderr.strip()}).\n"
                "- After su or sudo: log in as this user, by ssh say, and try again.\n"
                "- In WSL: set systemd=true under [boot] in /etc/wsl.conf, and restart it.\n"
                "- In a container, or with another init: have that run `claw up` and restart it."
            )
        found = self._properties().get("FragmentPath")
        if found and Path(found).resolve() != self.file.resolve():
            raise ClawError(f"{found} has this service's name, and is left alone")

    def start(self) -> None:
        run_command(*_SYSTEMCTL, "daemon-reload")
        run_command(*_SYSTEMCTL, "enable", self.file.name)
        try_command("loginctl", "--no-ask-password", "enable-linger")  # `caveat` reports a refusal.
        run_command(*_SYSTEMCTL, "restart", self.file.name)

    def remove(self) -> None:
        run_command(*_SYSTEMCTL, "disable", "--now", self.file.name)
        try_command(*_SYSTEMCTL, "reset-failed", self.file.name)
        self.file.unlink()
        run_command(*_SYSTEMCTL, "daemon-reload")

    def status(self) -> ServiceStatus:
        known = self._properties()
        if pid := int(known.get("MainPID") or 0):
            return ServiceStatus("running", pid)
        is_restarting = known.get("ActiveState") == "activating"
        return ServiceStatus("restarting" if is_restarting else "stopped")

    def caveat(self) -> str | None:
        if self._properties().get("UnitFileState") != "enabled":
            return "It is disabled, so it will not start by itself. Run: claw service install"
        user = getpass.getuser()
        if "=yes" in try_command("loginctl", "show-user", user, "--property=Linger").stdout:
            return None
        return f"It runs only while you are logged in. Run: sudo loginctl enable-linger {user}"

    def _properties(self) -> dict[str, str]:
        wanted = "--property=ActiveState,FragmentPath,MainPID,UnitFileState"
        lines = run_command(*_SYSTEMCTL, "show", wanted, self.file.name).splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line)


def _quoted(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped.replace("%", "%%")}"'
