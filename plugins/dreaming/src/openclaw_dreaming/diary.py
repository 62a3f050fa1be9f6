"""Edits DREAMS.md. Our entries stand between marks, and nothing outside them is ever changed."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from openclaw_dreaming.review import CandidateReview
from openclaw_dreaming.state import FactCandidate

PATH = "DREAMS.md"
MAX_CHARS = 1_000_000


def with_sweep(
    diary: str, day: date, promoted: Sequence[CandidateReview], themes: Collection[str]
) -> str:
    lines = [f"## {day}: promoted to MEMORY.md", ""]
    for each in promoted:
        picked = ["Picked by the owner"] if each.is_picked else []
        lines += [f"- {each.text}", *(f"  - {line}" for line in (*picked, *each.explain()))]
    if themes:
        lines += ["", f"Themes of the week: {', '.join(themes)}."]
    while len(diary) > MAX_CHARS and (shorter := _without(diary, "sweep")) != diary:
        diary = shorter
    return _with(diary, "sweep", lines)


def with_backfill(diary: str, staged: Mapping[str, FactCandidate]) -> str:
    """Replace the one backfill entry, which lists all that is staged."""
    diary = _without(diary, "backfill")
    how = "To accept one, run `claw memory promote --apply --pick KEY`."
    lines = ["## Staged from old notes", "", how, ""]
    lines += (f"- `{key}` {each.text} ({', '.join(each.staged)})" for key, each in staged.items())
    return _with(diary, "backfill", lines) if staged else diary


def _with(diary: str, kind: str, lines: list[str]) -> str:
    body = "\n".join(lines).replace("<!--", "&lt;!--")  # A file's name must not end the entry.
    gap = "\n" if diary else ""
    return f"{diary}{gap}<!-- claw:{kind} -->\n{body}\n<!-- /claw:{kind} -->\n"


def _without(diary: str, kind: str) -> str:
    # It stops at any mark, so an entry that has lost its end does not swallow what follows.
    entry = rf"(\n?)<!-- claw:{kind} -->\n(?:(?!<!-- /?claw:).*\n)*+<!-- /claw:{kind} -->\n?"
    if not (found := re.search(entry, diary)):
        return diary
    head, tail = diary[: found.start()], diary[found.end() :]
    return head + (found[1] if tail[:1] not in ("", "\n") else "") + tail
