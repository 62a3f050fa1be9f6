"""An append-only JSONL file, with its live end kept in memory."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Self

from openclaw import write_atomically
from openclaw_agent.sessions import pictures
from openclaw_agent.sessions.entries import (
    Entry,
    HeaderEntry,
    ImagesDroppedEntry,
    MessageEntry,
    PromptSnapshot,
    RevisionEntry,
    SessionEntry,
    SummaryEntry,
    encode_line,
    newest_first,
    parse_line,
)
from openclaw_agent.sessions.oversized import abridge_if_oversized
from openclaw_agent.sessions.refusals import without_refused
from openclaw_agent.sessions.view import ModelView, has_images, user_message
from openclaw_commons.batches import BatchThread
from openclaw_commons.database import StorageError
from openclaw_commons.private import make_folder

_O_SYNC: int = getattr(os, "O_SYNC", 0)
_TO_APPEND = os.O_RDWR | os.O_APPEND | _O_SYNC | getattr(os, "O_BINARY", 0)

OffLoop = Callable[[Callable[[], None]], Awaitable[None]]


class Transcript:
    """One session's transcript file, and the messages in it that the model still sees."""

    def __init__(
        self, path: Path, header: HeaderEntry, off_loop: OffLoop = asyncio.to_thread
    ) -> None:
        self.path = path
        self.live: list[MessageEntry] = []
        """The messages that no summary has replaced."""
        self.view = ModelView()
        self.snapshot: PromptSnapshot | None = None
        self.summary: SummaryEntry | None = None
        self.record: SessionEntry | None = None
        self.hidden: frozenset[pictures.PicturePosition] = frozenset()
        """The pictures that `view` leaves out for now."""
        self.next_seq = 1
        self._header, self._off_loop = header, off_loop
        self._size: int | None = None
        """The file's, as our last write left it."""
        self._unwritten: deque[bytes] = deque()
        self._writing = threading.Lock()

    @classmethod
    def load(cls, path: Path, header: HeaderEntry, off_loop: OffLoop) -> Self:
        """Read back as far as the latest summary needs. This blocks."""
        transcript = cls(path, header, off_loop)
        entries: list[Entry] = []
        oldest_needed = 0
        with closing(newest_first(path)) as lines:
            for entry in without_refused(entry for entry, _ in lines):
                if entry.seq < oldest_needed:
                    break
                entries.append(entry)
                if isinstance(entry, SummaryEntry) and not oldest_needed:
                    oldest_needed = entry.first_kept
        for entry in reversed(entries):
            transcript._apply(entry)
        return transcript

    async def reload(self) -> None:
        """Read the file again, so that a `RefusalEntry` takes effect. It may undo a summary."""
        await self.flush()
        read = await asyncio.to_thread(self.load, self.path, self._header, self._off_loop)
        self.live, self.view, self.summary = read.live, read.view, read.summary
        self.snapshot = read.snapshot

    def add(self, entry: Entry) -> None:
        """Take effect now, and reach the disk with the next `flush`."""
        entry = entry.model_copy(update={"seq": self.next_seq})
        self._unwritten.append(encode_line(entry))  # What cannot be stored fails here, only once.
        self._apply(entry)

    async def flush(self) -> None:
        """Return once all is synced. What a failure leaves unwritten is tried again next time."""
        if self._unwritten:
            try:
                await self._off_loop(self._write)
            except OSError as error:
                raise StorageError(f"{self.path} cannot be written: {error.strerror}") from None

    def latest_run(self) -> list[MessageEntry]:
        """Return the live messages of the run that spoke last."""
        run_id = self.live[-1].run_id if self.live else None
        return [*takewhile(lambda stored: stored.run_id == run_id, reversed(self.live))][::-1]

    def hide(self, hidden: frozenset[pictures.PicturePosition]) -> None:
        if hidden != self.hidden:
            self.hidden = hidden
            self._rebuild(self.live)

    def drop_hidden(self) -> None:
        """Leave the hidden pictures out for good."""
        hidden, self.hidden = self.hidden, frozenset()
        seqs = {position.seq for position in hidden}
        changed = (stored for stored in self.live if stored.seq in seqs)
        revised = (pictures.without(stored, hidden, pictures.REJECTED) for stored in changed)
        self.add(RevisionEntry(messages=tuple(revised)))

    def _apply(self, entry: Entry) -> None:
        self.next_seq = max(self.next_seq, entry.seq + 1)
        match entry:
            case MessageEntry():
                if (message := abridge_if_oversized(entry.message)) is not entry.message:
                    entry = entry.with_message(message)
                self.live.append(entry)
                self.view.add(entry.message, entry.context)
                if entry.is_fit and has_images(entry.message):
                    self._make_room()
            case RevisionEntry():
                revised = {stored.seq: stored for stored in entry.messages}
                self._rebuild([revised.get(stored.seq, stored) for stored in self.live])
                self._make_room()
            case SessionEntry():
                self.record = entry
            case PromptSnapshot():
                self.snapshot = entry
            case SummaryEntry():
                self.summary, self.snapshot = entry, None
                kept = (stored for stored in self.live if stored.seq >= entry.first_kept)
                self._rebuild([*entry.pinned, *kept])
            case ImagesDroppedEntry():
                self._rebuild([stored.without_images() for stored in self.live])

    def _make_room(self) -> None:
        if oldest := pictures.excess([stored for stored in self.live if stored.is_fit]):
            self._rebuild([pictures.without(each, oldest, pictures.TOO_OLD) for each in self.live])

    def _rebuild(self, live: list[MessageEntry]) -> None:
        self.live, self.view = live, ModelView()
        if self.summary:
            lead = "A summary of the conversation so far, whose older messages are not shown:"
            self.view.add(user_message(f"{lead}\n\n{self.summary.summary}"))
        for stored in live:
            shown = pictures.without(stored, self.hidden, pictures.REJECTED)
            self.view.add(shown.message, stored.context, trust_usage=False)

    def _write(self) -> None:
        # The lock, not the event loop, orders writes: a cancelled flush goes on in its thread.
        with self._writing:
            lines = [self._unwritten[index] for index in range(len(self._unwritten))]
            if not (data := b"".join(lines)):  # An earlier flush took them.
                return
            try:
                self._size = _append(self.path, data, self._size)
            except FileNotFoundError:
                make_folder(self.path.parent)
                write_atomically(self.path, encode_line(self._header) + data)
            for _ in lines:
                self._unwritten.popleft()


