"""Exact replacements that leave the rest of a text, line endings included, as it was."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from openclaw import ToolError


def apply_edits(text: str, edits: Sequence[tuple[str, str]]) -> str:
    """Replace each old text with its new one. LF and CRLF match each other."""
    plain = _with_lf(text)
    # Where in `plain` a CR was taken out, to find the way back to positions in `text`.
    dropped = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    newline = "\r\n" if 2 * len(dropped) > plain.count("\n") else "\n"
    spans = sorted(
        (*_find(plain, _with_lf(old), index), index) for index, (old, _) in enumerate(edits)
    )
    pieces: list[str] = []
    done = 0
    for start, end, index in spans:
        start, end = (position + bisect_left(dropped, position) for position in (start, end))
        if start < done:
            raise ToolError(f"edits[{index}] overlaps another edit. Merge the two.")
        pieces += text[done:start], _with_lf(edits[index][1]).replace("\n", newline)
        done = end
    return "".join(pieces) + text[done:]


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _find(text: str, old: str, index: int) -> tuple[int, int]:
    subject = f"edits[{index}].oldText"
    if not old:
        raise ToolError(f"{subject} is empty. To fill a file, use write.")
    if (start := text.find(old)) < 0:
        raise ToolError(f"{subject} is not in the file. Read it again and copy the text exactly.")
    if text.find(old, start + 1) >= 0:
        raise ToolError(f"{subject} is in the file more than once. Include more of its context.")
    return start, start + len(old)
