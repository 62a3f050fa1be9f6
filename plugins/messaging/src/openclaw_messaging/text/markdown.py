"""Markdown to `RichText`, as chats want it: what is not clearly markup stays as it was written."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from openclaw import RichText, Span
from openclaw_commons.markdown import cjk_emphasis

MAX_NESTING = 20

Kind = Literal["bold", "italic", "strike", "code", "block", "link", "quote"]

_KINDS: dict[str, Kind] = {
    "strong": "bold",
    "heading": "bold",
    "em": "italic",
    "s": "strike",
    "blockquote": "quote",
}
_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_NESTING}).use(cjk_emphasis)
    # Each of these would change or drop what people type in earnest, such as `<ann@example.com>`.
    return parser.enable(["strikethrough", "table"]).disable(["autolink", "entity", "reference"])


def parse(source: str, longest_link: int = 1000) -> RichText:
    """An address over `longest_link` becomes text, which can be split. This takes CPU time."""
    source = re.sub(r"\r\n?", "\n", source)
    tokens = _parser().parse(source)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):  # The parser drops what is deeper.
        return RichText(source)
    writer = _Writer(source.split("\n"), longest_link)
    writer.blocks(tokens)
    rich = writer.finish()
    is_lone_mark = not rich.text.strip("• ") and "\n" not in source.strip()
    return RichText(source) if is_lone_mark else rich  # An answer may well be `#` or `-`.


class _Writer:
    def __init__(self, lines: list[str], longest_link: int) -> None:
        self._lines, self._longest_link = lines, longest_link
        self._parts: list[str] = []
        self._length = 0
        self._gap = ""
        """What goes before the next text, if any comes."""
        self._spans: list[Span | None] = []
        self._open: list[tuple[int, Kind, str, int]] = []
        self._lists = 0
        self._is_after_bullet = False

    def finish(self) -> RichText:
        return RichText("".join(self._parts), tuple(span for span in self._spans if span))

    def blocks(self, tokens: Iterable[Token]) -> None:
        in_table = False
        for token in tokens:
            name = token.type.rpartition("_")[0]
            if name == "table":
                in_table = token.nesting > 0
                if token.map:
                    self._code("\n".join(self._lines[slice(*token.map)]), "")
            elif in_table:
                continue
            elif token.type in ("fence", "code_block"):
                language = re.match(r"[\w+#.-]{0,30}", token.info.strip())
                self._code(token.content.strip("\n"), language[0] if language else "")
            elif token.type == "inline":
                self._inline(token.children or ())
            elif token.type == "hr":
                self._new_block()
                self._write("———")
            elif token.type == "list_item_open":
                self._new_block()
                bullet = f"{token.info}{token.markup}" if token.info else "•"
                self._write(f"{'  ' * (self._lists - 1)}{bullet} ")
                self._is_after_bullet = True
            elif token.type == "list_item_close":
                self._is_after_bullet = False
            else:
                if token.nesting > 0:
                    self._new_block()
                if name.endswith("_list"):
                    self._lists += token.nesting
                self._style(token)

    def _inline(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            if token.type in ("softbreak", "hardbreak"):
                self._write("\n")
            elif token.type == "code_inline":
                self._spanned("code", token.content)
            elif token.type == "image":
                self._begin("link", str(token.attrs["src"]))
                self._write(token.content)
                self._end()
            elif token.type == "link_open":
                self._begin("link", str(token.attrs["href"]))
            elif token.type == "link_close":
                self._end()
            elif token.nesting:
                self._style(token)
            else:
                self._write(token.content)

    def _style(self, token: Token) -> None:
        if kind := _KINDS.get(token.type.rpartition("_")[0]):
            self._begin(kind) if token.nesting > 0 else self._end()

    def _code(self, text: str, language: str) -> None:
        self._is_after_bullet = False
        self._new_block()
        self._spanned("block", text, language)

    def _spanned(self, kind: Kind, text: str, detail: str = "") -> None:
        self._begin(kind, detail)
        self._write(text)
        self._end()

    def _new_block(self) -> None:
        if self._length and not self._is_after_bullet:
            self._gap = max(self._gap, "\n" if self._lists else "\n\n")

    def _write(self, text: str) -> None:
        if text:
            self._parts += (self._gap, text)
            self._length += len(self._gap) + len(text)
            self._gap, self._is_after_bullet = "", False

    def _begin(self, kind: Kind, detail: str = "") -> None:
        # No platform nests a style in itself, and some refuse to.
        is_repeat = len(self._open) > MAX_NESTING or any(each[1] == kind for each in self._open)
        slot = -1 if is_repeat else len(self._spans)
        self._spans.append(None)
        self._open.append((slot, kind, detail, self._length + len(self._gap)))

    def _end(self) -> None:
        slot, kind, detail, start = self._open.pop()
        if kind == "link":
            if start >= self._length:
                self._write(detail)
            elif slot < 0 or not self._is_linkable(detail):
                self._write(f" ({detail})" if detail else "")
            if not self._is_linkable(detail):
                return
        if slot >= 0 and start < self._length:
            self._spans[slot] = Span(kind, start, self._length, detail)

    def _is_linkable(self, address: str) -> bool:
        return bool(_LINKABLE.match(address)) and len(address) <= self._longest_link
