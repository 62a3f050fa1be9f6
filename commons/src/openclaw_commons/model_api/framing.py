"""Cut a stream of bytes into events, wherever the network cut it."""

from typing import Protocol

from openclaw import ModelError

LARGEST_EVENT = 16 * 2**20


class Framer(Protocol):
    """Cuts a response's bytes into events."""

    def feed(self, chunk: bytes) -> list[bytes]:
        """Return the events that this chunk completes. An empty chunk ends the stream."""


def _check_size(size: int) -> None:
    if size > LARGEST_EVENT:
        raise ModelError("invalid", f"one event of the reply is over {LARGEST_EVENT >> 20} MB")


class Lines:
    """Lines that end in LF, CRLF or CR."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return [self._take()] if self._unfinished else []
        lines = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines()
        self._after_cr = chunk.endswith(b"\r")
        rest = b"" if chunk.endswith((b"\n", b"\r")) else lines.pop()
        if lines and self._unfinished:
            lines[0] = self._take() + lines[0]
        self._unfinished += rest
        _check_size(len(self._unfinished))
        return lines

    def _take(self) -> bytes:
        line = bytes(self._unfinished)
        self._unfinished.clear()
        return line


class JsonLines(Lines):
    """One JSON document on each line."""

    def feed(self, chunk: bytes) -> list[bytes]:
        return [line for line in super().feed(chunk) if line.strip()]


class ServerSentEvents:
    """Server-sent events, of which it returns the data. The model APIs repeat the name there."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._data = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        events = []
        lines = self._lines.feed(chunk)
        for line in lines if chunk else [*lines, b""]:
            if line.startswith((b"data:", b"\xef\xbb\xbfdata:")):
                self._data += line.partition(b":")[2].removeprefix(b" ") + b"\n"
            elif not line and self._data:
                if data := self._data.strip():
                    events.append(bytes(data))
                self._data.clear()
        _check_size(len(self._data))
        return events


class WholeBody:
    """For a server that answers with one JSON document, though it was asked to stream."""

    def __init__(self) -> None:
        self._body = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        self._body += chunk
        _check_size(len(self._body))
        return [] if chunk else [bytes(self._body)]
