"""Separates a reply's visible text from its markup, however it is cut into chunks."""

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

from openclaw import AssistantMessage, Text
from openclaw_agent.replies import markup
from openclaw_agent.replies.visible_text import VisibleText

T = TypeVar("T")
Scan = Generator[None, None, T]
"""A step of parsing, which yields whenever it needs the next chunk."""

_LONGEST_END = 100
_NOT_TICK = {"`": re.compile("[^`]"), "~": re.compile("[^~]")}
_TICK_OR_NEWLINE = re.compile("[`\n]")
_NOT_SPACE = re.compile(r"\S")
_BEFORE_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?")
_MAY_CLOSE_FENCE = re.compile(r"\n[ \t\r>`~<]*\Z")
_PARAGRAPH_END = r"\n[ \t\r>]{0,40}(?:\n|```|~~~)"
_QUOTING = re.compile(r" {4}| *[\t>]")
_MENTION = re.compile(r"""(?:[\w,] |["'(“])\0(?: [a-z]|[.,;:?!)"'”])""")
_PAYLOAD = re.compile(r"[{\[<`]|[\w.:-]*\s*(?:[{\[(<]|\Z)")


class WrittenCall(NamedTuple):
    """A tool call in a message's text, from `start` to `end`."""

    opener: str
    body: str
    is_closed: bool
    start: int
    end: int


@dataclass
class ParsedReply:
    """What a message holds besides reasoning. A late `</think>` may yet discard it."""

    lines: VisibleText = field(default_factory=VisibleText)
    calls: list[WrittenCall] = field(default_factory=list)
    reply_to: str | None = None
    """The id of the message to quote, or empty for the one that is being answered."""


