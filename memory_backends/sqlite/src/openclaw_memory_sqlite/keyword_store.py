"""Keyword search: BM25 through FTS5."""

import json
from asyncio import Future
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from openclaw_commons.database import Database
from openclaw_commons.hybrid import scaled
from openclaw_commons.terms import query_phrases, query_terms

MAX_SCORED = 1500
MAX_REMEMBERED = 10_000
FILE_WEIGHT = 0.5

AMONG = "IN (SELECT value FROM json_each(?))"


class KeywordMatches(NamedTuple):
    """The terms that were searched for, and the BM25 of the best chunks by their ids."""

    terms: list[str]
    chunks: dict[int, float]


class KeywordStore:
    """Queries the full-text tables that `ChunkStore` fills."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._frequencies: dict[str, int] = {}

    def search(self, query: str, limit: int, total: int) -> Future[KeywordMatches]:
        """Find the best of `total` chunks. The search begins at once, before it is awaited."""

        def work(db: Connection) -> KeywordMatches:
            terms = [f'"{term}"' for term in (*query_phrases(query), *query_terms(query))]
            rare, common = self._by_rarity(db, terms, total) if total > MAX_SCORED else (terms, [])
            return KeywordMatches(rare + common, _chunks(db, rare, common, limit) if rare else {})

        return self._database.read(work)

    async def scores(self, matches: KeywordMatches, others: Iterable[int] = ()) -> dict[int, float]:
        """Score the matches and `others` up to 1. Part of a score is earned by the whole file.

        A question's words are often spread over a day's note, and only some are beside the answer.
        """

        def work(db: Connection) -> dict[int, float]:
            ids = json.dumps([*matches.chunks, *others])
            files = dict(db.execute(f"SELECT id, file FROM chunks WHERE id {AMONG}", (ids,)))
            rows = db.execute(
                "SELECT rowid, -bm25(file_words) FROM file_words WHERE file_words MATCH ?"
                f" AND +rowid {AMONG}",
                (_any(matches.terms), json.dumps(list(files.values()))),
            )
            own, whole = scaled(matches.chunks), scaled(dict(rows))
            return scaled(
                {n: own.get(n, 0) + FILE_WEIGHT * whole.get(f, 0) for n, f in files.items()}
            )

        return await self._database.read(work) if matches.chunks else {}

    def clear_counts(self) -> None:
        """Forget how common each term is, after a large change."""
        self._frequencies = {}

    def _by_rarity(
        self, db: Connection, terms: list[str], total: int
    ) -> tuple[list[str], list[str]]:
        """Split terms into rare and common. The rare pick the chunks: to score all is too slow."""
        if len(self._frequencies) > MAX_REMEMBERED:
            self._frequencies = {}
        counts: dict[str, int] = {}
        for term in terms:
            query = "SELECT count(*) FROM chunk_words WHERE chunk_words MATCH ?"
            counts[term] = self._frequencies.get(term) or db.execute(query, (term,)).fetchone()[0]
            if counts[term] > MAX_SCORED:  # Only these are slow to count.
                self._frequencies[term] = counts[term]
        rare: list[str] = []
        common: list[str] = []
        rows = 0
        for term in sorted(filter(counts.__getitem__, terms), key=counts.__getitem__):
            rows += counts[term]
            if not rare or rows <= MAX_SCORED:
                rare.append(term)
            elif counts[term] * 2 < total:  # BM25 gives no weight to one in half of the rows.
                common.append(term)
        return rare, common


def _chunks(db: Connection, rare: list[str], common: list[str], limit: int) -> dict[int, float]:
    scores = _best(db, _any(rare), limit)
    if not common:
        return scores
    if len(scores) < limit:  # The rare terms are too rare to fill the list, so take in one more.
        return _chunks(db, [*rare, common[0]], common[1:], limit)
    return scores | _best(db, f"({_any(rare)}) AND ({_any(common)})", limit)


def _best(db: Connection, match: str, limit: int) -> dict[int, float]:
    rows = db.execute(
        "SELECT rowid, -bm25(chunk_words) AS score FROM chunk_words WHERE chunk_words MATCH ?"
        " ORDER BY score DESC, rowid DESC LIMIT ?",
        (match, limit),
    )
    return {row[0]: row[1] for row in rows}


def _any(terms: list[str]) -> str:
    return " OR ".join(terms)
