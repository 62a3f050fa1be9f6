"""A transcript as its readers may see it, after the guards on outgoing messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from openclaw import Text, ToolCall
from openclaw_agent.sessions.entries import Entry, Record, Revision, Ruling, Said


def as_ruled(newest_first: Iterable[tuple[Entry, int]]) -> Iterator[tuple[Entry, int]]:
    """Held words stay out until a ruling passes them. A rewrite stands in the last message."""
    ruling: Ruling | None = None
    previous: Entry | None = None
    for entry, size in newest_first:
        if isinstance(entry, Ruling):
            if not isinstance(previous, Ruling):  # A restart asks again, and the later one holds.
                ruling = entry
        elif isinstance(entry, Said) and entry.is_held:
            instead = ruling.instead if ruling and ruling.run_id == entry.run_id else ""
            if instead is not None:
                words = [Text(text=instead)] if instead and isinstance(previous, Ruling) else []
                calls = [each for each in entry.message.content if isinstance(each, ToolCall)]
                entry = entry.replace(message=entry.message.replace(content=(*words, *calls)))
        if not isinstance(
            entry, Revision | Record
        ):  # These may stand between a reply and its ruling.
            previous = entry
        yield entry, size
