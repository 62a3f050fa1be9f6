"""Keep a client connected across lost sockets, and hand its events to listeners."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, Self

from openclaw import Backoff, ClawError, Clock, RpcError, Value
from openclaw_client.options import ClientOptions
from openclaw_client.protocol.frames import EventFrame, HelloOk
from openclaw_client.protocol.scopes import READ, allows
from openclaw_client.protocol.system import Health, PresenceEntry, PresenceEvent
from openclaw_client.websocket import Disconnected, GatewaySocket
from openclaw_commons.tasks import in_background

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0
RECONNECT_WAIT_SECONDS = 60.0
MAX_UNREAD_EVENTS = 10_000

# The client's own events, which listeners get among the gateway's.
DISCONNECTED = "client.disconnected"
RETRYING = "client.retrying"
REFRESHED = "client.refreshed"
CLOSED = "client.closed"


class ReconnectingClient:
    """A connection that replaces a lost socket, with back-off. Entering it connects, or raises.

    With `wait`, entering too keeps trying while the gateway is away or pairing is pending.
    Each attempt that fails is a `RETRYING` event.
    """

    hello: HelloOk
    presence: tuple[PresenceEntry, ...]
    last_health: Health

    def __init__(
        self,
        options: ClientOptions,
        *,
        reconnect: bool = True,
        wait: bool = False,
        clock: Clock | None = None,
    ) -> None:
        self.options = options
        """Updated with each device token that the gateway issues."""
        self._reconnects = reconnect
        self._waits = wait
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        self._clock = clock or Clock()
        self._listeners: tuple[Callable[[EventFrame], object], ...] = ()
        self._cleanups = AsyncExitStack()
        self._socket: GatewaySocket | None = None
        self._connected_or_ended = asyncio.Event()
        self._ended: ClawError | None = Disconnected("the client is not connected")
        self._seq = 0
        self._stale = asyncio.Event()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanups:
            socket = await (self._retry_connect(None) if self._waits else self._connect())
            cleanups.push_async_callback(socket.close)
            self._ended = None
            for work in (self._refresh_after_gaps(), self._stay_connected(socket)):
                await cleanups.enter_async_context(in_background(work))
            self._cleanups = cleanups.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self._end(Disconnected("the client was closed"))
        await self._cleanups.aclose()

    async def wait_closed(self) -> ClawError:
        """Wait until the client has given up or been closed, and return why."""
        with self.events(CLOSED) as events, suppress(ClawError):
            await anext(events)
        assert self._ended
        return self._ended

    async def call(
        self,
        method: str,
        params: Value | Mapping[str, Any] | None = None,
        *,
        on_accepted: Callable[[Any], object] | None = None,
    ) -> Any:
        """Return the JSON payload, or raise `RpcError` or `Disconnected`. Nothing is sent twice.

        Of two responses, the first goes to `on_accepted`, before any later event is handed on.
        """
        if isinstance(params, Value):
            params = params.model_dump(mode="json", exclude_unset=True)
        if not self._socket and not self._ended:
            with suppress(TimeoutError):
                async with self._clock.timeout(RECONNECT_WAIT_SECONDS):
                    await self._connected_or_ended.wait()
        if self._ended or not self._socket:
            raise self._ended or Disconnected(f"{self.options.url} has not come back")
        return await self._socket.call(method, dict(params or {}), on_accepted)

    def subscribe(self, listener: Callable[[EventFrame], object]) -> Callable[[], None]:
        """Call `listener`, which must not block, on each event. Returns an unsubscribe function."""
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(each for each in self._listeners if each is not listener)

        return unsubscribe

    def events(self, *names: str) -> EventStream:
        """Queue these events, or all: `with client.events("chat") as events: async for ...`."""
        return EventStream(self, names)

    async def _connect(self) -> GatewaySocket:
        socket, self.hello = await GatewaySocket.open(self.options, self._clock)
        if token := self.hello.auth.device_token:
            self.options = replace(self.options, device_token=token, code=None)
        self.presence, self.last_health = self.hello.snapshot.presence, self.hello.snapshot.health
        self._socket, self._seq = socket, 0
        self._connected_or_ended.set()
        return socket

    async def _stay_connected(self, socket: GatewaySocket) -> None:
        self._backoff.reset()
        try:
            while True:
                began = self._clock.monotonic()
                lost = await socket.listen(self._on_event, self.hello.policy.tick_interval_ms)
                self._socket = None
                self._connected_or_ended.clear()
                if not self._reconnects:
                    raise lost
                self._emit(DISCONNECTED, str(lost))
                socket = await self._retry_connect(lost, self._clock.monotonic() - began)
                self._emit(REFRESHED, "reconnected")
        except ClawError as error:
            self._end(error)
        finally:
            self._end(Disconnected("the client stopped"))

    async def _retry_connect(self, failure: ClawError | None, ran_for: float = 0) -> GatewaySocket:
        while True:
            if failure:
                asked_for = (getattr(failure, "retry_after_ms", None) or 0) / 1000
                delay, ran_for = self._backoff.next_delay(ran_for), 0
                await self._clock.sleep(max(asked_for, delay * random.uniform(0.8, 1)))
            try:
                return await self._connect()
            except Disconnected as lost:
                failure = lost
            except RpcError as refusal:
                # A wrong secret stays wrong, and repeating it earns a lockout.
                is_pending = refusal.details.get("code") == "PAIRING_REQUIRED"
                if refusal.retry_after_ms is None and not is_pending:
                    raise
                failure = refusal
            self._emit(RETRYING, str(failure), details=getattr(failure, "details", {}))

    async def _refresh_after_gaps(self) -> None:
        while True:
            await self._stale.wait()
            self._stale.clear()
            with suppress(ClawError):  # The next hello brings the same state.
                self.last_health = Health.model_validate(await self.call("health"))
                if allows(self.options.scopes, READ) and self.options.role == "operator":
                    entries = await self.call("system-presence")
                    self.presence = PresenceEvent(presence=entries).presence
                self._emit(REFRESHED, "gap")

    def _on_event(self, frame: EventFrame) -> None:
        if frame.seq is not None:
            if frame.seq != self._seq + 1:
                self._stale.set()
            self._seq = frame.seq
        if frame.event == "presence":
            self.presence = PresenceEvent.model_validate(frame.payload).presence
        elif frame.event == "health":
            self.last_health = Health.model_validate(frame.payload)
        for listener in self._listeners:
            try:
                listener(frame)
            except Exception:
                log.exception("a listener of %s failed", frame.event)

    def _emit(self, event: str, reason: str, **more: object) -> None:
        self._on_event(EventFrame(type="event", event=event, payload={"reason": reason, **more}))

    def _end(self, cause: ClawError) -> None:
        if not self._ended:
            self._ended = cause
            self._connected_or_ended.set()
            self._emit(CLOSED, str(cause))


class EventStream:
    """A queue of events. Once the client has closed and it is empty, it raises the cause."""

    def __init__(self, channel: ReconnectingClient, names: tuple[str, ...]) -> None:
        self._client = channel
        self._names = names
        self._queue: asyncio.Queue[EventFrame | None] = asyncio.Queue()
        self._overflowed = False
        self.close = channel.subscribe(self._enqueue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> EventFrame:
        while True:
            if self._queue.empty() and self._overflowed:
                raise ClawError(f"over {MAX_UNREAD_EVENTS} events went unread, and some were lost")
            if self._queue.empty() and self._client._ended:
                raise self._client._ended
            if frame := await self._queue.get():
                return frame

    def _enqueue(self, frame: EventFrame) -> None:
        if frame.event == CLOSED:
            self._queue.put_nowait(None)
        elif self._queue.qsize() >= MAX_UNREAD_EVENTS:
            self._overflowed = True
            self.close()
        elif not self._names or frame.event in self._names:
            self._queue.put_nowait(frame)