class ReplyFilter:
    """Parses one message, chunk by chunk. What `feed` and `finish` return is the visible text.

    The exception: when `lacked_opener` turns true, what they had returned before was reasoning.
    """

    def __init__(self) -> None:
        self.answer = ParsedReply()
        self._thoughts: list[str] = []
        self.lacked_opener = False
        """The message began inside reasoning, so `answer` has been started afresh."""
        self._text, self._at, self._offset = "", 0, 0
        """What is undecided is `_text[_at:]`. `_offset` characters came before `_text`."""
        self._is_over = False
        self.has_thought = False
        self._shown_wrappers: set[str] = set()
        self._never_found: set[re.Pattern[str]] = set()
        self._returned = 0
        """How many pieces of the visible text have been returned."""
        self._scanning = self._scan()

    @classmethod
    def of(cls, message: AssistantMessage) -> Self:
        reply = cls()
        reply.finish(written_text(message))
        return reply

    @property
    def text(self) -> str:
        return "".join(self.answer.lines.shown)

    def feed(self, chunk: str) -> str:
        self._offset += self._at
        self._text, self._at = self._text[self._at :] + chunk, 0
        next(self._scanning, None)
        if self._is_over:
            self.answer.lines.finish()
        shown = self.answer.lines.shown
        start, self._returned = self._returned, len(shown)
        return "".join(shown[start:])

    def finish(self, chunk: str = "") -> str:
        self._is_over = True
        return self.feed(chunk)

    def take_thoughts(self) -> str:
        thoughts, self._thoughts = "".join(self._thoughts), []
        return thoughts

    def _scan(self) -> Scan[None]:
        while True:
            found = markup.MAY_BE_MARKUP.search(self._text, self._at)
            self._show((found.start() if found else len(self._text)) - self._at)
            if found:
                yield from self._code(found[0]) if found[0] in "`~" else self._marker()
            elif self._is_over:
                return
            else:
                yield

    def _code(self, tick: str) -> Scan[None]:
        lines = self.answer.lines
        if lines.tail.endswith("\\"):
            return self._show(1)
        run, _ = yield from self._find(_NOT_TICK[tick])
        if run >= 3:
            stop, _ = yield from self._find(_TICK_OR_NEWLINE, run)
            info = self._text[self._at + run : self._at + stop + 1]
            if tick == "~" and _BEFORE_FENCE.fullmatch(lines.line):
                return (yield from self._fence(tick, run))
            is_placed = _BEFORE_FENCE.fullmatch(lines.line) or re.fullmatch(r"\w*\s+", info)
            if tick == "`" and is_placed and not info.endswith("`"):
                return (yield from self._fence(tick, run))
        if tick == "`":
            closer = re.compile(rf"{_PARAGRAPH_END}|(?<!`)`{{{run}}}(?!`)")
            start, end = yield from self._find(closer, run, overlap=run + _LONGEST_END)
            if self._text.startswith("`", self._at + start):
                return self._show(end, is_code=True)
        return self._show(run)

    def _fence(self, tick: str, run: int) -> Scan[None]:
        line = self.answer.lines.line
        margin = rf"[ \t{'>' if '>' in line else ''}]{{0,{len(line) + 3}}}"
        closer = re.compile(rf"\n{margin}{tick}{{{run},}}[ \t\r]*(?=\n|<[/|｜e])")
        while not (found := closer.search(self._text, self._at)):
            held = None if self._is_over else _MAY_CLOSE_FENCE.search(self._text, self._at)
            self._show((held.start() if held else len(self._text)) - self._at, is_code=True)
            if self._is_over:
                return
            yield
        self._show(found.end() - self._at, is_code=True)

    def _marker(self) -> Scan[None]:
        while not self._is_over and markup.UNFINISHED.fullmatch(self._text, self._at):
            yield
        if not (found := markup.MARKER.match(self._text, self._at)):
            return self._show(1)
        marker, kind, lines = found[0], found.lastgroup, self.answer.lines
        if (yield from self._is_text(marker, kind)):
            return self._show(len(marker))
        if kind == "think":
            return (yield from self._think(marker))
        if kind == "call":
            return (yield from self._call(marker))
        if kind == "result":  # No tool gave it: the model made it up, or repeats its prompt.
            start, end = yield from self._find(markup.end_of(marker), len(marker))
            is_block = start < end or not lines.line.strip()
            return self._skip(end) if is_block else self._show(len(marker))
        if kind == "header":
            return (yield from self._channel(marker))
        self._skip(len(marker))
        if kind == "role":
            yield from self._role()
        elif kind == "reply":
            id = (found["id"] or "").strip()
            self.answer.reply_to = id if any(map(str.isdigit, id)) else ""
        elif kind == "think_end" and not self.has_thought:
            self._thoughts.append(lines.finish())
            self.answer, self.lacked_opener, self.has_thought = ParsedReply(), True, True
            self._returned = 0
        return None

    def _is_text(self, marker: str, kind: str | None) -> Scan[bool]:
        """Whether the marker is part of what the model says, as in "the <think> tag"."""
        lines = self.answer.lines
        if kind == "wrapper" and lines.has_text:
            self._shown_wrappers.add(marker[1:].lower())
            return True
        if kind == "wrapper_end":
            return marker[2:].lower() in self._shown_wrappers
        if kind == "call_end":
            return not self.answer.calls
        if kind == "call" and _QUOTING.match(lines.line):
            return True
        if kind not in ("think", "think_end", "call", "result", "final"):
            return False
        after = yield from self._peek(len(marker), 2)
        return bool(_MENTION.search(f"{lines.tail}\0{after}"))

    def _think(self, opener: str) -> Scan[None]:
        """After visible words, a block that is never closed is text."""
        closer = markup.end_of(opener)
        if self.answer.lines.has_text and not opener.startswith("<|"):
            start, end = yield from self._find(closer, len(opener))
            if start == end:
                return self._show(len(opener))
        self._skip(len(opener))
        if opener == "<|channel>" and (yield from self._peek(0, 7)) == "thought":
            self._skip(7)
        return (yield from self._think_until(closer))

    def _think_until(self, closer: re.Pattern[str]) -> Scan[None]:
        while not (found := closer.search(self._text, self._at)) and not self._is_over:
            settled = max(self._at, len(self._text) - _LONGEST_END)
            self._thoughts.append(self._text[self._at : settled])
            self._at = settled
            yield
        start, end = found.span() if found else (len(self._text),) * 2
        self._thoughts.append(self._text[self._at : start])
        self.has_thought = True
        self._skip(end - self._at)

    def _call(self, opener: str, closer: re.Pattern[str] | None = None) -> Scan[None]:
        closer = closer or markup.end_of(opener)
        first, _ = yield from self._find(_NOT_SPACE, len(opener))
        is_json, quotes, counted = self._text.startswith(("{", "["), self._at + first), 0, first
        start, end = yield from self._find(closer, first)
        while is_json and self._at + start < len(self._text):  # An argument may hold the closer.
            passed = self._text[self._at + counted : self._at + start]
            quotes += re.findall(r'\\.|"', passed).count('"')
            if quotes % 2 == 0:
                break
            counted = start
            start, end = yield from self._find(closer, start + 1)
        is_closed = self._at + start < len(self._text)
        if is_closed or _PAYLOAD.match(self._text, self._at + first):
            body, place = self._text[self._at + first : self._at + start], self._offset + self._at
            self.answer.calls.append(WrittenCall(opener, body, is_closed, place, place + end))
            self._skip(end)
        else:
            self._show(len(opener))

    def _role(self) -> Scan[None]:
        """A model that is not stopped at the end of its turn goes on to write the user's."""
        if role := markup.ROLE.match((yield from self._peek(0, 9))):
            self._skip(role.end() if role["ours"] else (yield from self._find(markup.OUR_TURN))[1])

    def _channel(self, marker: str) -> Scan[None]:
        """In gpt-oss's Harmony format, a header says what each part of the reply is."""
        while not (found := markup.HEADER.match(self._text, self._at)):
            if self._is_over or len(self._text) - self._at > markup.LONGEST_HEADER:
                role = re.match("assistant|final", (yield from self._peek(len(marker), 9)))
                return self._skip(len(marker) + (role.end() if role else 0))
            yield
        if " to=" in (header := found[0]):
            yield from self._call(header, markup.MESSAGE_END)
        else:
            self._skip(len(header))
            if "analysis" in header:
                yield from self._think_until(markup.MESSAGE_END)
        return None

    def _find(
        self, pattern: re.Pattern[str], skip: int = 0, *, overlap: int = _LONGEST_END
    ) -> Scan[tuple[int, int]]:
        """Return the next match's span, counted from what is undecided, or else the text's end."""
        while pattern not in self._never_found:
            found = pattern.search(self._text, self._at + skip)
            if found and (self._is_over or found.end() < len(self._text)):
                return found.start() - self._at, found.end() - self._at
            if self._is_over:
                self._never_found.add(pattern)
            else:
                skip = max(skip, len(self._text) - self._at - overlap)
                yield
        return len(self._text) - self._at, len(self._text) - self._at

    def _peek(self, skip: int, count: int) -> Scan[str]:
        while not self._is_over and len(self._text) < self._at + skip + count:
            yield
        return self._text[self._at + skip : self._at + skip + count]

    def _show(self, count: int, *, is_code: bool = False) -> None:
        if count:
            self.answer.lines.add(self._text[self._at : self._at + count], is_code=is_code)
            self._at += count

    def _skip(self, count: int) -> None:
        self._at += count
        self.answer.lines.note_removal()


def written_text(message: AssistantMessage) -> str:
    """Return a message's text as its deltas made it up."""
    return "".join(block.text for block in message.content if isinstance(block, Text))
