"""Judging the candidates against the notes as they are now. Nothing here reads or writes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from openclaw import Value
from openclaw_commons.terms import tokens
from openclaw_dreaming.facts import Fact, facts_in, repeats
from openclaw_dreaming.scoring import failed_gates, score_of, signals_of
from openclaw_dreaming.settings import DreamingSettings
from openclaw_dreaming.state import FactCandidate

MAX_PROMOTIONS = 10

GONE = "it is no longer in its note"
PRESENT = "it is in MEMORY.md already"
REMOVED = "it was taken out of MEMORY.md"

FactsByPath = Mapping[str, Mapping[str, Fact] | str]
"""By path: the note's facts by their keys, or why it cannot be read."""


class CandidateReview(Value):
    """One candidate's score, and whether it is promoted."""

    key: str
    text: str
    source: str
    score: float
    signals: dict[str, float]
    recalls: int
    queries: int
    days: int
    is_picked: bool
    reasons: tuple[str, ...]
    """Why it is not promoted. With none, it is."""

    def explain(self) -> list[str]:
        signals = ", ".join(f"{name} {value:.2f}" for name, value in self.signals.items())
        counts = f"recalls {self.recalls}, queries {self.queries}, days {self.days}"
        return [f"From {self.source}; {counts}", f"Score {self.score:.3f}: {signals}"]


class KnownTexts:
    """Texts that must not be repeated. `in` also finds near repeats."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words = [frozenset(tokens(text)) for text in texts]

    @classmethod
    def in_file(cls, text: str) -> KnownTexts:
        return cls({*text.split("\n"), *(fact.text for fact in facts_in(text))})

    def add(self, text: str) -> None:
        self._words.append(frozenset(tokens(text)))

    def __contains__(self, text: str) -> bool:
        words = frozenset(tokens(text))
        return any(repeats(words, each) for each in self._words)


def sources_of(each: FactCandidate) -> list[str]:
    return [each.path, *each.notes, *each.staged]


def review_candidates(
    candidates: Mapping[str, FactCandidate],
    notes: FactsByPath,
    themes: Mapping[str, float],
    gates: DreamingSettings,
    picks: Collection[str],
    now: float,
) -> list[CandidateReview]:
    """Return each candidate on its own merits, the best first. A pick is spared the gates."""
    reviews = []
    for key, each in candidates.items():
        signals = signals_of(each, themes, now)
        score = score_of(signals)
        text, source, flaw = _locate(key, each, notes)
        missed = () if key in picks else tuple(failed_gates(each, score, gates, now))
        review = CandidateReview(
            key=key,
            text=text,
            source=source,
            score=score,
            signals=signals,
            recalls=each.recalls,
            queries=len(each.queries),
            days=len(each.days),
            is_picked=key in picks,
            reasons=(flaw,) if flaw else missed,
        )
        reviews.append(review)
    return sorted(reviews, key=lambda v: (not v.is_picked, bool(v.reasons), -v.score, v.source))


def without_repeats(
    reviews: Iterable[CandidateReview], lasting: str, promoted_before: Mapping[str, str]
) -> list[CandidateReview]:
    present, former, chosen = (
        KnownTexts.in_file(lasting),
        KnownTexts(promoted_before.values()),
        KnownTexts(()),
    )
    keys, room, judged = {fact.key for fact in facts_in(lasting)}, MAX_PROMOTIONS, []
    for each in reviews:
        passes, reason = not each.reasons, None
        if each.key in keys or (passes and each.text in present):
            reason = PRESENT
        elif each.key in promoted_before or (passes and each.text in former):
            reason = REMOVED
        elif passes and each.text in chosen:
            reason = "it repeats a better candidate"
        elif passes and room <= 0 and not each.is_picked:
            reason = f"a sweep promotes {MAX_PROMOTIONS} at most"
        elif passes:
            chosen.add(each.text)
            room -= 1
        judged.append(each.replace(reasons=(reason,)) if reason else each)
    return judged


def _locate(key: str, each: FactCandidate, notes: FactsByPath) -> tuple[str, str, str | None]:
    why = GONE
    for path in sources_of(each):
        note = notes[path]
        if isinstance(note, str):
            why = note
        elif fact := note.get(key):
            return fact.text, f"{path}#L{fact.line}", fact.flaw
    return each.text, each.path, why
