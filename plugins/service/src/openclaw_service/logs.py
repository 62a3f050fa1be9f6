"""`claw logs`."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import click

from openclaw import ClawError, Paths
from openclaw_commons.console import echo

POLL_SECONDS = 0.25

_Identity = tuple[int, bytes]
"""A file's inode and its first line, since a new file may get a deleted one's inode."""


class LogFollower:
    """Reads a rotated log as one. It keeps no file open, or Windows could not rotate it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reading: _Identity | None = None
        self._offset = 0

    def read(self) -> Iterator[str]:
        """Yield the whole lines that have come since the last read."""
        with ExitStack() as stack:
            for identity, file in reversed(self._open_unread(stack).items()):
                if identity != self._reading:
                    self._reading, self._offset = identity, 0
                file.seek(self._offset)
                for line in takewhile(lambda line: line.endswith(b"\n"), file):
                    self._offset += len(line)
                    yield line.decode(errors="replace").rstrip("\r\n")

    def _open_unread(self, stack: ExitStack) -> dict[_Identity, BinaryIO]:
        """Open them newest first. A rotation meanwhile can only repeat a file or free a name."""
        files: dict[_Identity, BinaryIO] = {}
        age = gaps = 0
        while gaps <= 2 and self._reading not in files:
            path = Path(f"{self._path}.{age}") if age else self._path
            age += 1
            try:
                file = stack.enter_context(path.open("rb"))
            except FileNotFoundError:
                gaps += 1
                continue
            if (first := file.readline()).endswith(b"\n"):
                files.setdefault((os.fstat(file.fileno()).st_ino, first), file)
        return files


@click.command("logs")
@click.option("--follow", "-f", is_flag=True, help="Go on, across rotations and restarts.")
@click.option("--lines", "-n", type=click.IntRange(0, 10**9), default=50, help="50 by default.")
def show_logs(follow: bool, lines: int) -> None:
    """Show the end of the gateway's log."""
    path = Paths().logs / "gateway.log"
    if not path.exists():
        if not follow:
            raise ClawError(f"there is no log yet at {path}. Start the gateway: claw up")
        echo(f"Waiting for {path}", err=True)
    follower = LogFollower(path)
    with suppress(KeyboardInterrupt):
        for line in deque(follower.read(), maxlen=lines):
            echo(line)
        while follow:
            time.sleep(POLL_SECONDS)
            for line in follower.read():
                echo(line)
