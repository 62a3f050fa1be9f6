"""The doctor's check of every store. They are found by their names, so a plugin's count too."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from openclaw import ClawError, Finding, Host, Paths
from openclaw_admin import sqlite_store

_DATABASES = (".sqlite", ".db")
_STORE_FIX = (
    "Restore a backup, or stop the gateway and run `claw doctor --fix`. That sets the file aside, "
    "and what cannot be rebuilt starts empty."
)
_INDEX_FIX = "Stop the gateway and run `claw doctor --fix`. Nothing is lost: it is only a cache."


async def check_stores(host: Host) -> list[Finding]:
    return await asyncio.to_thread(lambda: list(_findings(host.paths)))


def _findings(paths: Paths) -> Iterator[Finding]:
    paths.check_whole()
    caches = _named(paths.cache.rglob("*"), *_DATABASES)
    stores = _named(paths.data.rglob("*"), *_DATABASES, ".json")
    stores += _named(paths.state.glob("agents/*/agent/claw-*"), ".json")
    sound = 0
    for path in stores + caches:
        try:
            damage = _damage(path, quick=path in caches)
        except (OSError, ClawError) as error:
            if path.exists():
                cause = error.strerror if isinstance(error, OSError) else error
                fix = "See that the file is yours, and that its disk works and has room."
                yield Finding("error", f"{path} cannot be read: {cause}", fix)
            continue
        if not damage:
            sound += 1
        elif path in caches:
            repair = partial(asyncio.to_thread, _reset_cache, path)
            yield Finding("warning", f"{path} is damaged: {damage}", _INDEX_FIX, repair)
        else:
            repair = partial(asyncio.to_thread, _replace, path)
            yield Finding("error", f"{path} is damaged: {damage}", _STORE_FIX, repair)
    if sound:
        yield Finding("ok", f"stores without damage: {sound}")


def _named(paths: Iterable[Path], *suffixes: str) -> list[Path]:
    return sorted(path for path in paths if path.suffix in suffixes and path.is_file())


def _damage(path: Path, *, quick: bool = False) -> str | None:
    """Say what is wrong with the content. A file that cannot be read at all raises."""
    if not path.stat().st_size:
        return "it is empty"
    if path.suffix == ".json":
        try:
            json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            return "it is not JSON"
        return None
    return sqlite_store.find_damage(path, quick=quick)


def _replace(path: Path) -> str:
    if not _damage(path):
        return f"{path} is whole again"
    with TemporaryDirectory(suffix=".tmp", dir=path.parent) as scratch:
        copy = Path(scratch, "copy")
        is_copied = path.suffix in _DATABASES and sqlite_store.copy_rows(path, copy)
        kept = _set_aside(path)
        if is_copied:
            copy.rename(path)
            return f"{path} is rebuilt from its rows. The damaged file is now {kept.name}"
    return f"{path} is set aside as {kept.name}. Its plugin makes a new one"


def _reset_cache(path: Path) -> str:
    """The databases of one folder may refer to each other, so they all go."""
    for each in _named(path.parent.iterdir(), *_DATABASES):
        _set_aside(each)
    return f"{path} is set aside, and is rebuilt when it is next used"


def _set_aside(path: Path) -> Path:
    """Rename a file, and its log with it, so that SQLite can still open the two together."""
    kept = path.with_name(f"{path.name}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    path.rename(kept)
    for suffix in ("-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
    return kept
