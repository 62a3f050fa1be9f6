"""Builds qmd's queries, by keywords and by meaning, and ranks their results."""

import re
from itertools import combinations
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from openclaw import ClawError, Value
from openclaw_commons.terms import query_phrases, query_terms
from openclaw_memory_qmd.program import QmdOutput, QmdProgram

MAX_PAIRED_TERMS = 8
MAX_CANDIDATES = 300

# qmd goes on without these models, and says so only on stderr.
_WARNINGS = {
    "query expansion failed": "qmd could not expand the query",
    "Reranker unavailable": "qmd could not rerank",
}


class QmdRanking(NamedTuple):
    """The documents that a query found, and what qmd had to do without."""

    scores: dict[str, float]
    """By the name of the document, best first."""
    warnings: tuple[str, ...] = ()


class _Match(Value):
    query: str
    backend_score: float


class _Fusion(Value):
    contributions: tuple[_Match, ...] = ()


class _Explanation(Value):
    rrf: _Fusion


class _Row(Value):
    file: str
    score: float
    explain: _Explanation | None = None

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2]


_ROWS = TypeAdapter(list[_Row])


async def by_keywords(program: QmdProgram, query: str, limit: int, timeout_ms: int) -> QmdRanking:
    """Search for single words and pairs, since qmd wants every word of a search to match."""
    terms = query_terms(query)
    if not terms:
        return QmdRanking({})
    longest = sorted(terms, key=len, reverse=True)[:MAX_PAIRED_TERMS]
    groups = [terms, *([each] for each in terms + query_phrases(query)), *combinations(longest, 2)]
    searches = {" ".join(f'"{term}"' for term in group): set(group) for group in groups}
    size = str(MAX_CANDIDATES)
    output = await program.run(
        timeout_ms,
        *("query", "--json", "--no-rerank", "--explain", "-n", size, "--candidate-limit", size),
        *("--", "\n".join(f"lex: {each}" for each in searches)),
    )
    weights = {row.name: _weight(row, searches) for row in _rows(output)}
    best = sorted(weights, key=weights.__getitem__, reverse=True)[:limit]
    return QmdRanking({name: weights[name] / (weights[best[0]] or 1) for name in best})


async def by_meaning(
    program: QmdProgram, method: str, query: str, limit: int, timeout_ms: int
) -> QmdRanking:
    """Search in one of qmd's modes, or with `vectors` for no expansion or reranking."""
    # Colons, quotes, line breaks and a minus before a word are qmd's syntax.
    prose = " ".join(re.sub(r'[:"\0]|(?<!\w)-+', " ", query).split())
    if not query_terms(prose):
        return QmdRanking({})
    command = [method]
    if method == "vectors":
        command, prose = ["query", "--no-rerank"], f"vec: {prose}"
    output = await program.run(timeout_ms, *command, "--json", "-n", str(limit), "--", prose)
    return QmdRanking(
        {row.name: min(max(row.score, 0), 1) for row in _rows(output)},
        tuple(warning for sign, warning in _WARNINGS.items() if sign in output.stderr),
    )


def blend(first: QmdRanking, second: QmdRanking) -> QmdRanking:
    """Merge two rankings by rank, since their scores cannot be compared."""
    scores: dict[str, float] = {}
    for ranking in (first, second):
        for rank, name in enumerate(ranking.scores):
            scores[name] = scores.get(name, 0) + 5 / (10 + rank)
    ordered = sorted(scores.items(), key=lambda each: -each[1])
    return QmdRanking(dict(ordered), first.warnings + second.warnings)


def _weight(row: _Row, searches: dict[str, set[str]]) -> float:
    """Add up the BM25 of the best searches that share no word. qmd reports s as s / (1 + s)."""
    if not row.explain:
        raise ClawError("this qmd is too old; `npm install -g @tobilu/qmd` upgrades it")
    total, counted = 0.0, set[str]()
    for match in sorted(row.explain.rrf.contributions, key=lambda each: -each.backend_score):
        if counted.isdisjoint(terms := searches.get(match.query, set())):
            total += match.backend_score / (1 - match.backend_score)
            counted |= terms
    return total


def _rows(output: QmdOutput) -> list[_Row]:
    # Loading a model may print lines of its own first.
    start = re.search(r"^\[\]?\r?$", output.text, re.MULTILINE)
    try:
        return _ROWS.validate_json(output.text[start.start() if start else 0 :])
    except ValidationError:
        raise ClawError("qmd did not answer with a list of results") from None
