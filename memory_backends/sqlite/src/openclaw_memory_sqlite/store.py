"""The index's SQLite file: files, their chunks, and the cache of vectors."""

import asyncio
import json
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from hashlib import blake2b
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from openclaw import MemoryChunk, MemoryNote
from openclaw_commons.damage import clear_if_damaged
from openclaw_commons.database import Database
from openclaw_commons.terms import path_words, tokens
from openclaw_memory_sqlite.keyword_store import AMONG, KeywordStore

# The version is in the name: another release builds an index of its own instead of migrating.
FILE = "index-1.sqlite"

SCHEMA = """
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    digest BLOB NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX chunks_by_file ON chunks (file);
CREATE INDEX chunks_by_digest ON chunks (digest);
CREATE VIRTUAL TABLE chunk_words USING fts5 (text, tokenize = 'porter ascii');
CREATE VIRTUAL TABLE file_words USING fts5 (text, tokenize = 'porter ascii');
CREATE TABLE vectors (
    digest BLOB NOT NULL,
    model TEXT NOT NULL,
    whole BLOB NOT NULL,
    parts BLOB NOT NULL,
    UNIQUE (digest, model)
);
"""


class ChunkToEmbed(NamedTuple):
    """A chunk with its cached vector, or else the text to make one of."""

    id: int
    digest: bytes
    vector: bytes | None
    text: str


class ChunkStore:
    """One space's chunks and vectors. `keywords` searches their words."""

    def __init__(self, database: Database) -> None:
        self._database, self.keywords = database, KeywordStore(database)

    async def fingerprints(self) -> dict[str, str]:
        return dict(map(tuple, await self._database.query("SELECT path, fingerprint FROM files")))

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> list[int]:
        """Apply the changes, and return the ids of the chunks that are gone."""
        gone = await self._database.write(lambda db: _update(db, changed, removed))
        if len(changed) + len(removed) > 1 or len(gone) > 100:
            self.keywords.clear_counts()
        return gone

    async def chunks(self, ids: Iterable[int]) -> dict[int, MemoryChunk]:
        rows = await self._database.query(
            "SELECT chunks.id, path, start_line, end_line, text"
            f" FROM chunks JOIN files ON files.id = file WHERE chunks.id {AMONG}",
            json.dumps(list(ids)),
        )
        return {row[0]: MemoryChunk(*row[1:]) for row in rows}

    async def count(self) -> int:
        return int((await self._database.query("SELECT count(*) FROM chunks"))[0][0])

    async def count_embedded(self, model: str) -> int:
        sql = "SELECT count(*) FROM chunks JOIN vectors USING (digest) WHERE model = ?"
        return int((await self._database.query(sql, model))[0][0])

    async def chunks_after(self, model: str, last_id: int, limit: int) -> list[ChunkToEmbed]:
        rows = await self._database.query(
            "SELECT id, chunks.digest, whole, iif(whole IS NULL, text, '') FROM chunks"
            " LEFT JOIN vectors ON vectors.digest = chunks.digest AND model = ?"
            " WHERE id > ? ORDER BY id LIMIT ?",
            *(model, last_id, limit),
        )
        return [ChunkToEmbed(*row) for row in rows]

    async def vectors(self, model: str, ids: Iterable[int]) -> dict[int, bytes]:
        """Return each chunk's vector, followed by those of its parts."""
        rows = await self._database.query(
            "SELECT id, whole, parts FROM chunks CROSS JOIN vectors USING (digest)"
            f" WHERE model = ? AND id {AMONG}",
            *(model, json.dumps(list(ids))),
        )
        return {number: whole + parts for number, whole, parts in rows}

    async def save_vectors(self, model: str, vectors: Mapping[bytes, tuple[bytes, bytes]]) -> None:
        """Cache vectors by their text's digest, unless the text has gone meanwhile."""
        sql = (
            "REPLACE INTO vectors SELECT ?, ?, ?, ?"
            " WHERE EXISTS (SELECT 1 FROM chunks WHERE digest = ?)"
        )
        rows = [(digest, model, *pair, digest) for digest, pair in vectors.items()]
        await self._database.write(lambda db: db.executemany(sql, rows).rowcount)


@asynccontextmanager
async def open_store(folder: Path) -> AsyncIterator[ChunkStore]:
    await asyncio.to_thread(clear_if_damaged, folder, FILE)
    async with Database(folder / FILE, [SCHEMA]) as database:
        yield ChunkStore(database)


def _update(db: Connection, changed: Sequence[MemoryNote], removed: Collection[str]) -> list[int]:
    gone: dict[int, bytes] = {}
    for note in (*changed, *(MemoryNote(path, "", ()) for path in removed)):
        gone |= _replace(db, note)
    db.executemany("DELETE FROM files WHERE path = ?", _rows(removed))
    db.executemany("DELETE FROM chunks WHERE id = ?", _rows(gone))
    db.executemany("DELETE FROM chunk_words WHERE rowid = ?", _rows(gone))
    db.executemany(
        "DELETE FROM vectors WHERE digest = :digest"
        " AND NOT EXISTS (SELECT 1 FROM chunks WHERE digest = :digest)",
        ({"digest": digest} for digest in gone.values()),
    )
    return list(gone)


def _replace(db: Connection, note: MemoryNote) -> dict[int, bytes]:
    db.execute(
        "INSERT INTO files VALUES (NULL, ?, ?)"
        " ON CONFLICT (path) DO UPDATE SET fingerprint = excluded.fingerprint",
        (note.path, note.fingerprint),
    )
    (file,) = db.execute("SELECT id FROM files WHERE path = ?", (note.path,)).fetchone()
    query = "SELECT id, start_line, end_line, digest FROM chunks WHERE file = ?"
    former = {tuple(key): number for number, *key in db.execute(query, (file,))}
    name = " ".join(tokens(path_words(note.path)))
    page = [name]
    wanted = {(c.start_line, c.end_line, _digest(c.text)): c.text for c in note.chunks}
    for key, text in wanted.items():
        page.append(" ".join(tokens(text)))
        if former.pop(key, None) is None:
            added = db.execute(
                "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)", (file, *key, text)
            )
            row = (added.lastrowid, f"{name} {page[-1]}")
            db.execute("INSERT INTO chunk_words (rowid, text) VALUES (?, ?)", row)
    db.execute("DELETE FROM file_words WHERE rowid = ?", (file,))
    if wanted:
        db.execute("INSERT INTO file_words (rowid, text) VALUES (?, ?)", (file, " ".join(page)))
    return {number: key[2] for key, number in former.items()}


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


def _rows(values: Iterable[object]) -> Iterable[tuple[object]]:
    return ((value,) for value in values)
