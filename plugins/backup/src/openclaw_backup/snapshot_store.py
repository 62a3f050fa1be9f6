"""Copies all databases and measures all transcripts at one instant, as a crash would leave them.

A message passes from store to store. Were they copied one after another, a reply could be
finished in the inbox's copy and missing from the outbox's. So all writers are blocked for as
long as it takes to begin a read of each database and to note each transcript's length.
"""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from openclaw import ClawError

# Well under the ten seconds for which the gateway's writers wait for us.
BUSY_SECONDS = 2.0


def take_snapshot(
    copies: Mapping[Path, Path], measure_transcripts: Callable[[], dict[Path, int]]
) -> dict[Path, int]:
    """Copy each database to its new path, and return how much of each transcript goes with them."""
    with ExitStack() as reading:
        readers = {path: reading.enter_context(_connect(path)) for path in copies}
        with ExitStack() as holding:
            for path in copies:
                with _reporting_errors(path):
                    holding.enter_context(_connect(path)).execute("BEGIN IMMEDIATE")
            for path, reader in readers.items():
                with _reporting_errors(path):
                    reader.execute("BEGIN")
                    reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
            sizes = measure_transcripts()
        # Smallest first: a database without a write-ahead log stays blocked until it is copied.
        for path in sorted(copies, key=lambda each: each.stat().st_size):
            with _reporting_errors(path), closing(sqlite3.connect(copies[path])) as copy:
                readers[path].backup(copy)
            readers[path].close()
    return sizes


def _connect(path: Path) -> closing[sqlite3.Connection]:
    with _reporting_errors(path):
        address = f"{path.as_uri()}?mode=rw"
        return closing(sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, uri=True))


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise ClawError(f"{path} cannot be copied: {error}. No backup was made") from None
