"""Block streaming: cutting Markdown as it is written, and finding what is left of it at the end."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from openclaw_messaging.text.splitting import best_cut, last_break

_FENCE = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_SILENCE = re.compile(r"^[ \t]*(?:NO_REPLY|no_reply|HEARTBEAT_OK)[ \t\r]*$", re.MULTILINE)
_SPACE = re.compile(r"\s*")


class Fence(NamedTuple):
    """An open code fence: its backticks or tildes, and its whole first line."""

    marker: str
    opening: str


class StreamedBlock(NamedTuple):
    """A piece of a streamed message, with the code fences that are open at its two ends."""

    source: str
    """The model's own characters. Those of all a message's blocks make up the message."""
    opened: Fence | None
    left_open: Fence | None


def fence_after(text: str, fence: Fence | None = None) -> Fence | None:
    for found in _FENCE.finditer(text):
        if fence is None:
            fence = Fence(found[1], found[0][:200])
        elif found[1].startswith(fence.marker) and not found[2].strip():
            fence = None
    return fence


def as_markdown(blocks: Sequence[StreamedBlock]) -> str:
    """Join neighbouring blocks, and reopen and close the code fences that their ends cut."""
    opened, left_open = blocks[0].opened, blocks[-1].left_open
    body = "".join(each.source for each in blocks).strip("\n")
    closing = left_open and left_open.opening.partition(left_open.marker)[0] + left_open.marker
    return "\n".join(filter(None, [opened and opened.opening, body, closing]))


class BlockSplitter:
    """Cuts streamed text into blocks of `low` to `high` characters, outside code if it can."""

    def __init__(self, low: int, high: int, preference: str) -> None:
        self._low, self._high, self._preference = min(low, high - 1), high, preference
        self._buffer = ""
        self._fence: Fence | None = None

    def feed(self, text: str) -> Iterator[StreamedBlock]:
        buffer, start = self._buffer + text, 0
        while cut := self._cut(buffer[start : start + self._high + 1]):
            yield self._block(buffer[start : start + cut])
            start += cut
        self._buffer = buffer[start:]

    def finish(self) -> StreamedBlock:
        last = self._block(self._buffer)
        self._buffer, self._fence = "", None
        return last

    def _cut(self, window: str) -> int | None:
        if len(window) <= self._low:
            return None
        is_full = len(window) > self._high
        for kind in (self._preference, "newline") if is_full else (self._preference,):
            high = self._high
            while cut := last_break(window, kind, self._low, high):
                if fence_after(window[:cut], self._fence) is None:
                    return cut
                high = cut - 1
        return best_cut(window, 0, self._low, self._high, self._preference) if is_full else None

    def _block(self, source: str) -> StreamedBlock:
        opened, self._fence = self._fence, fence_after(source, self._fence)
        return StreamedBlock(source, opened, self._fence)


def without_blocks(texts: Sequence[str], sent: Sequence[str]) -> list[str]:
    """Remove the blocks that were sent from a reply. Those of a dropped draft match nothing."""
    reached = [0] * len(texts)
    current = 0
    for block in filter(None, map(str.strip, sent)):
        for index in range(current, len(texts)):
            space = _SPACE.match(texts[index], reached[index])
            if space and texts[index].startswith(block, space.end()):
                current, reached[index] = index, space.end() + len(block)
                break
    return [
        as_markdown([StreamedBlock(text[end:], fence_after(text[:end]), None)])
        for text, end in zip(texts, reached, strict=True)
        if text[end:].strip()
    ]


def without_silence(text: str) -> str:
    """Remove `NO_REPLY` lines outside code, as the agent does for its own replies."""
    if not _SILENCE.search(text):
        return text
    kept, fence = [], None
    for line in text.split("\n"):
        if (fence := fence_after(line, fence)) or not _SILENCE.match(line):
            kept.append(line)
    return "\n".join(kept).strip("\n")
