"""Values to bytes, and bytes to a socket."""

from __future__ import annotations

import asyncio
import json
import math
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from aiohttp import web
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from openclaw import RpcError
from openclaw_gateway.protocol.frames import (
    MAX_FRAME_VALUES,
    MAX_UNSENT_BYTES,
    ErrorShape,
    RequestFrame,
)

CLOSE_SECONDS = 2.0
MAX_REASON_BYTES = 120
BATCH_BYTES = 256 * 1024

_FINAL_TEXT_FRAME = 0x81
_PING = b"\x89\x00"
_SURROGATE = re.compile("[\ud800-\udfff]")
# A string with the mark after it, or a mark alone: each is about one value, or one key.
_TOKEN = re.compile(r""""(?:[^"\\]++|\\.)*+"?,?|[,\[{]""", re.DOTALL)


def has_too_many_values(text: str) -> bool:
    """Ask before parsing: two bytes of JSON can become a kilobyte of objects and complaints."""
    if len(text) <= MAX_FRAME_VALUES or sum(map(text.count, ",[{")) <= MAX_FRAME_VALUES:
        return False
    return any(islice(_TOKEN.finditer(text), MAX_FRAME_VALUES, None))


def read_request(text: str) -> RequestFrame:
    """Raise `ValidationError` if it is none."""
    try:
        return RequestFrame.model_validate_json(text)
    except ValidationError:
        # JavaScript sends half a surrogate pair for an emoji that was cut, and pydantic refuses it.
        with suppress(ValueError, RecursionError):
            text = _SURROGATE.sub("\ufffd", json.dumps(json.loads(text), ensure_ascii=False))
        return RequestFrame.model_validate_json(text)


def dumps(value: Any) -> bytes:
    try:
        return to_json(value, exclude_none=True, inf_nan_mode="null")
    except PydanticSerializationError:  # Half a surrogate pair, as a model or a file name may hold.
        plain = to_jsonable_python(value, exclude_none=True, inf_nan_mode="null")
        return json.dumps(plain, ensure_ascii=False).encode(errors="replace")


def success(id: str, payload: Any) -> bytes:
    return dumps({"type": "res", "id": id, "ok": True, "payload": payload})


def failure(id: str, error: RpcError, redact: Callable[[str], str]) -> bytes:
    shape = ErrorShape(
        code=error.code,
        message=redact(str(error)),
        details=dict(error.details) or None,
        retryable=None if error.retry_after_ms is None else True,
        retry_after_ms=error.retry_after_ms,
    )
    frame = {"type": "res", "id": id, "ok": False, "error": shape}
    try:
        return dumps(frame if error.payload is None else frame | {"payload": error.payload})
    except PydanticSerializationError:  # Its caller still waits for an answer.
        return dumps(frame | {"error": shape.replace(details=None)})


def open_event(name: str, payload: Any, **extra: Any) -> bytes:
    """Return an event frame without its last brace, for each connection to end with its `seq`."""
    return dumps({"type": "event", "event": name, "payload": payload, **extra})[:-1]


