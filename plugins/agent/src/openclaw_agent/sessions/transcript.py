"""An append-only JSONL file, with its live end kept in memory."""

from __future__ import annotations

import asyncio
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Self

from openclaw import Message, write_atomically
from openclaw_agent.sessions import pictures
from openclaw_agent.sessions.entries import (
    Entry,
    Header,
    ImagesDropped,
    Record,
    Revision,
    Said,
    Snapshot,
    Summary,
    newest_first,
    parse_line,
)
from openclaw_agent.sessions.refusals import without_refused
from openclaw_agent.sessions.rulings import as_ruled
from openclaw_agent.sessions.runaway import for_the_model
from openclaw_agent.sessions.view import View, has_images, user_says, without_images
from openclaw_commons.database import StorageError
from openclaw_commons.private import make_folder

MAX_HISTORY_BYTES = 6 * 1024 * 1024

_O_SYNC: int = getattr(os, "O_SYNC", 0)
_TO_APPEND = os.O_RDWR | os.O_APPEND | _O_SYNC | getattr(os, "O_BINARY", 0)

OffLoop = Callable[[Callable[[], None]], Awaitable[None]]


class Transcript:
    def __init__(self, path: Path, header: Header, off_loop: OffLoop = asyncio.to_thread) -> None:
        self.path = path
        self.live: list[Said] = []
        """The messages that no summary has replaced."""
        self.view = View()
        self.snapshot: Snapshot | None = None
        self.summary: Summary | None = None
        self.record: Record | None = None
        self.hidden: frozenset[pictures.Place] = frozenset()
        """The pictures that `view` leaves out for now."""
        self.next_seq = 1
        self._header, self._off_loop = header, off_loop
        self._size: int | None = None
        """The file's, as our last write left it."""
        self._unwritten: deque[bytes] = deque()
        self._writing = threading.Lock()

    @classmethod
    def load(cls, path: Path, header: Header, off_loop: OffLoop) -> Self:
        """Read back as far as the latest summary needs. This blocks."""
        transcript = cls(path, header, off_loop)
        entries: list[Entry] = []
        oldest_needed = 0
        with closing(newest_first(path)) as lines:
            for entry in without_refused(entry for entry, _ in lines):
                if entry.seq < oldest_needed:
                    break
                entries.append(entry)
                if isinstance(entry, Summary) and not oldest_needed:
                    oldest_needed = entry.first_kept
        for entry in reversed(entries):
            transcript._absorb(entry)
        return transcript

    async def reload(self) -> None:
        """Read the file again, which is how a `Refusal` takes effect: it may undo a summary."""
        await self.flush()
        read = await asyncio.to_thread(self.load, self.path, self._header, self._off_loop)
        self.live, self.view, self.summary = read.live, read.view, read.summary
        self.snapshot = read.snapshot

    def add(self, entry: Entry) -> None:
        """Take effect now, and reach the disk with the next `flush`."""
        entry = entry.model_copy(update={"seq": self.next_seq})
        self._unwritten.append(_line(entry))  # What cannot be stored fails here, and only once.
        self._absorb(entry)

    async def flush(self) -> None:
        """Return once all is synced. What a failure leaves unwritten is tried again next time."""
        if self._unwritten:
            try:
                await self._off_loop(self._write)
            except OSError as error:
                raise StorageError(f"{self.path} cannot be written: {error.strerror}") from None

    def latest_run(self) -> list[Said]:
        """Return the live messages of the run that spoke last."""
        run_id = self.live[-1].run_id if self.live else None
        return [*takewhile(lambda said: said.run_id == run_id, reversed(self.live))][::-1]

    def hide(self, hidden: frozenset[pictures.Place]) -> None:
        if hidden != self.hidden:
            self.hidden = hidden
            self._rebuild(self.live)

    def drop_hidden(self) -> None:
        """Leave the hidden pictures out for good."""
        hidden, self.hidden = self.hidden, frozenset()
        seqs = {place.seq for place in hidden}
        changed = (said for said in self.live if said.seq in seqs)
        revised = (pictures.without(said, hidden, pictures.REJECTED) for said in changed)
        self.add(Revision(messages=tuple(revised)))

    def _absorb(self, entry: Entry) -> None:
        self.next_seq = max(self.next_seq, entry.seq + 1)
        match entry:
            case Said():
                if (message := for_the_model(entry.message)) is not entry.message:
                    entry = _with(entry, message)
                self.live.append(entry)
                self.view.add(entry.message, entry.context)
                if entry.is_fit and has_images(entry.message):
                    self._make_room()
            case Revision():
                revised = {said.seq: said for said in entry.messages}
                self._rebuild([revised.get(said.seq, said) for said in self.live])
                self._make_room()
            case Record():
                self.record = entry
            case Snapshot():
                self.snapshot = entry
            case Summary():
                self.summary, self.snapshot = entry, None
                kept = (said for said in self.live if said.seq >= entry.first_kept)
                self._rebuild([*entry.pinned, *kept])
            case ImagesDropped():
                self._rebuild([_with(said, without_images(said.message)) for said in self.live])

    def _make_room(self) -> None:
        if oldest := pictures.surplus([said for said in self.live if said.is_fit]):
            self._rebuild([pictures.without(said, oldest, pictures.TOO_OLD) for said in self.live])

    def _rebuild(self, live: list[Said]) -> None:
        self.live, self.view = live, View()
        if self.summary:
            lead = "A summary of the conversation so far, whose older messages are not shown:"
            self.view.add(user_says(f"{lead}\n\n{self.summary.summary}"))
        for said in live:
            shown = pictures.without(said, self.hidden, pictures.REJECTED)
            self.view.add(shown.message, said.context, trust_usage=False)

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
                write_atomically(self.path, _line(self._header) + data)
            for _ in lines:
                self._unwritten.popleft()


def read_latest(path: Path, limit: int, is_wanted: Callable[[Said], bool]) -> list[Said]:
    """Return the last messages on disk, summarised or not, oldest first. This blocks."""
    found: list[Said] = []
    room = MAX_HISTORY_BYTES
    with closing(newest_first(path)) as lines:
        for entry, size in as_ruled(lines):
            if len(found) >= limit:
                break
            if not (isinstance(entry, Said) and is_wanted(entry)):
                continue
            if size > room:
                entry = _with(entry, without_images(entry.message))
                size = len(_line(entry))
            if size > room and found:
                break
            found.append(entry)
            room -= size
    return found[::-1]


def strip_pictures(path: Path) -> int:
    """Take the pictures out of a transcript that has ended, and return the bytes saved.

    Only those go whose originals were saved as attachments. This blocks.
    """

    def stripped(said: Said) -> Said:
        return _with(said, without_images(said.message)) if said.is_fit else said

    def rewritten(line: bytes) -> bytes:
        match parse_line(line, path) if b'"isFit":true' in line else None:
            case Said() as said:
                return _line(stripped(said))
            case Revision() as revision:
                return _line(revision.replace(messages=[*map(stripped, revision.messages)]))
            case Summary() as summary:
                return _line(summary.replace(pinned=[*map(stripped, summary.pinned)]))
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


def _with(said: Said, message: Message) -> Said:
    return said.model_copy(update={"message": message})


def _line(entry: Entry) -> bytes:
    return entry.model_dump_json(exclude_none=True).encode() + b"\n"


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
