"""Folders that only their owner can enter."""

from pathlib import Path


def make_folder(path: Path) -> None:
    """Create it with its missing parents, which `Path.mkdir` would leave open. This blocks."""
    for folder in reversed([each for each in (path, *path.parents) if not each.is_dir()]):
        folder.mkdir(mode=0o700, exist_ok=True)
