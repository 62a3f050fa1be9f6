"""Reads a transcript for people, with only the reply text that `message_sending` let out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from openclaw import Text, ToolCall
from openclaw_agent.sessions.entries import (
    Entry,
    MessageEntry,
    RevisionEntry,
    SessionEntry,
    VerdictEntry,
    encode_line,
    newest_first,
)

MAX_HISTORY_BYTES = 6 * 1024 * 1024


def read_latest(
    path: Path, limit: int, is_wanted: Callable[[MessageEntry], bool]
) -> list[MessageEntry]:
    """Return the last messages on disk, summarised or not, oldest first. This blocks."""
    found: list[MessageEntry] = []
    room = MAX_HISTORY_BYTES
    with closing(newest_first(path)) as lines:
        for entry, size in _apply_verdicts(lines):
            if len(found) >= limit:
                break
            if not (isinstance(entry, MessageEntry) and is_wanted(entry)):
                continue
            if size > room:
                entry = entry.without_images()
                size = len(encode_line(entry))
            if size > room and found:
                break
            found.append(entry)
            room -= size
    return found[::-1]


def _apply_verdicts(lines: Iterable[tuple[Entry, int]]) -> Iterator[tuple[Entry, int]]:
    """Hide reply text until a verdict approves it. A rewrite replaces the run's last message."""
    verdict: VerdictEntry | None = None
    before_verdict = False
    for entry, size in lines:
        if isinstance(entry, VerdictEntry):
            if not before_verdict:  # A restart asks again, and the later one holds.
                verdict = entry
        elif isinstance(entry, MessageEntry) and entry.is_held:
            instead = verdict.instead if verdict and verdict.run_id == entry.run_id else ""
            if instead is not None:
                words = [Text(text=instead)] if instead and before_verdict else []
                calls = [each for each in entry.message.content if isinstance(each, ToolCall)]
                entry = entry.with_message(entry.message.replace(content=(*words, *calls)))
        # These two kinds may stand between a reply and its verdict.
        if not isinstance(entry, RevisionEntry | SessionEntry):
            before_verdict = isinstance(entry, VerdictEntry)
        yield entry, size
