"""One account, kept connected. This is the `ChannelLink` that its transports are given."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

from openclaw import ChannelError, ChannelMessage, Host, Transport, describe_error, resolve_lazy
from openclaw_commons.private import make_folder
from openclaw_messaging.accounts import Account

log = logging.getLogger(__name__)

State = Literal["starting", "connected", "needs-login", "down", "failed", "disabled"]

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 300.0
STEADY_SECONDS = 60.0
CONNECT_SECONDS = 120.0
CANCEL_AGAIN_SECONDS = 5.0
SEND_GRACE_SECONDS = 3.0


class Connection:
    def __init__(
        self,
        host: Host,
        account: Account,
        receive: Callable[[Account, ChannelMessage], Awaitable[None]],
        on_change: Callable[[], None],
        *,
        is_trial: bool = False,
    ) -> None:
        self.host, self.account, self.account_id = host, account, account.id
        self.settings: Any = account.settings
        self.folder = host.paths.data / "channels" / account.channel.name / account.id
        self.transport: Transport | None = None
        self.state: State = "starting"
        self.detail = ""
        self.qr: str | None = None
        self.code: str | None = None
        self.last_error: str | None = None
        self.attempts = 0
        self.last_inbound_at: int | None = None
        self.last_outbound_at: int | None = None
        self._receive, self._on_change = receive, on_change
        self._is_trial = is_trial
        self._task: asyncio.Task[None] | None = None
        self._alive_at = 0.0
        self._connected_at: float | None = None
        self._receiving = 0
        self._is_paused = False
        self._sends: set[asyncio.Future[None]] = set()

    async def receive(self, message: ChannelMessage) -> None:
        self.last_inbound_at = self.host.clock.now_ms()
        self._receiving += 1
        try:
            await self._receive(self.account, message)
        finally:
            self._receiving -= 1
            self._alive_at = self.host.clock.monotonic()

    def alive(self) -> None:
        self._alive_at = self.host.clock.monotonic()
        if self.transport and self.state != "connected":
            log.info("%s is connected", self.account.name)
            self._connected_at = self._alive_at
            self.set_state("connected")

    def needs_login(self, detail: str, *, qr: str | None = None, code: str | None = None) -> None:
        if self.state != "needs-login":
            command = f"claw channels login {self.account.arguments}"
            log.warning("%s is not linked; run `%s`", self.account.name, command)
        self.set_state("needs-login", detail)
        self.qr, self.code = qr, code

    def paused(self, detail: str) -> None:
        log.error("%s is %s", self.account.name, detail)
        self.set_state("down", detail)
        self._is_paused = True

    def set_state(self, state: State, detail: str = "") -> None:
        self._is_paused = False
        self.state, self.detail = state, self.host.secrets.redact(detail)
        self.qr = self.code = None
        if state in ("down", "failed"):
            self.last_error = self.detail
        self._on_change()

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        """`stop` waits a little for it, since a send that is cut off would be made twice."""
        self._sends.add(ended := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._sends.remove(ended)
            ended.set_result(None)

    def start(self) -> None:
        self.set_state("starting")
        self._task = self.host.tasks.spawn(self.account.name, self._keep_connected())

    async def stop(self) -> None:
        """Return only when the transport has ended, so that there are never two."""
        if self._task:
            self.transport = None
            self.set_state("starting")
            try:
                if self._sends:
                    await asyncio.wait(self._sends, timeout=SEND_GRACE_SECONDS)
            finally:
                self._task.cancel()
            await asyncio.wait([self._task])
            self._task = None

    async def _keep_connected(self) -> None:
        if not self._is_trial:  # A gateway that fails to start must take no message.
            await self.host.ready.wait()
        clock, delay = self.host.clock, FIRST_RETRY_SECONDS
        while True:
            self._connected_at = None
            error = await self._connect_once()
            cause = self.host.secrets.redact(describe_error(error))
            if isinstance(error, ChannelError) and error.kind == "permanent":
                log.error("%s has stopped: %s", self.account.name, cause)
                return self.set_state("failed", cause)
            since = self._connected_at
            if since is not None and clock.monotonic() - since >= STEADY_SECONDS:
                delay, self.attempts = FIRST_RETRY_SECONDS, 0
            if since is not None or cause != self.last_error:
                log.warning("%s is down, and is being tried again: %s", self.account.name, cause)
            self.attempts += 1
            self.set_state("down", cause)
            asked = error.retry_after if isinstance(error, ChannelError) else None
            await clock.sleep(max(delay, asked or 0))
            delay = min(delay * 2, LONGEST_RETRY_SECONDS)

    async def _connect_once(self) -> BaseException:
        """Return what ended the connection."""
        try:
            kind = await asyncio.to_thread(self._prepare)
            self.transport = kind(self)
        except Exception as error:
            return ChannelError("permanent", f"it cannot be started: {describe_error(error)}")
        self._alive_at = self.host.clock.monotonic()
        listening = asyncio.create_task(self.transport.listen(), name=self.account.name)
        watching = asyncio.create_task(self._until_stalled())
        try:
            await asyncio.wait([listening, watching], return_when=asyncio.FIRST_COMPLETED)
            if not listening.done():
                self.set_state("down", str(stall := watching.result()))
                return stall
            failure = None if listening.cancelled() else listening.exception()
            while isinstance(failure, ExceptionGroup):  # A task group's first failure is the cause.
                failure = failure.exceptions[0]
            return failure or ChannelError("temporary", "the connection ended")
        finally:
            self.transport = None
            watching.cancel()
            await self._end(listening)

    async def _end(self, listening: asyncio.Task[None]) -> None:
        was_cancelled = False
        listening.cancel()
        while not listening.done():
            try:
                await asyncio.wait([listening], timeout=CANCEL_AGAIN_SECONDS)
                listening.cancel()
            except asyncio.CancelledError:
                was_cancelled = True
        with suppress(asyncio.CancelledError):
            listening.exception()
        if was_cancelled:
            raise asyncio.CancelledError

    async def _until_stalled(self) -> ChannelError:
        clock, stall = self.host.clock, self.account.channel.stall_seconds
        while True:
            limit = stall or CONNECT_SECONDS
            is_excused = self.state == "needs-login" or (self.state == "connected" and not stall)
            if is_excused or self._receiving or self._is_paused:
                self._alive_at = clock.monotonic()
            if (left := self._alive_at + limit - clock.monotonic()) <= 0:
                return ChannelError("temporary", f"stalled: nothing was heard for {limit:g} s")
            await clock.sleep(left)

    def _prepare(self) -> type[Transport]:
        make_folder(self.folder)
        return resolve_lazy(self.account.channel.transport)
