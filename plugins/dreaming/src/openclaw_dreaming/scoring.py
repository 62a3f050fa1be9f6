"""A candidate's score, and the gates that it must pass."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from math import log

from openclaw_dreaming.facts import concepts
from openclaw_dreaming.settings import DreamingSettings
from openclaw_dreaming.state import DAY, FactCandidate

WEIGHTS = {
    "relevance": 0.30,
    "frequency": 0.24,
    "diversity": 0.15,
    "recency": 0.15,
    "consolidation": 0.10,
    "conceptual": 0.06,
    "light": 0.06,
    "rem": 0.09,
}
HALF_LIFE_DAYS = 14
MAX_AGE_DAYS = 30
LIGHT_DAYS = 2
REM_DAYS = 7
MAX_THEMES = 10
FULL_THEME = 4
MIN_STRENGTH = 0.75


def themes_of(candidates: Iterable[FactCandidate], now: float) -> dict[str, float]:
    """Return the words that run through the week's recalls, each with its strength."""
    recent = (each for each in candidates if now - each.recalled_at <= REM_DAYS * DAY)
    counts = Counter(word for each in recent for word in sorted(concepts(each.text)))
    strengths = {word: min(n / FULL_THEME, 1) for word, n in counts.most_common(MAX_THEMES)}
    return {word: strength for word, strength in strengths.items() if strength >= MIN_STRENGTH}


def signals_of(each: FactCandidate, themes: Mapping[str, float], now: float) -> dict[str, float]:
    age, words = max(now - each.recalled_at, 0) / DAY, concepts(each.text)
    is_in_rem = age <= REM_DAYS
    values = {
        "relevance": each.total_score / max(each.recalls, 1),
        "frequency": log(1 + each.recalls) / log(11),
        "diversity": _variety(each) / 5,
        "recency": 0.5 ** (age / HALF_LIFE_DAYS),
        "consolidation": max(_spacing(each), len({*each.notes, *each.staged}) / 3),
        "conceptual": len(words) / 6,
        "light": float(now - each.seen_at <= LIGHT_DAYS * DAY),
        "rem": max((themes.get(word, 0) for word in words if is_in_rem), default=0),
    }
    return {name: round(min(max(value, 0), 1), 4) for name, value in values.items()}


def score_of(signals: Mapping[str, float]) -> float:
    return round(min(sum(WEIGHTS[name] * value for name, value in signals.items()), 1), 3)


def failed_gates(
    each: FactCandidate, score: float, gates: DreamingSettings, now: float
) -> Iterator[str]:
    if not each.recalls:
        yield "it has not been recalled"
        return
    if score < gates.min_score:
        yield f"its score is under {gates.min_score:g}"
    if each.recalls < gates.min_recall_count:
        yield f"it has {each.recalls} of {gates.min_recall_count} recalls"
    if _variety(each) < gates.min_unique_queries:
        yield f"it has {_variety(each)} of {gates.min_unique_queries} different queries or days"
    if now - each.recalled_at > MAX_AGE_DAYS * DAY:
        yield f"it was last recalled over {MAX_AGE_DAYS} days ago"


def _variety(each: FactCandidate) -> int:
    return max(len(each.queries), len(each.days))


def _spacing(each: FactCandidate) -> float:
    if len(each.days) < 2:
        return 0.2 * len(each.days)
    span = (max(each.days) - min(each.days)).days
    return 0.55 * min(log(len(each.days)) / log(5), 1) + 0.45 * min(span / 7, 1)
