"""One neonize client and its threads.

A call for a client that has not started, or has stopped, is a Go panic that ends the process.
So every call goes through `NeonizeClient.call`, and the client is stopped only after the last.
"""

import asyncio
import logging
import threading
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable
from concurrent import futures
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from openclaw import ChannelError, describe_error
from openclaw_channel_whatsapp.library import NeonizeError, NewClient, ProxySettings

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_CALLS = 8
HANDLER_SECONDS = 30
CLOSE_SECONDS = 3
LAST_CALL_SECONDS = 20
IDLE_SECONDS = 0.1


class QrEvent(NamedTuple):
    """A new QR code for linking a device."""

    text: str


class NeonizeClient:
    """Runs the blocking client in threads, and passes its events to `handle` on the loop.

    `handle` gets each `QrEvent` and each event of the `kinds`, in order.
    """

    def __init__(
        self,
        path: Path,
        proxy: str,
        kinds: Iterable[type],
        handle: Callable[[Any], Coroutine[Any, Any, None]],
    ) -> None:
        self._loop, self._handle = asyncio.get_running_loop(), handle
        self._proxy = ProxySettings(proxy) if proxy else None
        # The path goes into a URI. The id is new each time, because collecting an old client
        # stops whichever one has its id.
        self._client = NewClient(quote(path.as_posix(), safe="/:"), uuid=uuid.uuid4().hex)
        self._client.qr(lambda _, text: self._on_event(QrEvent(text.decode())))
        for kind in kinds:
            self._client.event(kind)(lambda _, event: self._on_event(event))
        self._calls: set[futures.Future[Any]] = set()
        self._pool = futures.ThreadPoolExecutor(MAX_CALLS, "whatsapp")
        self._has_started = self._is_closed = False
        self._idle_since: float | None = 0.0

    async def run(self) -> None:
        """Stay connected until cancelled."""
        connection = _in_thread(lambda: self._client.connect(self._proxy))
        try:
            await asyncio.wrap_future(connection)
        except NeonizeError as error:
            raise ChannelError("temporary", f"WhatsApp cannot be reached: {error}") from None
        finally:
            self._is_closed = True
            self._pool.shutdown(wait=False, cancel_futures=True)
            calls = list(self._calls)
            closing = asyncio.wrap_future(_in_thread(lambda: self._close(connection, calls)))
            await asyncio.wait([closing], timeout=CLOSE_SECONDS)

    async def call(self, work: Callable[[Any], T]) -> T:
        """Do `work` with the client, in a thread."""
        if self._is_closed or not self._has_started:
            raise ChannelError("temporary", "WhatsApp is not connected")
        future = self._pool.submit(work, self._client)
        self._calls = {future, *(each for each in self._calls if not each.done())}
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise ChannelError("temporary", "the connection to WhatsApp ended") from None
        finally:
            if future.done():
                self._calls.discard(future)

    def _on_event(self, event: object) -> None:
        """Runs on Go's thread, and waits, so that events keep their order and cannot pile up."""
        self._has_started, self._idle_since = True, None
        try:
            handling = asyncio.run_coroutine_threadsafe(self._handle(event), self._loop)
            handling.result(HANDLER_SECONDS)
        except Exception as error:
            log.error(
                "a WhatsApp %s was not handled: %s", type(event).__name__, describe_error(error)
            )
        finally:
            self._idle_since = time.monotonic()

    def _close(self, connection: futures.Future[None], calls: list[futures.Future[Any]]) -> None:
        try:
            if self._has_started and not connection.done():
                self._drain()
            futures.wait([each for each in calls if not each.done()], LAST_CALL_SECONDS)
        finally:
            # A stop that comes while Go is still setting up is missed, or leaves the socket open.
            while not connection.done():
                self._client.stop()
                futures.wait([connection], IDLE_SECONDS)
            self._client.stop()

    def _drain(self) -> None:
        """Disconnect and let Go's queue empty. It has acknowledged those, and a stop drops them."""
        self._client.disconnect()
        deadline = time.monotonic() + CLOSE_SECONDS - 1
        while time.monotonic() < deadline:
            before = self._idle_since
            time.sleep(IDLE_SECONDS)
            if before is not None and before == self._idle_since:
                return


def _in_thread(work: Callable[[], None]) -> futures.Future[None]:
    future: futures.Future[None] = futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="whatsapp", daemon=True).start()
    return future
