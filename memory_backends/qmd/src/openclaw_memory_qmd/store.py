"""What qmd is given to index, and which lines of which file each of its documents is.

qmd ranks whole files and cites one line, so it gets a folder with a small file for each chunk.
"""

import asyncio
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from openclaw import ClawError, MemoryChunk, MemoryNote
from openclaw_commons.database import Database
from openclaw_commons.terms import path_words, tokens

FILE = "catalogue.sqlite"
MIGRATIONS = [
    """
    CREATE TABLE files (
        path TEXT, is_external INTEGER, fingerprint TEXT NOT NULL, PRIMARY KEY (path, is_external)
    );
    CREATE TABLE chunks (
        name TEXT PRIMARY KEY,
        path TEXT NOT NULL,
        is_external INTEGER NOT NULL,
        start_line INTEGER NOT NULL,
        end_line INTEGER NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX chunks_by_file ON chunks (path, is_external);
    CREATE TABLE progress (staged INTEGER, indexed INTEGER, embedded INTEGER, embedded_by TEXT);
    INSERT INTO progress VALUES (1, 0, 0, NULL);
    CREATE TABLE options (shows_notes INTEGER);
    INSERT INTO options VALUES (1)
    """
]

_FIRST_CJK = "\u3005"


class QmdProgress(NamedTuple):
    """Revisions: each change of the folder raises `staged`, and qmd follows with the others."""

    staged: int
    indexed: int
    embedded: int
    embedded_by: str | None


class QmdStore:
    """The folder of chunks that qmd indexes, and a row for each."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder

    async def fingerprints(self, *, is_external: bool) -> dict[str, str]:
        sql = "SELECT path, fingerprint FROM files WHERE is_external = ?"
        return dict(map(tuple, await self._database.query(sql, is_external)))

    async def stage(
        self, changed: Sequence[MemoryNote], removed: Collection[str], *, is_external: bool
    ) -> None:
        def work(connection: sqlite3.Connection) -> None:
            for note in (*changed, *(MemoryNote(path, "", ()) for path in removed)):
                self._replace(connection, note, is_external)

        await self._write(work)

    async def show_notes(self, wanted: bool) -> None:
        """Put the agent's own notes in the folder, or take them out. Their rows stay."""

        def work(connection: sqlite3.Connection) -> None:
            connection.execute("UPDATE options SET shows_notes = ?", (wanted,))
            self._fill_folder(connection)

        if await self._database.read(_shows_notes) != wanted:
            await self._write(work)

    async def repair_folder(self) -> None:
        """Make the folder match the rows, after a crash or a cleaner of caches."""
        await self._write(self._fill_folder)

    async def look_up(self, names: Sequence[str]) -> dict[str, tuple[MemoryChunk, bool]]:
        """Return each chunk that is still current, and whether it is external."""
        rows = await self._database.query(
            "SELECT name, is_external, path, start_line, end_line, text FROM chunks"
            f" WHERE name IN ({', '.join('?' * len(names))})",
            *names,
        )
        return {
            name: (MemoryChunk(*chunk), bool(is_external)) for name, is_external, *chunk in rows
        }

    async def count(self) -> int:
        return int((await self._database.query("SELECT count(*) FROM chunks"))[0][0])

    async def progress(self) -> QmdProgress:
        return QmdProgress(*(await self._database.query("SELECT * FROM progress"))[0])

    async def mark_lost(self) -> None:
        await self._database.execute("UPDATE progress SET indexed = 0, embedded = 0")

    async def mark_indexed(self, revision: int) -> None:
        await self._database.execute("UPDATE progress SET indexed = ?", revision)

    async def mark_embedded(self, revision: int, model: str) -> None:
        sql = "UPDATE progress SET embedded = ?, embedded_by = ?"
        await self._database.execute(sql, revision, model)

    async def _write(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            await asyncio.to_thread(self._folder.mkdir, mode=0o700, exist_ok=True)
            await self._database.write(work)
        except OSError as error:
            raise ClawError(f"{self._folder} cannot be written: {error.strerror}") from None

    def _fill_folder(self, connection: sqlite3.Connection) -> None:
        shown = "SELECT name FROM chunks, options WHERE is_external OR shows_notes"
        wanted = {name for (name,) in connection.execute(shown)}
        present = {file.name for file in self._folder.iterdir()}
        for name in present - wanted:
            (self._folder / name).unlink(missing_ok=True)
        for name in wanted - present:
            sql = "SELECT path, start_line, end_line, text FROM chunks WHERE name = ?"
            chunk = MemoryChunk(*connection.execute(sql, (name,)).fetchone())
            (self._folder / name).write_bytes(_document(chunk).encode())
        if present != wanted:
            connection.execute("UPDATE progress SET staged = staged + 1")

    def _replace(self, connection: sqlite3.Connection, note: MemoryNote, is_external: bool) -> None:
        key, where = (note.path, is_external), "WHERE path = ? AND is_external = ?"
        old = {name for (name,) in connection.execute(f"SELECT name FROM chunks {where}", key)}
        new = {_name(chunk, is_external): chunk for chunk in note.chunks}
        for name in old - new.keys():
            (self._folder / name).unlink(missing_ok=True)
            connection.execute("DELETE FROM chunks WHERE name = ?", (name,))
        for name in new.keys() - old:
            if is_external or _shows_notes(connection):
                (self._folder / name).write_bytes(_document(new[name]).encode())
            values = (name, *key, *new[name][1:])
            connection.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", values)
        if old != new.keys():
            connection.execute("UPDATE progress SET staged = staged + 1")
        connection.execute(f"DELETE FROM files {where}", key)
        if note.fingerprint:
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", (*key, note.fingerprint))


@asynccontextmanager
async def open_store(cache: Path, chunks_folder: Path) -> AsyncIterator[QmdStore]:
    async with Database(cache / FILE, MIGRATIONS) as database:
        store = QmdStore(database, chunks_folder)
        await store.repair_folder()
        yield store


def _shows_notes(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT shows_notes FROM options").fetchone()[0])


def _name(chunk: MemoryChunk, is_external: bool) -> str:
    return f"{sha256(ascii((*chunk, is_external)).encode()).hexdigest()[:24]}.md"


def _document(chunk: MemoryChunk) -> str:
    """Add the file's name, and the words that a query has but qmd would not see, as in C++."""
    seen = set(re.findall(r"[^\W_]+", chunk.text.lower()))
    unseen = [word for word in tokens(chunk.text) if word not in seen and word < _FIRST_CJK]
    return f"{chunk.text}\n\n{' '.join([path_words(chunk.path), *unseen])}\n"
