"""Where a text is best cut, and cutting `RichText` to a platform's limit."""

import re
import unicodedata
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator

from openclaw import RichText, Span

BREAKS = {
    "paragraph": re.compile(r"\n[ \t]*\n"),
    "newline": re.compile(r"\n"),
    "sentence": re.compile(r"""[.!?…]["'”’)]{0,3}[ \t]|[。！？；]["”’」』）]{0,3}"""),
    "word": re.compile(r"[ \t，、]"),
}
LONGEST_GRAPHEME = 32

_JOINS_BACK = re.compile(
    "[\u200c\u200d\u1160-\u11ff\u0e33\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))
_BLANK_LINES = re.compile(r"\s*\n")
_VISIBLE = re.compile(r"\S")


def split(rich: RichText, limit: int, size: Callable[[RichText], int]) -> Iterator[RichText]:
    """Only white space at the cuts is left out. A span that is cut goes on in the next piece."""
    text, start = rich.text, 0
    ahead = deque(rich.spans)
    near: list[Span] = []

    def piece(end: int) -> RichText:
        end = start + len(text[start:end].rstrip())
        cut = (
            each._replace(start=max(each.start - start, 0), end=min(each.end, end) - start)
            for each in near
            if each.start < end
        )
        return RichText(text[start:end], tuple(each for each in cut if each.start < each.end))

    while visible := _VISIBLE.search(text, start):
        if blank := _BLANK_LINES.match(text, start, visible.start()):
            start = blank.end()
        start = max(start, visible.start() - limit // 4)
        end = min(start + limit, len(text))
        while ahead and ahead[0].start < end:
            near.append(ahead.popleft())
        near = [each for each in near if each.end > start]
        if size(piece(end)) > limit:
            ends = range(start + 1, end)
            end = start + max(1, bisect_right(ends, limit, key=lambda end: size(piece(end))))
        if end < len(text):
            better = best_cut(text, start, (start + end) // 2, end)
            end = better if size(piece(better)) <= limit else end
        if (found := piece(end)).text:
            yield found
        start = end


def last_break(text: str, kind: str, low: int, high: int) -> int | None:
    """Return the end of the last break of this kind that lies between the two."""
    return max((found.end() for found in BREAKS[kind].finditer(text, low, high)), default=None)


def best_cut(text: str, start: int, low: int, high: int, preference: str = "paragraph") -> int:
    """Return where a piece that begins at `start` should end: after `low` if it can, by `high`."""
    kinds = list(BREAKS)
    for kind in kinds[kinds.index(preference) :]:
        if cut := last_break(text, kind, low, high):
            return cut
    cuts = range(high, max(start, high - LONGEST_GRAPHEME), -1)
    return next((cut for cut in cuts if _is_between_graphemes(text, start, cut)), high)


def _is_between_graphemes(text: str, start: int, cut: int) -> bool:
    if cut >= len(text):
        return True
    before, after = text[cut - 1], text[cut]
    if before == "\u200d" or _JOINS_BACK.match(after) or unicodedata.category(after)[0] == "M":
        return False
    if after in _FLAG_LETTERS:
        piece = text[start:cut]
        return (len(piece) - len(piece.rstrip(_FLAG_LETTERS))) % 2 == 0
    return True
