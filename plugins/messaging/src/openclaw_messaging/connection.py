"""Keeping one account connected to its platform."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

from openclaw import (
    Backoff,
    ChannelError,
    ChannelMessage,
    ChannelStatus,
    Host,
    Transport,
    describe_error,
    resolve_lazy,
)
from openclaw_commons.private import make_folder
from openclaw_messaging.accounts import ChannelAccount

log = logging.getLogger(__name__)

State = Literal["starting", "connected", "needs-login", "down", "failed", "disabled"]
Receiver = Callable[[ChannelAccount, ChannelMessage], Awaitable[None]]

LONGEST_RETRY_SECONDS = 300.0
STEADY_SECONDS = 60.0
CONNECT_SECONDS = 120.0
CANCEL_AGAIN_SECONDS = 5.0
SEND_GRACE_SECONDS = 3.0


class AccountConnection:
    """Runs an account's transport, serves as its `ChannelLink`, and replaces it if it fails."""

    def __init__(
        self, host: Host, account: ChannelAccount, receive: Receiver, on_change: Callable[[], None]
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
            command = f"claw channels login {self.account.cli_arguments}"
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

    def status(self, waiting: int, undelivered: int) -> ChannelStatus:
        return ChannelStatus(
            channel=self.account.channel.name,
            account_id=self.account_id,
            state=self.state,
            detail=self.detail,
            enabled=self.account.settings.enabled,
            configured=not self.account.problem,
            running=self.state not in ("failed", "disabled"),
            connected=self.state == "connected",
            last_error=self.last_error,
            reconnect_attempts=self.attempts,
            last_inbound_at=self.last_inbound_at,
            last_outbound_at=self.last_outbound_at,
            waiting=waiting,
            undelivered=undelivered,
        )

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        """Mark a send, for which `stop` waits a little: one that is cut off is made twice."""
        self._sends.add(ended := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._sends.remove(ended)
            ended.set_result(None)

    def start(self, *, is_trial: bool = False) -> None:
        self.set_state("starting")
        self._task = self.host.tasks.spawn(self.account.name, self._keep_connected(is_trial))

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

    async def _keep_connected(self, is_trial: bool) -> None:
        if not is_trial:  # A gateway that fails to start must take no message.
            await self.host.ready.wait()
        clock, backoff = self.host.clock, Backoff(1, LONGEST_RETRY_SECONDS)
        while True:
            self._connected_at = None
            error = await self._connect_once()
            cause = safe_error(self.host, error)
            if isinstance(error, ChannelError) and error.kind == "permanent":
                log.error("%s has stopped: %s", self.account.name, cause)
                return self.set_state("failed", cause)
            since = self._connected_at
            if since is not None and clock.monotonic() - since >= STEADY_SECONDS:
                self.attempts = 0
            if since is not None or cause != self.last_error:
                log.warning("%s is down, and is being tried again: %s", self.account.name, cause)
            self.attempts += 1
            self.set_state("down", cause)
            await clock.sleep(max(backoff.delay(self.attempts), retry_after(error)))

    async def _connect_once(self) -> BaseException:
        """Return what ended the connection."""
        try:
            await asyncio.to_thread(make_folder, self.folder)
            named = self.account.channel.transport
            kind: type[Transport] = await asyncio.to_thread(lambda: resolve_lazy(named))
            self.transport = kind(self)
        except Exception as error:
            return ChannelError("permanent", f"it cannot be started: {describe_error(error)}")
        self._alive_at = self.host.clock.monotonic()
        listening = self.host.tasks.spawn(self.account.name, _listen(self.transport))
        stalled = self.host.tasks.spawn(self.account.name, self._until_stalled())
        try:
            await asyncio.wait([listening, stalled], return_when=asyncio.FIRST_COMPLETED)
            if listening.done():
                return listening.result()
            self.set_state("down", str(stalled.result()))
            return stalled.result()
        finally:
            self.transport = None
            stalled.cancel()
            await _cancel_until_done(listening)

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


def safe_error(host: Host, error: BaseException) -> str:
    """Describe an error without secrets, which a platform's URLs and answers may hold."""
    return host.secrets.redact(describe_error(error))


def retry_after(error: BaseException) -> float:
    """Return the seconds that the platform asked us to wait, or 0."""
    return (error.retry_after or 0) if isinstance(error, ChannelError) else 0


async def _listen(transport: Transport) -> BaseException:
    """Return why the transport ended."""
    try:
        with suppress(asyncio.CancelledError):
            await transport.listen()
    except (Exception, BaseExceptionGroup) as error:
        cause: BaseException = error
        while isinstance(cause, ExceptionGroup):  # A task group's first failure is the cause.
            cause = cause.exceptions[0]
        return cause
    return ChannelError("temporary", "the connection ended")


async def _cancel_until_done(task: asyncio.Task[Any]) -> None:
    """Wait for the task's end even if the caller is cancelled, which is raised afterwards."""
    was_cancelled = False
    task.cancel()
    while not task.done():
        try:
            await asyncio.wait([task], timeout=CANCEL_AGAIN_SECONDS)
            task.cancel()
        except asyncio.CancelledError:
            was_cancelled = True
    if was_cancelled:
        raise asyncio.CancelledError
