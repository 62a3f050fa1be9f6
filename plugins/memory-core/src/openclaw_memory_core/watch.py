"""Asks Linux whether anything in a folder was written to.

The kernel queues an inotify event before the writer's call returns. The queue is read at the
moment of a search, rather than by a watching task, so the answer is never late.
"""

from __future__ import annotations

import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from openclaw import lazy_imports

with lazy_imports():  # It is installed only on Linux.
    from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

# On these every write passes through this kernel, unlike on a network's or a FUSE file system.
_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "tmpfs", "overlay", "f2fs", "zfs"}


class FolderWatch:
    """The kernel's queue of changes in one folder. It is closed when it is dropped."""

    def __init__(self, folder: str) -> None:
        self._queue = INotify()
        weakref.finalize(self, self._queue.close)
        writes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        self._queue.add_watch(folder, writes | masks.MOVE | flags.CREATE | flags.DELETE)

    def has_changed(self) -> bool:
        """Whether anything has happened since the last call. An overflow is an event too."""
        return bool(self._queue.read(timeout=0))


def watch_folder(folder: str) -> FolderWatch | None:
    """Return a watch, or None wherever an empty queue would not prove that nothing has changed."""
    with suppress(OSError):
        if sys.platform == "linux" and _file_system(Path(folder).resolve()) in _LOCAL_FILE_SYSTEMS:
            return FolderWatch(folder)
    return None


def _file_system(folder: Path) -> str | None:
    types = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, mount_point, kind, *_ = line.split(b" ")
        # Spaces and backslashes are written as octal escapes.
        types[os.fsdecode(mount_point.decode("unicode_escape").encode("latin-1"))] = kind.decode()
    return next(filter(None, (types.get(str(each)) for each in (folder, *folder.parents))), None)
