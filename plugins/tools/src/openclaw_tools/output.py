"""What a command printed: its start and its latest part, in bounded memory."""

import codecs
from collections.abc import Callable

HEAD_CHARS = 4000
TAIL_CHARS = 12_000
SHOWN_CHARS = HEAD_CHARS + TAIL_CHARS
KEPT_CHARS = 200_000
LOG_LINES = 200


class JobOutput:
    """A job's output. It is redacted before it is cut, since half a secret is not recognised."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._head = ""
        self._kept = ""
        self._lines_dropped = 0
        self._taken = 0
        self.size = 0

    def add(self, data: bytes, *, final: bool = False) -> None:
        text = self._decoder.decode(data, final)
        self.size += len(text)
        self._head += text[: 2 * HEAD_CHARS - len(self._head)]
        self._kept += text
        if len(self._kept) > 2 * KEPT_CHARS:
            self._lines_dropped += self._kept.count("\n", 0, -KEPT_CHARS)
            self._kept = self._kept[-KEPT_CHARS:]

    def unread(self) -> str:
        """Return what came since the last `take`, without its middle if it is long."""
        count = self.size - self._taken
        text = self._redact(self._kept[max(len(self._kept) - count, 0) :])
        if count <= SHOWN_CHARS or len(text) <= SHOWN_CHARS:
            return text
        head = text[:HEAD_CHARS]
        if count > len(self._kept):
            head = "" if self._taken else self._redact(self._head)[:HEAD_CHARS]
        gap = f"[{count - len(head) - TAIL_CHARS} characters left out; see process log]"
        return f"{head}\n{gap}\n{text[-TAIL_CHARS:]}"

    def take(self) -> str:
        text, self._taken = self.unread(), self.size
        return text

    def log(self, offset: int | None, limit: int | None) -> str:
        """Return lines from `offset` (the first is 1), or without one the last lines."""
        lines = self._redact(self._kept).removesuffix("\n").split("\n") if self._kept else []
        oldest, limit = self._lines_dropped + 1, limit or LOG_LINES
        wanted = lines[-limit:][::-1] if offset is None else lines[max(offset - oldest, 0) :]
        shown: list[str] = []
        room = SHOWN_CHARS
        for line in wanted[:limit]:
            if shown and len(line) > room:
                break
            shown.append(line if len(line) <= room else f"{line[:room]} [line cut]")
            room -= len(line) + 1
        total = self._lines_dropped + len(lines)
        if not shown:
            return f"[There are {total} lines.]"
        if offset is None:
            shown.reverse()
        first = total - len(shown) + 1 if offset is None else max(offset, oldest)
        gone = f" Those before {oldest} are no longer kept." if oldest > 1 else ""
        return "\n".join([*shown, f"[Lines {first}-{first + len(shown) - 1} of {total}.{gone}]"])