class Outbox:
    """Sending never waits, so frames leave in the order in which they were made.

    It writes to the transport itself, since aiohttp spends a system call on every frame, and
    every reader gets several frames of every run. Here one turn of the loop costs one call.
    """

    def __init__(
        self, socket: web.WebSocketResponse[Any], transport: asyncio.Transport, inlet: Inlet
    ) -> None:
        self._socket = socket
        self._transport = transport
        self._inlet = inlet
        # Asyncio's TLS transport leaves out of its count what it has passed to the one below.
        tls = getattr(transport, "_ssl_protocol", None)
        self._below: asyncio.Transport | None = tls._transport if tls else None
        self._on_growth: Callable[[], object] = lambda: None
        self._is_aborted = False
        self._loop = asyncio.get_running_loop()
        self._parts: list[bytes] = []
        self._size = 0
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_closing(self) -> bool:
        return self._closing is not None

    def charge_to(self, on_growth: Callable[[], object]) -> None:
        """Call this whenever `buffered` may have grown."""
        self._on_growth = self._inlet.on_data = on_growth

    def buffered(self) -> int:
        """Return the bytes that are held for this socket, in both directions."""
        return 0 if self._is_aborted else self._unsent() + self._inlet.untaken

    async def drain(self) -> None:
        """Wait while the client is behind with its reading."""
        await self._inlet.is_writable.wait()

    def send(self, head: bytes, tail: bytes = b"", *, droppable: bool = False) -> None:
        if self._closing:
            return
        if self._unsent() > MAX_UNSENT_BYTES:
            if not droppable:
                self.close(1008, "slow consumer")
            return
        if not self._parts:
            self._loop.call_soon(self._flush)
        size = len(head) + len(tail)
        self._parts += (_header(size), head, tail)
        self._size += size
        if self._size > BATCH_BYTES:
            self._flush()

    def ping(self) -> None:
        if not self._closing:
            self._parts.append(_PING)
            self._flush()

    def abort(self) -> None:
        """End it with no goodbye, for a peer that would not hear one."""
        self._is_aborted = True
        self._transport.abort()

    def close(self, code: int, reason: str = "") -> asyncio.Task[None]:
        """Close after what has been sent so far. The first call's code stands."""
        if not self._closing:
            self._flush()
            self._closing = asyncio.create_task(self._close(code, reason))
        return self._closing

    def _unsent(self) -> int:
        if self._inlet.lost.is_set():
            return 0
        below = self._below.get_write_buffer_size() if self._below else 0
        return self._size + self._transport.get_write_buffer_size() + below

    def _flush(self) -> None:
        parts, self._parts, self._size = self._parts, [], 0
        if parts and not self._socket.closed and not self._transport.is_closing():
            self._transport.write(b"".join(parts))
            self._on_growth()

    async def _close(self, code: int, reason: str) -> None:
        short = reason.encode(errors="replace")[:MAX_REASON_BYTES].decode(errors="ignore")
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._socket.close(code=code, message=short.encode())
                # Closed, a transport keeps what is unsent for as long as its peer does not read.
                if self._unsent():
                    await self._inlet.lost.wait()
                return
        self.abort()


def _header(size: int) -> bytes:
    if size < 126:
        return struct.pack("!BB", _FINAL_TEXT_FRAME, size)
    if size < 1 << 16:
        return struct.pack("!BBH", _FINAL_TEXT_FRAME, 126, size)
    return struct.pack("!BBQ", _FINAL_TEXT_FRAME, 127, size)


class Inlet(asyncio.Protocol):
    """Sees a socket's bytes before aiohttp does, to ration them and to tell that they come."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._inner: Any = transport.get_protocol()
        self._left = math.inf
        self._on_excess: Callable[[], object] | None = None
        self.unanswered_pings = 0
        self.untaken = 0
        """The bytes that have come since the last whole frame was taken."""
        self.on_data: Callable[[], object] = lambda: None
        self.lost = asyncio.Event()
        self.is_writable = asyncio.Event()
        self.is_writable.set()
        transport.set_protocol(self)

    def ration(self, allowed: int, on_excess: Callable[[], object]) -> None:
        """Limit what a stranger may send. aiohttp's own limit cannot change after the handshake."""
        self._left, self._on_excess = allowed, on_excess

    def lift(self) -> None:
        self._left, self._on_excess = math.inf, None

    def data_received(self, data: bytes) -> None:
        self.unanswered_pings = 0
        self._left -= len(data)
        if self._left >= 0:
            self.untaken += len(data)
            self._inner.data_received(data)
            self.on_data()
        elif self._on_excess:
            self._on_excess()

    def eof_received(self) -> None:
        self._inner.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set()
        self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self.is_writable.clear()
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self.is_writable.set()
        self._inner.resume_writing()
