"""The server's end of one WebSocket: ordered writes, byte counts and closing."""

import asyncio
import math
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import web

from openclaw import Host
from openclaw_client.api import frames
from openclaw_commons.text import well_formed

CLOSE_SECONDS = 2.0
MAX_REASON_BYTES = 120
BATCH_BYTES = 256 * 1024
TOO_BIG = 1009, f"frames before hello-ok are limited to {frames.MAX_HANDSHAKE_BYTES} bytes"

_FINAL_TEXT_FRAME = 0x81
_PING = b"\x89\x00"


class ClientSocket(asyncio.Protocol):
    """A client's WebSocket. Sending never waits, so frames leave in the order they were made.

    It writes to the transport itself, since aiohttp spends a system call on every frame, and
    every reader gets several frames of every run. Here one turn of the loop costs one call.
    It also sees incoming bytes before aiohttp does, to count and limit them.
    """

    def __init__(
        self, host: Host, ws: web.WebSocketResponse[Any], transport: asyncio.Transport
    ) -> None:
        self.ws = ws
        self.unanswered_pings = 0
        self.unread_bytes = 0
        """What has come since the last whole frame was taken."""
        self.on_growth: Callable[[], object] = lambda: None
        """Called whenever `buffered` may have grown."""
        self.is_writable = asyncio.Event()
        """Clear while the client is behind with its reading."""
        self.is_writable.set()
        self._tasks = host.tasks
        self._loop = asyncio.get_running_loop()
        self._transport = transport
        # Asyncio's TLS transport leaves out of its count what it has passed to the one below.
        tls = getattr(transport, "_ssl_protocol", None)
        self._below: asyncio.Transport | None = tls._transport if tls else None
        # Room for a request for the challenge, and for `connect`. aiohttp's own limit is fixed.
        self._bytes_left: float = 2 * frames.MAX_HANDSHAKE_BYTES
        self._batch: list[bytes] = []
        self._batch_size = 0
        self._closing: asyncio.Task[None] | None = None
        self._is_aborted = False
        self._lost = asyncio.Event()
        self._aiohttp: Any = transport.get_protocol()
        transport.set_protocol(self)

    @property
    def is_closing(self) -> bool:
        return self._closing is not None

    def lift_handshake_limit(self) -> None:
        self._bytes_left = math.inf

    def buffered(self) -> int:
        """Return the bytes that are held for this socket, in both directions."""
        return 0 if self._is_aborted else self._unsent() + self.unread_bytes

    def send(self, head: bytes, tail: bytes = b"", *, droppable: bool = False) -> None:
        if self._closing:
            return
        if self._unsent() > frames.MAX_UNSENT_BYTES:
            if not droppable:
                self.close(1008, "slow consumer")
            return
        if not self._batch:
            self._loop.call_soon(self._flush)
        size = len(head) + len(tail)
        self._batch += (_header(size), head, tail)
        self._batch_size += size
        if self._batch_size > BATCH_BYTES:
            self._flush()

    def ping(self) -> None:
        self.unanswered_pings += 1
        if not self._closing:
            self._batch.append(_PING)
            self._flush()

    def abort(self) -> None:
        """Drop the connection without a close frame, for a client that would not read one."""
        self._is_aborted = True
        self._transport.abort()

    def close(self, code: int, reason: str = "") -> asyncio.Task[None]:
        """Close after what has been sent so far. The first call's code wins."""
        if not self._closing:
            self._flush()
            self._closing = self._tasks.spawn("close a socket", self._close(code, reason))
        return self._closing

    def data_received(self, data: bytes) -> None:
        self.unanswered_pings = 0  # Any byte counts as an answer.
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            self.close(*TOO_BIG)
            return
        self.unread_bytes += len(data)
        self._aiohttp.data_received(data)
        self.on_growth()

    def eof_received(self) -> None:
        self._aiohttp.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._lost.set()
        self._aiohttp.connection_lost(exc)

    def pause_writing(self) -> None:
        self.is_writable.clear()
        self._aiohttp.pause_writing()

    def resume_writing(self) -> None:
        self.is_writable.set()
        self._aiohttp.resume_writing()

    def _unsent(self) -> int:
        if self._lost.is_set():
            return 0
        below = self._below.get_write_buffer_size() if self._below else 0
        return self._batch_size + self._transport.get_write_buffer_size() + below

    def _flush(self) -> None:
        batch, self._batch, self._batch_size = self._batch, [], 0
        if batch and not self.ws.closed and not self._transport.is_closing():
            self._transport.write(b"".join(batch))
            self.on_growth()

    async def _close(self, code: int, reason: str) -> None:
        short = well_formed(reason).encode()[:MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self.ws.close(code=code, message=short.encode())
                # Closed, a transport keeps what is unsent for as long as its peer does not read.
                if self._unsent():
                    await self._lost.wait()
                return
        self.abort()


def _header(size: int) -> bytes:
    if size < 126:
        return struct.pack("!BB", _FINAL_TEXT_FRAME, size)
    if size < 1 << 16:
        return struct.pack("!BBH", _FINAL_TEXT_FRAME, 126, size)
    return struct.pack("!BBQ", _FINAL_TEXT_FRAME, 127, size)
