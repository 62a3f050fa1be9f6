"""An agent's canvas folder. Everything here blocks."""

import os
import stat
import threading
from pathlib import Path
from uuid import uuid4

from openclaw import ClawError, write_atomically
from openclaw_canvas.addresses import is_servable
from openclaw_commons.private import make_folder

MAX_BYTES = 32 * 1024 * 1024
MAX_WATCHED = 256

_Stamp = tuple[int, int, int] | None


class FileTooLarge(Exception):
    """A file is over `MAX_BYTES`."""


class CanvasFolder:
    """Reads and writes inside the folder, and detects changes for live reload.

    Only files that a browser asked for are watched, missing ones included. That stays cheap beside
    a `node_modules`, and works before the folder exists.
    """

    def __init__(self, path: Path, workspace: Path) -> None:
        self.path = path
        self.revision = uuid4().hex
        self._workspace = workspace
        self._served: dict[str, _Stamp] = {}
        self._lock = threading.Lock()

    def is_file(self, name: str) -> bool:
        return self._stamp(name) is not None

    def read(self, name: str) -> bytes | None:
        stamp = self._stamp(name)
        with self._lock:
            if self._served.pop(name, stamp) != stamp:
                self.revision = uuid4().hex
            self._served[name] = stamp
            if len(self._served) > MAX_WATCHED:
                del self._served[next(iter(self._served))]
        if stamp is None or not (path := self._locate(name)):
            return None
        if stamp[1] > MAX_BYTES:
            raise FileTooLarge
        try:
            with path.open("rb") as file:
                # A link may have been swapped in between the check and the opening.
                is_same = os.fstat(file.fileno()).st_ino == stamp[0]
                return file.read(MAX_BYTES) if is_same else None
        except OSError:
            return None

    def write(self, name: str, text: str) -> None:
        if not (path := self._locate(name)):
            raise ClawError(f"{name} is a link out of the canvas folder, or the folder is a link")
        try:
            make_folder(path.parent)
            write_atomically(path, text.encode(errors="replace"))
        except OSError as error:
            raise ClawError(f"cannot write {name}: {error.strerror}") from None

    def poll_revision(self) -> str:
        """Return the revision, which is new if a served file has changed."""
        with self._lock:
            if (stamps := {name: self._stamp(name) for name in self._served}) != self._served:
                self._served, self.revision = stamps, uuid4().hex
            return self.revision

    def _stamp(self, name: str) -> _Stamp:
        try:
            found = path.lstat() if (path := self._locate(name)) else None
        except OSError:
            return None
        if not found or not stat.S_ISREG(found.st_mode):
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns

    def _locate(self, name: str) -> Path | None:
        if not is_servable(name):
            return None
        try:
            root = self._root()
            target = (root / name).resolve()
            # Resolving stops following links at a loop, so only a settled result can be trusted.
            if target == target.resolve() and is_servable(target.relative_to(root).as_posix()):
                return target
        except (OSError, RuntimeError, ValueError):
            pass
        return None

    def _root(self) -> Path:
        """Resolve the folder through symlinks above the workspace, but not the agent's in it."""
        if self.path.is_relative_to(self._workspace) and ".." not in self.path.parts:
            return self._workspace.resolve() / self.path.relative_to(self._workspace)
        return self.path.resolve()
