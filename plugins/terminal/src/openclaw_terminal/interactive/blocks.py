"""Cuts streamed Markdown into pieces that later text cannot change, so each is drawn once."""

import re
from typing import NamedTuple

LONG_BLOCK_LINES = 12
"""A list or a code block is cut once it has this many, so that it scrolls as it arrives."""
PREVIEW_CHARS = 3000

_FENCE = re.compile(r"( *)(?:(`{3,})[^`]*|(~{3,}).*)$")
_ITEM = re.compile(r"([-*+]|\d{1,9}[.)]) ")


class MarkdownBlock(NamedTuple):
    """A piece of Markdown that can be rendered by itself."""

    source: str
    continues: bool = False
    """It goes on from the last one, with no blank line between them."""


class MarkdownSplitter:
    """Takes a stream's text, and returns each block once it is complete."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial: list[str] = []
        self._fence: re.Match[str] | None = None
        self._continues = False

    def feed(self, text: str) -> list[MarkdownBlock]:
        *ended, rest = text.split("\n")
        done: list[MarkdownBlock] = []
        for piece in ended:
            line, self._partial = "".join([*self._partial, piece]).removesuffix("\r"), []
            done += self._add(line)
        self._partial.append(rest)
        return done

    def finish(self) -> list[MarkdownBlock]:
        done = self.feed("\n") + self._cut(continues=False)
        self._fence = None
        return done

    def preview(self) -> MarkdownBlock:
        """Return the end of the unfinished block, of a bounded size however long it grows."""
        source = "\n".join([*self._lines, "".join(self._partial)])
        if len(source) > PREVIEW_CHARS:
            opener = f"{self._fence[0].lstrip()}\n" if self._fence else ""
            source = opener + source[-PREVIEW_CHARS:]
        return MarkdownBlock(source, self._continues)

    def _add(self, line: str) -> list[MarkdownBlock]:
        if self._fence:
            return self._add_code(self._fence, line)
        done: list[MarkdownBlock] = []
        self._fence = _FENCE.match(line)
        if self._lines and line[:1].strip():  # An indented line may belong to what came before.
            is_item, follows_gap = _ITEM.match(line), not self._lines[-1].strip()
            if is_item and any(map(_ITEM.match, self._lines)):
                if len(self._lines) >= LONG_BLOCK_LINES:
                    done = self._cut(continues=True)
            elif follows_gap or self._fence:
                done = self._cut(continues=False)
        self._lines.append(line)
        return done

    def _add_code(self, fence: re.Match[str], line: str) -> list[MarkdownBlock]:
        marker, indent = fence[2] or fence[3], len(fence[1])
        done: list[MarkdownBlock] = []
        if re.fullmatch(rf" {{0,{indent + 3}}}{marker}{marker[0]}*\s*", line):
            self._fence = None
            self._lines.append(line)
            return [] if indent else self._cut(continues=False)
        # Blank lines at either end of a piece would be trimmed, so the cut avoids them.
        is_long = len(self._lines) >= LONG_BLOCK_LINES
        if is_long and not indent and line.strip() and self._lines[-1].strip():
            done = self._cut(continues=True)
            self._lines.append(fence[0])
        self._lines.append(line)
        return done

    def _cut(self, *, continues: bool) -> list[MarkdownBlock]:
        block = MarkdownBlock("\n".join(self._lines), self._continues)
        self._lines, self._continues = [], continues
        return [block] if block.source.strip() else []
