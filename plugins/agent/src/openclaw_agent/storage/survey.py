"""Measuring transcripts and attachments. All of it blocks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from openclaw_commons.attachments import FOLDER

# Folders of any other name are somebody else's.
FOLDER_NAME = re.compile(r"[0-9a-f]{12}-[0-9a-f]{8}")
FIRST_RELEASES_NAME = re.compile(r"[0-9a-f]{8}")


class Item(NamedTuple):
    """A file, or a folder with all that it holds. They sort by age."""

    changed_at: float
    size: int
    path: Path


def attachment_folders(workspace: Path, name: re.Pattern[str] = FOLDER_NAME) -> list[Path]:
    root = workspace / FOLDER
    if not (root.is_dir() and root.resolve().is_relative_to(workspace.resolve())):
        return []
    return [each for each in root.iterdir() if name.fullmatch(each.name) and not each.is_symlink()]


def measured(paths: Iterable[Path]) -> list[Item]:
    """Return those that exist, the oldest first."""
    items = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            size = sum(_sizes(path)) if path.is_dir() else status.st_size
            items.append(Item(status.st_mtime, size, path))
    return sorted(items)


def total(items: Iterable[Item]) -> int:
    return sum(each.size for each in items)


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"


def _sizes(folder: Path) -> Iterator[int]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                yield Path(parent, name).lstat().st_size
