"""Close our own files and folders to other users. What anyone else made keeps its mode."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openclaw import Paths

_OTHERS = 0o077


def exposed_paths(paths: Paths) -> list[Path]:
    """Return our top-level files and folders that other users can reach. This blocks."""
    return [path for path, _ in _own_paths(paths) if _mode(path) & _OTHERS]


def make_private(paths: Paths) -> None:
    """Take other users' permissions off all that is ours. This blocks."""
    for place, is_all_ours in _own_paths(paths):
        _restrict(place)
        for parent, folders, files in os.walk(place) if is_all_ours else ():
            for name in (*folders, *files):
                _restrict(Path(parent, name))


def _own_paths(paths: Paths) -> Iterator[tuple[Path, bool]]:
    """Yield each place, and whether all within it is ours too."""
    if os.name != "posix":
        return
    yield from ((root, True) for root in (paths.data, paths.cache, paths.logs))
    agents = paths.state / "agents"
    for pattern in ("*/guests", "*/agent/claw-*"):
        yield from ((path, False) for path in agents.glob(pattern))
    # Upstream keeps its agents in the same folders, and may have made them.
    is_shared = (paths.state / "openclaw.json").exists() or any(
        not path.name.startswith("claw-") and path.suffix not in (".jsonl", ".tmp")
        for path in (*agents.glob("*/agent/*"), *agents.glob("*/sessions/sessions.json"))
    )
    if not is_shared:
        folders = (agents, *agents.glob("*/"), *agents.glob("*/agent"), *agents.glob("*/sessions"))
        yield from ((path, False) for path in folders if path.is_dir())


def _mode(path: Path) -> int:
    """A link counts as closed: what it leads to may be anyone's."""
    with suppress(OSError):
        if not stat.S_ISLNK(mode := path.lstat().st_mode):
            return stat.S_IMODE(mode)
    return 0


def _restrict(path: Path) -> None:
    if (mode := _mode(path)) & _OTHERS:
        with suppress(OSError):  # The doctor names what stays open.
            path.chmod(mode & ~_OTHERS)
