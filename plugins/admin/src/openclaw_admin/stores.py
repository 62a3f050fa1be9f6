"""The doctor's check of every store. They are found by their names, so a plugin's count too."""

from __future__ import annotations

import asyncio
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from openclaw import ClawError, Finding, Host, Paths
from openclaw_commons.database import BUSY_SECONDS

_DATABASES = (".sqlite", ".db")
_STORE_FIX = (
    "Restore a backup, or stop the gateway and run `claw doctor --fix`. That sets the file aside, "
    "and what cannot be rebuilt starts empty."
)
_INDEX_FIX = "Stop the gateway and run `claw doctor --fix`. Nothing is lost: it is only a cache."


async def check(host: Host) -> list[Finding]:
    return await asyncio.to_thread(lambda: list(_findings(host.paths)))


def _findings(paths: Paths) -> Iterator[Finding]:
    paths.check_whole()
    caches = _named(paths.cache.rglob("*"), *_DATABASES)
    stores = _named(paths.data.rglob("*"), *_DATABASES, ".json")
    stores += _named(paths.state.glob("agents/*/agent/claw-*"), ".json")
    sound = 0
    for path in stores + caches:
        try:
            damage = _damage(path, "quick_check" if path in caches else "integrity_check")
        except (OSError, sqlite3.Error) as error:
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


def _damage(path: Path, pragma: str = "integrity_check") -> str | None:
    """Say what is wrong with the content. A file that cannot be read at all raises."""
    if not path.stat().st_size:
        return "it is empty"
    if path.suffix == ".json":
        try:
            json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            return "it is not JSON"
        return None
    try:
        with _reading(path) as connection:
            verdict: str = connection.execute(f"PRAGMA {pragma}(1)").fetchone()[0]
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema.
        return "its schema is malformed"
    except sqlite3.DatabaseError as error:
        is_corrupt = error.sqlite_errorcode & 0xFF in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        )
        if is_corrupt or "unsupported file format" in str(error):
            return str(error)
        raise
    return None if verdict == "ok" else verdict.splitlines()[-1]


def _reading(path: Path) -> closing[sqlite3.Connection]:
    """Read-only, so that closing it does not write the log into a damaged file."""
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", BUSY_SECONDS, uri=True))


def _replace(path: Path) -> str:
    if not _damage(path):
        return f"{path} is whole again"
    with TemporaryDirectory(suffix=".tmp", dir=path.parent) as scratch:
        copy = Path(scratch, "copy")
        is_copied = path.suffix in _DATABASES and _copy_rows(path, copy)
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


def _copy_rows(path: Path, copy: Path) -> bool:
    """Rebuild a database whose tables can all be read, as when only an index is damaged.

    It is all or nothing: a part could hold an account's token and lack its revocation.
    """
    copy.touch(mode=0o600)
    try:
        with _reading(path) as old, closing(sqlite3.connect(copy)) as new:
            schema = old.execute(
                "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL "
                "ORDER BY type != 'table', name LIKE 'sqlite%', rowid"
            ).fetchall()
            for kind, name, sql in schema:
                table = '"{}"'.format(name.replace('"', '""'))
                if name == "sqlite_sequence":
                    new.execute("DELETE FROM sqlite_sequence")
                elif name.startswith("sqlite_"):
                    continue
                else:
                    new.execute(sql)
                if kind == "table":
                    rows = old.execute(f"SELECT * FROM {table} NOT INDEXED")
                    marks = ", ".join("?" * len(rows.description))
                    new.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
                    if not _has_indexed_rows(old, new, table):
                        return False
            new.execute(f"PRAGMA user_version = {old.execute('PRAGMA user_version').fetchone()[0]}")
            new.commit()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise ClawError("the disk is full") from None
        return False
    return bool(schema)


def _has_indexed_rows(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> bool:
    """A damaged page may hide rows in silence. An index that can be read still counts them."""
    copied = new.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    with suppress(sqlite3.DatabaseError):
        return bool(old.execute(f"SELECT count(*) FROM {table}").fetchone()[0] <= copied)
    return True


def _set_aside(path: Path) -> Path:
    """Rename a file, and its log with it, so that SQLite can still open the two together."""
    kept = path.with_name(f"{path.name}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    path.rename(kept)
    for suffix in ("-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
    return kept