def strip_pictures(path: Path) -> int:
    """Take the pictures out of a transcript that has ended, and return the bytes saved.

    Only those go whose originals were saved as attachments. This blocks.
    """

    def stripped(stored: MessageEntry) -> MessageEntry:
        return stored.without_images() if stored.is_fit else stored

    def rewritten(line: bytes) -> bytes:
        match parse_line(line, path) if b'"isFit":true' in line else None:
            case MessageEntry() as stored:
                return encode_line(stripped(stored))
            case RevisionEntry() as revision:
                return encode_line(revision.replace(messages=[*map(stripped, revision.messages)]))
            case SummaryEntry() as summary:
                return encode_line(summary.replace(pinned=[*map(stripped, summary.pinned)]))
        return line

    try:
        with path.open("rb") as file:
            before, data = os.fstat(file.fileno()), b"".join(map(rewritten, file))
    except FileNotFoundError:
        return 0
    if len(data) >= before.st_size:
        return 0
    write_atomically(path, data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # It is as old as it was.
    return before.st_size - len(data)


def _append(path: Path, data: bytes, known_size: int | None) -> int:
    """Write and sync all or nothing, and return the new size.

    It makes few system calls, since each costs the loop a turn at the interpreter.
    """
    file = os.open(path, _TO_APPEND)
    try:
        if (size := os.lseek(file, 0, os.SEEK_END)) not in (0, known_size):
            os.lseek(file, -1, os.SEEK_END)
            if os.read(file, 1) != b"\n":  # A crash or an edit tore it; do not join ours to it.
                data = b"\n" + data
        try:
            written = 0
            while written < len(data):
                written += os.write(file, data[written:])
            if not _O_SYNC:
                os.fsync(file)
        except OSError:
            os.ftruncate(file, size)
            raise
        return size + written
    finally:
        os.close(file)


class TranscriptWriter:
    """Runs all sessions' writes on one thread: a pool's would each take the GIL from the loop."""

    def __init__(self) -> None:
        self._thread = BatchThread[Callable[[], None]](lambda batch: [*map(_attempt, batch)])
        self._is_closed = False

    def __call__(self, write: Callable[[], None]) -> Awaitable[None]:
        if self._is_closed:
            raise StorageError("the agent has stopped")
        return self._thread.hand_in(write)

    async def aclose(self) -> None:
        self._is_closed = True
        await self._thread.close()


def _attempt(write: Callable[[], None]) -> Exception | None:
    try:
        write()
    except Exception as error:
        return error
    return None
