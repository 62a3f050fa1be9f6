"""Buffers the steps of callers' runs, so that none is lost while the gateway is away."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from openclaw import Image, RunStep, Text, TextDelta, ThinkingDelta, ToolEnded
from openclaw_approvals.api import Decision
from openclaw_nodes.api import MAX_STEPS, Cursor, Parcel

MAX_BUFFER_BYTES = 2 * 1024 * 1024
MAX_MERGED_CHARS = 4096
MAX_ENDED = 64
_STEP_BYTES = 100


class ChangeSignal:
    """Wakes one reader of a `RunBuffer`."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.urgent = asyncio.Event()
        """Set for a change other than text, which is not held back to be merged."""

    def notify(self, *, is_urgent: bool = True) -> None:
        self.changed.set()
        if is_urgent:
            self.urgent.set()


class RunBuffer:
    """One run's steps. When full it drops the oldest; the outcome still has the whole reply."""

    def __init__(self) -> None:
        self.files: list[Parcel] = []
        self.answers: dict[str, Decision] = {}
        self._id = uuid4().hex
        self._steps: deque[tuple[RunStep, int]] = deque()
        self._length = self._sent = self._bytes = 0
        self._signals: set[ChangeSignal] = set()

    def add(self, step: RunStep) -> None:
        is_text = isinstance(step, TextDelta | ThinkingDelta)
        if isinstance(step, TextDelta | ThinkingDelta):
            if self._steps and self._length > self._sent:
                last, size = self._steps[-1]
                if type(last) is type(step) and size < MAX_MERGED_CHARS:
                    self._steps.pop()
                    self._length, self._bytes = self._length - 1, self._bytes - size
                    step = type(step)(text=last.text + step.text)
            size = len(step.text) + _STEP_BYTES
        else:
            step = _without_images(step)
            size = len(step.model_dump_json())
        self._steps.append((step, size))
        self._length, self._bytes = self._length + 1, self._bytes + size
        while self._bytes > MAX_BUFFER_BYTES:
            self._bytes -= self._steps.popleft()[1]
        self.notify(is_urgent=not is_text)

    def since(self, cursor: Cursor) -> tuple[list[RunStep], Cursor]:
        """Return as many of the next steps as go in one event, and the cursor after them."""
        forgotten = self._length - len(self._steps)
        wanted = cursor.position if cursor.tape == self._id else 0
        start = min(max(wanted, forgotten), self._length)
        end = min(start + MAX_STEPS, self._length)
        steps = [self._steps[position - forgotten][0] for position in range(start, end)]
        self._sent = max(self._sent, end)
        return steps, Cursor(tape=self._id, position=end)

    def forget_steps(self) -> None:
        self._steps.clear()
        self._bytes = 0

    def notify(self, *, is_urgent: bool = True) -> None:
        for signal in self._signals:
            signal.notify(is_urgent=is_urgent)

    @contextmanager
    def listen(self) -> Iterator[ChangeSignal]:
        self._signals.add(signal := ChangeSignal())
        try:
            yield signal
        finally:
            self._signals.remove(signal)


class RunBuffers:
    """The buffers of running runs, and of the last few that ended."""

    def __init__(self) -> None:
        self._live: dict[str, RunBuffer] = {}
        self._ended: dict[str, RunBuffer] = {}

    def get(self, run_id: str) -> RunBuffer | None:
        return self._live.get(run_id) or self._ended.get(run_id)

    def of(self, run_id: str) -> RunBuffer:
        return self.get(run_id) or self._live.setdefault(run_id, RunBuffer())

    def end(self, run_id: str) -> None:
        if buffer := self._live.pop(run_id, None):
            self._ended[run_id] = buffer
        if len(self._ended) > MAX_ENDED:
            del self._ended[next(iter(self._ended))]


def _without_images(step: RunStep) -> RunStep:
    if not isinstance(step, ToolEnded):
        return step
    content = (Text(text="[an image]") if isinstance(b, Image) else b for b in step.result.content)
    return ToolEnded(result=step.result.replace(content=tuple(content)))
