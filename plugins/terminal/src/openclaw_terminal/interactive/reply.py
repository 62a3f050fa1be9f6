"""One run's reply on the screen."""

from collections.abc import Mapping
from typing import Any

from openclaw_terminal.console import inert_line
from openclaw_terminal.history import call_line, text_of
from openclaw_terminal.interactive.screen import ChatScreen

BREAK = "\n\n"
REASONING = "Reasoning:\n"
"""A finished reply repeats each streamed thought under this heading."""


class ReplyView:
    """Shows a reply as it grows. Each event has all the text so far; only what is new is drawn."""

    def __init__(self, screen: ChatScreen, run_id: str, shown: str = "") -> None:
        self.shown = shown
        self._screen, self._stream, self._thought_stream = screen, run_id, f"thinking {run_id}"
        self._whole = shown
        """The part of `shown` that is in whole messages."""
        self._thoughts = ""
        self._abandoned: set[str] = set()

    def update(self, text: str) -> None:
        if self._thoughts and REASONING in text:
            thoughts = _paragraphs(self._thoughts)
            parts = text.split(BREAK)
            text = BREAK.join(p for p in parts if p.removeprefix(REASONING).strip() not in thoughts)
        shown, self.shown = self.shown, text
        if text == shown:
            return
        self._screen.end(self._thought_stream)
        if text.startswith(shown):
            self._screen.write(self._stream, text[len(shown) :])
        elif found := _around(shown, text):
            # Tool summaries were put in, or what had been said before a restart.
            between, after = found
            added = (each for each in between if each.strip() not in self._abandoned)
            self._screen.write(self._stream, BREAK.join([after, *added]))
        else:
            self.pause()
            self._screen.note("That attempt was dropped." if text else "That was withdrawn.")
            self._abandoned |= _paragraphs(shown)
            self._screen.write(self._stream, text.removeprefix(self._whole))

    def think(self, text: str) -> None:
        self._screen.write(self._thought_stream, text.removeprefix(self._thoughts), "dim italic")
        self._thoughts = text

    def tool(self, data: Mapping[str, Any]) -> None:
        self.pause()
        self._whole = self.shown
        if data["phase"] == "start":
            self._screen.note(f"• {call_line(data['name'], data.get('args') or {})}")
        elif data.get("isError"):
            why = f"{data['name']} failed: {text_of(data['result'])}"
            self._screen.note(f"  {inert_line(why, 156)}", "red")

    def compaction(self, data: Mapping[str, Any]) -> None:
        self.pause()
        if data["phase"] == "start":
            self._screen.note("Summarising older messages…")
        elif not data.get("ok", True):
            self._screen.note("They could not be summarised.", "red")

    def pause(self) -> None:
        self._screen.end(self._thought_stream)
        self._screen.end(self._stream)


def _paragraphs(text: str) -> set[str]:
    return {paragraph.strip() for paragraph in text.split(BREAK)}


def _around(shown: str, text: str) -> tuple[list[str], str] | None:
    """If `text` holds all that was shown, return its paragraphs in between, and what follows."""
    between: list[str] = []
    text, position = BREAK + text, 0
    for paragraph in filter(None, map(str.rstrip, shown.split(BREAK))):
        if (start := text.find(BREAK + paragraph, position)) < 0:
            return None
        between += filter(str.strip, text[position:start].split(BREAK))
        position = start + len(BREAK + paragraph)
    return between, text[position:].removeprefix(shown[len(shown.rstrip()) :])
