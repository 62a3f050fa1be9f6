"""The table of notes: a row for each file and for each chunk. Everything here blocks.

With both in one table, a file's fingerprint and its chunks change in one commit.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from lancedb.index import FTS
from lancedb.query import BooleanQuery, FullTextQuery, MatchQuery, Occur, PhraseQuery

from openclaw import MemoryChunk, MemoryNote
from openclaw_commons.hybrid import scaled
from openclaw_commons.terms import path_words, query_phrases, query_terms, tokens
from openclaw_memory_lancedb.tables import among, key_of, maintain, select

NAME = "notes"
FILE_WEIGHT = 0.5

_TEXTS = ("id", "file", "path", "fingerprint", "file_words", "digest", "text", "words")
_SCHEMA = pa.schema(
    [*((name, pa.string()) for name in _TEXTS), ("start", pa.int32()), ("end", pa.int32())]
)
_IS_CHUNK = "digest IS NOT NULL"


class NoteTable:
    """Files and their chunks, with full-text indexes of both."""

    def __init__(self, database: Any) -> None:
        self._table = database.create_table(NAME, schema=_SCHEMA, exist_ok=True)
        indexed = {each.columns[0] for each in self._table.list_indices()}
        for column in {"words", "file_words"} - indexed:
            # The words are cut beforehand, since LanceDB's default tokenizer misses Chinese.
            config = FTS(
                base_tokenizer="whitespace",
                with_position=column == "words",
                stem=True,
                remove_stop_words=False,
                ascii_folding=False,
                max_token_length=None,
            )
            self._table.create_index(column, config=config)

    def fingerprints(self) -> dict[str, str]:
        rows = select(self._table, "fingerprint IS NOT NULL", "path", "fingerprint")
        return {row["path"]: row["fingerprint"] for row in rows}

    def count(self) -> int:
        return int(self._table.count_rows(_IS_CHUNK))

    def update(
        self, changed: Sequence[MemoryNote], removed: Collection[str]
    ) -> tuple[list[str], list[str]]:
        """Apply the changes, and return the digests of these files' chunks, before and after."""
        theirs = among("file", map(key_of, (*removed, *(note.path for note in changed))))
        before = self._digests(theirs)
        rows = list({row["id"]: row for note in changed for row in _rows(note)}.values())
        if rows:
            merge = self._table.merge_insert("id").when_matched_update_all()
            merge = merge.when_not_matched_insert_all().when_not_matched_by_source_delete(theirs)
            merge.execute(pa.Table.from_pylist(rows, _SCHEMA))
        else:
            self._table.delete(theirs)
        return before, [row["digest"] for row in rows if "digest" in row]

    def digests(self, only: Iterable[str] | None = None) -> set[str]:
        return set(self._digests("true" if only is None else among("digest", only)))

    def _digests(self, where: str) -> list[str]:
        return [row["digest"] for row in select(self._table, f"{where} AND {_IS_CHUNK}", "digest")]

    def texts(self, digests: Iterable[str]) -> dict[str, str]:
        rows = select(self._table, among("digest", digests), "digest", "text")
        return {row["digest"]: row["text"] for row in rows}

    def chunks(self, digests: Iterable[str], copies: int) -> dict[MemoryChunk, str]:
        """Return the chunks that have these texts, and no more than `copies` of each."""
        found: dict[str, list[MemoryChunk]] = {}
        columns = ("digest", "path", "start", "end", "text")
        for row in select(self._table, among("digest", digests), *columns):
            found.setdefault(row["digest"], []).append(_chunk(row))
        return {chunk: key for key, each in found.items() for chunk in sorted(each)[-copies:]}

    def search(self, query: str, limit: int) -> dict[MemoryChunk, float]:
        """Return chunks with scores up to 1. Part of each is earned by the chunk's whole file."""
        if not (terms := " ".join(query_terms(query))):
            return {}
        wanted = [_match(terms, "words")]
        wanted += (_phrase(each) for each in query_phrases(query) if each)
        match = BooleanQuery([(Occur.SHOULD, each) for each in wanted]) if wanted[1:] else wanted[0]
        columns = ["path", "start", "end", "text", "_score"]
        rows = self._table.search(match).select(columns).limit(limit).to_list()
        if not (scores := scaled({_chunk(row): row["_score"] for row in rows})):
            return {}
        files = self._table.search(_match(terms, "file_words"))
        files = files.where(among("id", {key_of(chunk.path) for chunk in scores}), prefilter=True)
        rows = files.select(["path", "_score"]).limit(limit).to_list()
        around = scaled({row["path"]: row["_score"] for row in rows})
        return scaled({c: s + FILE_WEIGHT * around.get(c.path, 0) for c, s in scores.items()})

    def maintain(self) -> None:
        maintain(self._table, "id", "file", "digest")

    def read_all(self) -> None:
        for _ in self._table.search().limit(None).to_batches():
            pass
        for column in ("words", "file_words"):
            self._table.search(_match("a", column)).limit(1).to_list()


# mypy does not see the defaults of these two classes.
def _match(terms: str, column: str) -> FullTextQuery:
    return MatchQuery(terms, column)  # type: ignore[call-arg]


def _phrase(words: str) -> FullTextQuery:
    return PhraseQuery(words, "words")  # type: ignore[call-arg]


def _chunk(row: dict[str, Any]) -> MemoryChunk:
    return MemoryChunk(row["path"], row["start"], row["end"], row["text"])


def _rows(note: MemoryNote) -> Iterator[dict[str, Any]]:
    file, name = key_of(note.path), " ".join(tokens(path_words(note.path)))
    shared, page = {"file": file, "path": note.path}, [name]
    for chunk in note.chunks:
        page.append(" ".join(tokens(chunk.text)))
        yield shared | {
            "id": key_of(*chunk),
            "start": chunk.start_line,
            "end": chunk.end_line,
            "text": chunk.text,
            "digest": key_of(chunk.text),
            "words": f"{name} {page[-1]}",
        }
    yield shared | {"id": file, "fingerprint": note.fingerprint, "file_words": " ".join(page)}
