"""Lists an area's notes with their sizes and times. Everything here blocks.

It costs one `stat` a file, except in a large folder that the kernel says is untouched.
"""

# Plain strings and `os`: pathlib would treble the cost, which is paid at every search.
# ruff: noqa: PTH112, PTH114, PTH116

import os
import stat
import threading
import time
from typing import NamedTuple

from openclaw_memory_core.scopes import MemoryArea
from openclaw_memory_core.watch import FolderWatch, watch_folder

MAX_FILES = 100_000
MAX_WATCHES = 16
LARGE_FOLDER = 200
# A watch misses writes through a memory map, or through a hard link made after the last look.
TRUST_SECONDS = 60

FileStamp = tuple[int, int, int]
"""Size, and the times of the last change to the content and to the inode."""


class NoteScan(NamedTuple):
    """The notes that were found, by path, and what could not be looked at."""

    stamps: dict[str, FileStamp]
    problems: list[str]


def is_stable(stamp: FileStamp) -> bool:
    """Whether the next write is sure to change the stamp.

    File times move in ticks, so a second write within one tick leaves the stamp as it was.
    """
    tick = 2_000_000_000 if stamp[1] % 10_000_000 == 0 else 20_000_000
    return all(abs(time.time_ns() - changed) > tick for changed in stamp[1:])


class _Folder:
    """A folder's listing, which is valid for as long as the folder's own stamp is unchanged."""

    def __init__(self, location: str, name: str, stamp: FileStamp) -> None:
        self.stamp = stamp if is_stable(stamp) else None
        self.watch: FolderWatch | None = None
        self.notes: dict[str, str] = {}
        """The path in the area, by the name in the folder."""
        self.folders: list[str] = []
        self.links: list[str] = []
        self._location = location
        self._stamps: dict[str, FileStamp] = {}
        self._linked: dict[str, str] = {}
        """The notes that can be changed from elsewhere, unknown to the watch."""
        self._trusted_until = 0.0
        with os.scandir(location) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    self.folders.append(entry.name)
                elif entry.name.lower().endswith(".md"):
                    self.notes[entry.name] = _join(name, entry.name)
                    if entry.is_symlink():
                        self._linked[entry.name] = self.notes[entry.name]
                elif entry.is_symlink() and os.path.isdir(entry):
                    self.links.append(_join(name, entry.name))

    def stamps(self) -> dict[str, FileStamp]:
        now = time.monotonic()
        if self.watch and not self.watch.has_changed() and now < self._trusted_until:
            self._stat_notes(dict(self._linked))
        else:
            self._trusted_until = 0
            self._stat_notes(self.notes)
            self._trusted_until = now + TRUST_SECONDS
        return self._stamps

    def _stat_notes(self, notes: dict[str, str]) -> None:
        # From an open folder the kernel walks one name instead of the whole path.
        folder = os.open(self._location, os.O_RDONLY) if os.stat in os.supports_dir_fd else None
        start, stamps = "" if folder is not None else f"{self._location}/", self._stamps
        try:
            for name, path in notes.items():
                try:
                    info = os.stat(start + name, dir_fd=folder)
                except FileNotFoundError:
                    stamps.pop(path, None)
                except OSError:
                    stamps[path] = (0, 0, 0)  # Reading it will name the cause.
                else:
                    stamps[path] = (info.st_size, info.st_mtime_ns, info.st_ctime_ns)
                    if info.st_nlink > 1:
                        self._linked[name] = path
        finally:
            if folder is not None:
                os.close(folder)


class NoteScanner:
    """Scans an area, and keeps its folders' listings for the next scan."""

    def __init__(self, area: MemoryArea) -> None:
        self._area = area
        self._sources = [(str(s), area.name_of(s), s in area.extras) for s in area.sources]
        self._folders: dict[str, _Folder] = {}
        self._lock = threading.Lock()  # A cancelled search leaves its thread running.

    def scan(self) -> NoteScan:
        with self._lock:
            return self._scan()

    def _scan(self) -> NoteScan:
        found = NoteScan({}, [])
        folders: dict[str, _Folder] = {}
        pending, watches = self._sources[::-1], 0
        while pending:
            location, name, is_extra = pending.pop()
            try:
                info = os.stat(location)
                stamp = (info.st_size, info.st_mtime_ns, info.st_ctime_ns)
                if not stat.S_ISDIR(info.st_mode):
                    if name.lower().endswith(".md"):
                        found.stamps[name] = stamp
                    continue
                if not is_extra and os.path.islink(location):
                    found.problems.extend(self._link_problems([name]))
                    continue
                folder = self._folders.get(location)
                if not folder or folder.stamp != stamp:
                    folder = _Folder(location, name, stamp)
                    if folder.stamp and len(folder.notes) >= LARGE_FOLDER and watches < MAX_WATCHES:
                        folder.watch = watch_folder(location)
                folders[location] = folder
                watches += folder.watch is not None
                found.stamps.update(folder.stamps())
            except OSError as error:
                if is_extra or not isinstance(error, FileNotFoundError | NotADirectoryError):
                    found.problems.append(f"{self._area.prefix}{name}: {error.strerror}")
                continue
            found.problems.extend(self._link_problems(folder.links))
            pending += ((f"{location}/{each}", _join(name, each), False) for each in folder.folders)
            if pending and len(found.stamps) > MAX_FILES:
                found.problems.append(f"the folders that follow the first {MAX_FILES:,} files")
                break
        self._folders = folders
        return found

    def _link_problems(self, links: list[str]) -> list[str]:
        return [
            f"{self._area.prefix}{name} is a link to a folder, which only extraPaths may be"
            for name in links
            if not self._area.is_extra(self._area.root / name)
        ]


def _join(folder: str, name: str) -> str:
    return name if folder == "." else f"{folder}/{name}"
