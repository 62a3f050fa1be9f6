"""Collects a reply's visible text, without the lines that are meant for the gateway."""

import re

SILENCE = ("NO_REPLY", "no_reply", "HEARTBEAT_OK")

_MEDIA = "MEDIA:"
_MEDIA_LINE = re.compile(rf" {{0,3}}{_MEDIA}(.*)")
_PATH = re.compile(r"[/~].*|\.\.?[/\\].*|\w+://.*|.*\.\w{1,8}")
_LONGEST_SILENT_LINE = 40
_LONGEST_MEDIA_LINE = 2000
_REMEMBERED = 40


class VisibleText:
    """Drops silence tokens and `MEDIA:` lines outside code, and space around the whole."""

    def __init__(self) -> None:
        self.shown: list[str] = []
        self.media: list[str] = []
        self.was_silenced = False
        self.has_text = False
        self.line = ""
        """How the current line begins."""
        self.tail = ""
        """The last two characters."""
        self._held: str | None = ""
        """The current line, for as long as it may yet be dropped."""
        self._gap: list[str] = []
        self._follows_removal = False

    def add(self, text: str, *, is_code: bool) -> None:
        if self._follows_removal and not (text := self._joined(text)):
            return None
        _, newline, last = text.rpartition("\n")
        self.line = (last if newline else self.line + last)[:_REMEMBERED]
        self.tail = (self.tail + text[-2:])[-2:]
        self.has_text = self.has_text or not text.isspace()
        if is_code and not _MEDIA_LINE.match(self._held or ""):
            text, self._held = (self._held or "") + text, None
            return self._show(text)
        first, *rest = text.split("\n")
        self._continue_line(first)
        if rest and not any(each in text for each in (*SILENCE, _MEDIA)):
            self._end_line("\n")
            self._show(text[len(first) + 1 : len(text) - len(last)])  # No line of it is dropped.
            return self._continue_line(last)
        for line in rest:
            self._end_line("\n")
            self._continue_line(line)
        return None

    def note_removal(self) -> None:
        self._follows_removal = True

    def finish(self) -> str:
        self._end_line("")
        return "".join(self.shown)

    def _joined(self, text: str) -> str:
        """Where markup stood between two words, exactly one space is left."""
        if self.tail[-1:] in " \n":
            text = text.lstrip(" ")
        elif (ends := self.tail[-1] + text[0]).isascii() and ends.isalnum():
            text = f" {text}"
        self._follows_removal = not text
        return text

    def _continue_line(self, text: str) -> None:
        if self._held is None:
            return self._show(text)
        line = self._held + text
        if _MEDIA_LINE.match(line):
            is_held = len(line) <= _LONGEST_MEDIA_LINE
        else:
            begun = any(each.startswith(line.lstrip()) for each in (*SILENCE, _MEDIA))
            is_held = (begun or line.strip() in SILENCE) and len(line) <= _LONGEST_SILENT_LINE
        self._held = line if is_held else None
        return None if is_held else self._show(line)

    def _end_line(self, newline: str) -> None:
        line, self._held = self._held or "", ""
        named = found[1].strip().strip("\"'`") if (found := _MEDIA_LINE.match(line)) else ""
        if line.strip() in SILENCE:
            self.was_silenced = True
        elif not _PATH.fullmatch(named):
            self._show(line + newline)
        elif named.startswith(("http://", "https://")):  # It is never fetched, only passed on.
            self._show(named + newline)
        else:
            self.media.append(named)

    def _show(self, text: str) -> None:
        if body := text.rstrip():
            self.shown.append("".join(self._gap) + body if self.shown else body.lstrip())
            self._gap = []
        self._gap.append(text[len(body) :])
