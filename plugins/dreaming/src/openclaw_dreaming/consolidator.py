"""Records one agent's recalls, and promotes its facts in a sweep or stages them in a backfill."""

import asyncio
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import islice

from openclaw import ClawError, Host
from openclaw_dreaming import diary
from openclaw_dreaming.facts import Fact, digest, facts_in, is_source, matching_facts
from openclaw_dreaming.review import (
    GONE,
    PRESENT,
    REMOVED,
    CandidateReview,
    FactsByPath,
    KnownTexts,
    review_candidates,
    sources_of,
    without_repeats,
)
from openclaw_dreaming.schedule import sweep_zone
from openclaw_dreaming.scoring import LIGHT_DAYS, themes_of
from openclaw_dreaming.settings import DreamingSettings
from openclaw_dreaming.state import (
    DAY,
    IDLE_DAYS,
    FactCandidate,
    PromotedFacts,
    RecallSignals,
    StateFile,
    with_item,
)
from openclaw_memory_core.api import Memory, Recall

LASTING_FILE = "MEMORY.md"
MAX_LIGHT = 100


class Consolidator:
    """One piece of Dreaming's work for one agent. Its time is that of its creation."""

    def __init__(self, host: Host, memory: Memory, agent_id: str) -> None:
        self.signals = StateFile(RecallSignals, memory, agent_id)
        self._promoted = StateFile(PromotedFacts, memory, agent_id)
        self._memory, self._agent_id = memory, agent_id
        self._settings = host.config.get(DreamingSettings)
        self._now = host.clock.now()
        self._today = datetime.fromtimestamp(self._now, sweep_zone(host.config, agent_id)).date()

    async def record(self, recalls: Sequence[Recall]) -> None:
        def add(signals: RecallSignals) -> None:
            for recall in recalls:
                query = digest(recall.query)
                for fact, path, score in _recalled(recall):
                    signals.recall(fact, path, query, score, self._now, self._today)
                    signals.swept_at = signals.swept_at or self._now

        await self.signals.change(add)

    async def sweep(self, *, apply: bool, picks: Collection[str] = ()) -> list[CandidateReview]:
        """Review every candidate, and with `apply` promote those that pass.

        The phases: light stages the recent notes, REM finds the themes, and deep promotes.
        """
        signals, promoted_before = await self.signals.load(), await self._promoted.load()
        lasting = await self._memory.read(self._agent_id, LASTING_FILE)
        recent = await self._recent_paths()
        cited = (path for each in signals.candidates.values() for path in sources_of(each))
        notes = await self._read({*recent, *cited})

        def review() -> tuple[list[CandidateReview], Collection[str]]:
            self._stage_recent(signals, notes, recent)
            if unknown := set(picks) - signals.candidates.keys():
                raise ClawError(f"no candidate has the key {min(unknown)!r}")
            themes = themes_of(signals.candidates.values(), self._now)
            reviews = review_candidates(
                signals.candidates, notes, themes, self._settings, picks, self._now
            )
            return without_repeats(reviews, lasting, promoted_before.texts), themes

        reviews, themes = await asyncio.to_thread(review)
        if not apply:
            return reviews
        reviews = await self._promote(reviews, themes)
        done = {v.key for v in reviews if not v.reasons or v.reasons[0] in (GONE, PRESENT, REMOVED)}

        def conclude(fresh: RecallSignals) -> None:  # Recalls may have come in meanwhile.
            self._stage_recent(fresh, notes, recent)
            for key, each in list(fresh.candidates.items()):
                if key in done or (self._now - each.seen_at > IDLE_DAYS * DAY and not each.staged):
                    del fresh.candidates[key]

        await self.signals.change(conclude)
        return reviews

    async def backfill(self, paths: Iterable[str]) -> tuple[int, list[str]]:
        """Stage old notes' facts. Return how many are staged, and why any note was unreadable."""
        notes = await self._read(paths)
        promoted_before = (await self._promoted.load()).texts
        lasting = await self._memory.read(self._agent_id, LASTING_FILE)

        def stage(signals: RecallSignals) -> None:
            known = {*promoted_before, *(fact.key for fact in facts_in(lasting))}
            for path in sorted(notes):
                for fact in _promotable(notes, path):
                    if fact.key not in known:
                        each = signals.of(fact, path)
                        each.staged = with_item(each.staged, path)

        await self.signals.change(stage)
        return await self._list_staged(), [why for why in notes.values() if isinstance(why, str)]

    async def roll_back(self) -> int:
        unstaged: list[FactCandidate] = []

        def unstage(signals: RecallSignals) -> None:
            unstaged.extend(each for each in signals.candidates.values() if each.staged)
            for each in unstaged:
                each.staged = []

        await self.signals.change(unstage)
        await self._list_staged()
        return len(unstaged)

    async def _list_staged(self) -> int:
        candidates = (await self.signals.load()).candidates
        staged = {key: each for key, each in candidates.items() if each.staged}
        await self._memory.rewrite(
            self._agent_id, diary.PATH, lambda old: diary.with_backfill(old, staged)
        )
        return len(staged)

    async def _promote(
        self, reviews: list[CandidateReview], themes: Collection[str]
    ) -> list[CandidateReview]:
        """Write MEMORY.md first: after a crash, the next sweep finds the text and records it."""
        due = [each for each in reviews if not each.reasons]
        added: list[CandidateReview] = []

        def add(old: str) -> str:
            present = KnownTexts.in_file(old)  # Another sweep may have been here since the review.
            added.extend(each for each in due if each.text not in present)
            return self._with_promotions(old, added) if added else old

        if due:
            await self._memory.read(self._agent_id, diary.PATH)  # Fail early if it is unreadable.
            await self._memory.rewrite(self._agent_id, LASTING_FILE, add)
        kept = {v.key: v.text for v in reviews if v.reasons in ((), (PRESENT,))}
        await self._promoted.change(lambda facts: facts.texts.update(kept))
        if added:
            await self._memory.rewrite(
                self._agent_id,
                diary.PATH,
                lambda old: diary.with_sweep(old, self._today, added, themes),
            )
        return [v if v.reasons or v in added else v.replace(reasons=(PRESENT,)) for v in reviews]

    def _with_promotions(self, old: str, promoted: Iterable[CandidateReview]) -> str:
        heading = f"## Promoted From Short-Term Memory ({self._today})"
        text = old + ("\n" if old and not old.endswith("\n") else "")
        if re.findall(r"(?m)^#.*", old)[-1:] != [heading]:
            text += ("\n" if old else "") + f"{heading}\n\n"
        return text + "".join(f"- {each.text}\n" for each in promoted)

    async def _recent_paths(self) -> list[str]:
        days = tuple(str(self._today - timedelta(back)) for back in range(LIGHT_DAYS))
        paths = filter(is_source, await self._memory.notes(self._agent_id))
        return sorted((p for p in paths if p.rpartition("/")[2].startswith(days)), reverse=True)

    def _stage_recent(self, signals: RecallSignals, notes: FactsByPath, paths: list[str]) -> None:
        found = ((path, fact) for path in paths for fact in _promotable(notes, path))
        for path, fact in islice(found, MAX_LIGHT):
            each = signals.of(fact, path)
            each.notes, each.seen_at = with_item(each.notes, path), self._now

    async def _read(self, paths: Iterable[str]) -> FactsByPath:
        notes: dict[str, dict[str, Fact] | str] = {}
        for path in paths:
            try:
                text = await self._memory.read(self._agent_id, path) if is_source(path) else ""
                notes[path] = await asyncio.to_thread(_by_key, text)
            except ClawError as error:
                notes[path] = str(error)
        return notes


def _by_key(note: str) -> dict[str, Fact]:
    return {fact.key: fact for fact in facts_in(note)}


def _promotable(notes: FactsByPath, path: str) -> list[Fact]:
    note = notes[path]
    return [] if isinstance(note, str) else [fact for fact in note.values() if not fact.flaw]


def _recalled(recall: Recall) -> Iterable[tuple[Fact, str, float]]:
    """Return each fact that a search recalled once, though chunks overlap and notes repeat."""
    found: dict[str, tuple[Fact, str, float]] = {}
    for hit in recall.hits:
        if is_source(hit.path) and not hit.is_external:
            for fact in matching_facts(recall.query, facts_in(hit.text)):
                found.setdefault(fact.key, (fact, hit.path, hit.score))
    return found.values()
