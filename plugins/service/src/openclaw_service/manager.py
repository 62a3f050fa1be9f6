"""What systemd and launchd have in common."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from openclaw import ClawError, Paths, write_atomically

MARK = "Written by claw service install, format 1. Installing again replaces it."
RESTART_SECONDS = 10
STOP_SECONDS = 60

State = Literal["running", "restarting", "stopped"]


@dataclass(frozen=True)
class ServiceStatus:
    """What the manager says of the service."""

    state: State
    pid: int | None = None


class ServiceManager(ABC):
    """Installs, starts and removes the gateway's service."""

    file: Path
    """The unit or the property list."""

    bad_config_exit: int
    """The exit code after which it does not start the gateway again."""

    def __init__(self, paths: Paths) -> None:
        # The names are not upstream's, and each state directory has its own.
        is_usual = paths.state.resolve() == (Path.home() / ".openclaw").resolve()
        digest = sha256(os.fsencode(paths.state.resolve())).hexdigest()[:8]
        self.name = "claw-gateway" if is_usual else f"claw-gateway-{digest}"

    @abstractmethod
    def render(self, command: Sequence[str], env: Mapping[str, str]) -> str: ...

    @abstractmethod
    def check(self) -> None:
        """Raise `ClawError`, saying what to do, unless this manager can be used."""

    @abstractmethod
    def start(self) -> None:
        """Start it anew from the file, and at each boot or login from now on."""

    @abstractmethod
    def remove(self) -> None:
        """Stop it for good, and delete the file."""

    @abstractmethod
    def status(self) -> ServiceStatus: ...

    @abstractmethod
    def caveat(self) -> str | None:
        """Say what keeps it from outlasting a logout or a reboot, if anything does."""

    def is_installed(self) -> bool:
        """Return whether our file is there. Raises `ClawError` if somebody else's is."""
        if not os.path.lexists(self.file):
            return False
        if self.file.is_symlink() or MARK.encode() not in self.file.read_bytes():
            raise ClawError(
                f"{self.file} was not written by claw, so it is left alone. Move it away first"
            )
        return True

    def write(self, text: str) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.file, text.encode(), mode=0o644)


def try_command(*command: str) -> subprocess.CompletedProcess[str]:
    """Run a manager's command. One that is missing or hangs gets exit code 127."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=2 * STOP_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def run_command(*command: str) -> str:
    if (done := try_command(*command)).returncode:
        raise ClawError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout
