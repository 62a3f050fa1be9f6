"""A connection that outlives its sockets."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any, Self

from openclaw import ClawError, Clock, RpcError, Value
from openclaw_gateway.client.link import ClientOptions, Disconnected, Link
from openclaw_gateway.protocol.frames import EventFrame, HelloOk
from openclaw_gateway.protocol.system import Health, PresenceEntry, PresenceEvent
from openclaw_gateway.scopes import READ, allows

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0
CALL_PATIENCE_SECONDS = 60.0
MAX_UNREAD_EVENTS = 10_000

# The client's own events, which listeners get among the gateway's.
DISCONNECTED = "client.disconnected"
RETRYING = "client.retrying"
REFRESHED = "client.refreshed"
CLOSED = "client.closed"


class Channel:
    """Entering it connects, or raises. From then on a lost socket is replaced, with back-off.

    With `wait`, entering too keeps trying while the gateway is away or pairing is pending.
    Listeners hear of each attempt that fails, as `RETRYING`.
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
        """They take in each device token that the gateway issues."""
        self._reconnects = reconnect
        self._waits = wait
        self._delay = FIRST_RETRY_SECONDS
        self._clock = clock or Clock()
        self._listeners: tuple[Callable[[EventFrame], object], ...] = ()
        self._cleanups = AsyncExitStack()
        self._link: Link | None = None
        self._settled = asyncio.Event()
        self._ended: ClawError | None = Disconnected("the client is not connected")
        self._seq = 0
        self._stale = asyncio.Event()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanups:
            link = await (self._insist(None) if self._waits else self._connect())
            cleanups.push_async_callback(link.close)
            self._ended = None
            for work in (self._refresh_after_gaps(), self._stay_connected(link)):
                cleanups.push_async_callback(_cancel, asyncio.create_task(work))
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
        if not self._link and not self._ended:
            with suppress(TimeoutError):
                async with self._clock.timeout(CALL_PATIENCE_SECONDS):
                    await self._settled.wait()
        if self._ended or not self._link:
            raise self._ended or Disconnected(f"{self.options.url} has not come back")
        return await self._link.call(method, dict(params or {}), on_accepted)

    def subscribe(self, listener: Callable[[EventFrame], object]) -> Callable[[], None]:
        """Call `listener` in line on each event, so it must not block. Returns the undoing."""
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(each for each in self._listeners if each is not listener)

        return unsubscribe

    def events(self, *names: str) -> EventStream:
        """Queue these events, or all: `with client.events("chat") as events: async for ...`."""
        return EventStream(self, names)

    async def _connect(self) -> Link:
        link, self.hello = await Link.open(self.options, self._clock)
        if token := self.hello.auth.device_token:
            self.options = replace(self.options, device_token=token, code=None)
        self.presence, self.last_health = self.hello.snapshot.presence, self.hello.snapshot.health
        self._link, self._seq = link, 0
        self._settled.set()
        return link

    async def _stay_connected(self, link: Link) -> None:
        self._delay = FIRST_RETRY_SECONDS
        try:
            while True:
                began = self._clock.monotonic()
                lost = await link.listen(self._hear, self.hello.policy.tick_interval_ms)
                self._link = None
                self._settled.clear()
                if not self._reconnects:
                    raise lost
                self._announce(DISCONNECTED, str(lost))
                if self._clock.monotonic() - began > LONGEST_RETRY_SECONDS:
                    self._delay = FIRST_RETRY_SECONDS  # One that drops us at once gets no haste.
                link = await self._insist(lost)
                self._announce(REFRESHED, "reconnected")
        except ClawError as error:
            self._end(error)
        finally:
            self._end(Disconnected("the client stopped"))

    async def _insist(self, failure: ClawError | None) -> Link:
        while True:
            if failure:
                asked_for = (getattr(failure, "retry_after_ms", None) or 0) / 1000
                await self._clock.sleep(max(asked_for, self._delay * random.uniform(0.8, 1)))
                self._delay = min(self._delay * 2, LONGEST_RETRY_SECONDS)
            try:
                return await self._connect()
            except Disconnected as lost:
                failure = lost
            except RpcError as refusal:
                # A wrong secret does not mend itself, and to repeat it earns a lockout.
                is_pending = refusal.details.get("code") == "PAIRING_REQUIRED"
                if refusal.retry_after_ms is None and not is_pending:
                    raise
                failure = refusal
            self._announce(RETRYING, str(failure), details=getattr(failure, "details", {}))

    async def _refresh_after_gaps(self) -> None:
        while True:
            await self._stale.wait()
            self._stale.clear()
            with suppress(ClawError):  # The next hello brings the same state.
                self.last_health = Health.model_validate(await self.call("health"))
                if allows(self.options.scopes, READ) and self.options.role == "operator":
                    entries = await self.call("system-presence")
                    self.presence = PresenceEvent(presence=entries).presence
                self._announce(REFRESHED, "gap")

    def _hear(self, frame: EventFrame) -> None:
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

    def _announce(self, event: str, reason: str, **more: object) -> None:
        self._hear(EventFrame(type="event", event=event, payload={"reason": reason, **more}))

    def _end(self, cause: ClawError) -> None:
        if not self._ended:
            self._ended = cause
            self._settled.set()
            self._announce(CLOSED, str(cause))


class EventStream:
    """Once the client has closed and the queue is read, it raises the cause."""

    def __init__(self, channel: Channel, names: tuple[str, ...]) -> None:
        self._channel = channel
        self._names = names
        self._queue: asyncio.Queue[EventFrame | None] = asyncio.Queue()
        self._overflowed = False
        self.close = channel.subscribe(self._keep)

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
            if self._queue.empty() and self._channel._ended:
                raise self._channel._ended
            if frame := await self._queue.get():
                return frame

    def _keep(self, frame: EventFrame) -> None:
        if frame.event == CLOSED:
            self._queue.put_nowait(None)
        elif self._queue.qsize() >= MAX_UNREAD_EVENTS:
            self._overflowed = True
            self.close()
        elif not self._names or frame.event in self._names:
            self._queue.put_nowait(frame)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
