"""Check and rebuild any plugin's SQLite file. These block, so the doctor runs them in a thread."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from openclaw import ClawError
from openclaw_commons.database import BUSY_SECONDS


def find_damage(path: Path, *, quick: bool) -> str | None:
    """Say what is wrong with the content. Raise `ClawError` if the file cannot be read at all."""
    pragma = "quick_check" if quick else "integrity_check"
    try:
        with _reading(path) as connection:
            verdict: str = connection.execute(f"PRAGMA {pragma}(1)").fetchone()[0]
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema.
        return "its schema is malformed"
    except sqlite3.DatabaseError as error:
        code = error.sqlite_errorcode & 0xFF
        is_corrupt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        if is_corrupt or "unsupported file format" in str(error):
            return str(error)
        raise ClawError(str(error)) from error
    return None if verdict == "ok" else verdict.splitlines()[-1]


def copy_rows(path: Path, copy: Path) -> bool:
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


def _reading(path: Path) -> closing[sqlite3.Connection]:
    """Read-only, so that closing it does not write the log into a damaged file."""
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", BUSY_SECONDS, uri=True))
