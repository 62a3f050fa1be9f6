"""Cutting a note into facts: the bullets and sentences that could stand alone in MEMORY.md."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from openclaw_commons.terms import query_terms, tokens

MAX_BYTES = 500
MIN_TOKENS = 3
SIMILARITY = 0.9

_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)])\s+")
_FENCE = re.compile(r"\s*(```|~~~)")
_HEADING = re.compile(r"\s*(#{1,6}(\s|$)|[-=*_]{3,}\s*$)")
_LABEL = re.compile(r"(?:\[[^\]]{1,40}\]\s*|\d\d?:\d\d\s+)?\**([^\W\d][\w ]{0,23})\**(?::[\s*]|：)")
_ROLES = {"user", "assistant", "system", "tool", "human", "ai", "bot", "me", "用户", "助手"}
_TOPICS = {"decision", "fact", "note", "preference", "reminder", "lesson", "important", "goal"}
_SPEECH = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Yy]our?)\b|[!！我你]")
_PRONOUN = re.compile(r"(?:[Hh](?:e|is|er)|[Ss]he|[Ii]ts?|[Tt]he(?:y|ir))\b|[他她它]")
_DENIALS = {"no", "not", "t", "never", "cannot", "without", "不", "没", "未", "ない", "않"}
_NOT_PROSE = re.compile(r"""^(?:[>|{<"]|\[.?\]\s|\[[{"])|<!--|-->|NO_REPLY|\bscore=|[?？:：]$""")


class Fact(NamedTuple):
    """A bullet or paragraph of a note, and its first line."""

    text: str
    line: int
    flaw: str | None
    """Why it must never be promoted."""

    @property
    def key(self) -> str:
        """An id that ignores where the text is, its case and its punctuation."""
        return digest(self.text)


def digest(text: str) -> str:
    return blake2b(" ".join(tokens(text)).encode(), digest_size=6).hexdigest()


def is_source(path: str) -> bool:
    """Whether facts may come from this note. `memory/dreaming/` holds upstream's reports."""
    return path.startswith("memory/") and not path.startswith("memory/dreaming/")


def facts_in(note: str) -> list[Fact]:
    blocks = [(line, kind, " ".join(" ".join(rows).split())) for line, kind, rows in _blocks(note)]
    labels = Counter(_label(text) for _, _, text in blocks)
    repeated = {name for name, count in labels.items() if name and count > 1} - _TOPICS
    speakers = _ROLES | (repeated if len(repeated) > 1 else set())
    facts, in_chat = [], False
    for line, kind, text in blocks:
        label = _label(text)
        is_speech = label in speakers or bool(
            label and label not in _TOPICS and _SPEECH.search(text)
        )
        # A turn of a transcript goes on through the paragraphs after it.
        in_chat = kind == "prose" and (in_chat or label in _ROLES)
        if kind != "heading" and len(text.encode()) <= MAX_BYTES:
            facts.append(
                Fact(text, line, "it is a scrap of chat" if is_speech or in_chat else _flaw(text))
            )
    return facts


def matching_facts(query: str, facts: list[Fact]) -> list[Fact]:
    """Return the facts of a chunk that a search was after. Their neighbours earn nothing."""
    wanted = _stems(query_terms(query))
    shares = [len(wanted & _stems(tokens(fact.text))) for fact in facts]
    most = max(shares, default=0)
    best = [fact for fact, share in zip(facts, shares, strict=True) if share == most]
    # With no word in common the chunk was found by meaning, which singles out none of its lines.
    return best if len(best) <= (3 if most else 1) else []


def concepts(text: str) -> set[str]:
    words = (word for word in query_terms(text) if not word.isdigit())
    return {word for word in words if len(word) > (2 if word.isascii() else 1)}


def repeats(words: frozenset[str], known: frozenset[str]) -> bool:
    """Whether a text adds next to nothing to a known one.

    A number, a denial or one word in place of another is always new, as corrections are.
    """
    if words.isdisjoint(_DENIALS) != known.isdisjoint(_DENIALS):
        return False
    if not (added := words - known):
        return True
    is_little = len(added) <= (1 - SIMILARITY) * len(words)
    return is_little and known <= words and not any(map(str.isdigit, "".join(added)))


def _blocks(note: str) -> Iterator[tuple[int, str, list[str]]]:
    block: tuple[int, str, list[str]] | None = None
    fence = None
    for number, line in enumerate(note.split("\n"), 1):
        mark, bullet = _FENCE.match(line), _BULLET.match(line)
        is_heading = not fence and _HEADING.match(line)
        body = line[bullet.end() :] if bullet else line
        is_text = body.strip() and not (fence or mark or is_heading)
        is_wrapped = line[:1].isspace() or (line[:1].islower() and not _label(line))
        if block and is_text and is_wrapped and not bullet:
            block[2].append(line)
            continue
        if block:
            yield block
        block = None
        if mark and fence in (None, mark[1]):
            fence = None if fence else mark[1]
        elif is_heading:
            yield number, "heading", [line]
        elif is_text:
            block = (number, "bullet" if bullet else "prose", [body])
    if block:
        yield block


def _label(text: str) -> str | None:
    return match[1].strip().lower() if (match := _LABEL.match(text)) else None


def _flaw(text: str) -> str | None:
    if _NOT_PROSE.search(text) or not text.replace("\u200d", "").isprintable():
        return "it is not a plain statement"
    if _PRONOUN.match(text):
        return "it does not say whom it is about"
    return "it is too short to stand alone" if len(tokens(text)) < MIN_TOKENS else None


def _stems(words: list[str]) -> set[str]:
    return {word.removesuffix("s")[:5] for word in words}
