"""Check an admitted socket's requests, and run each in a task of its own."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, cast

from aiohttp import WSMsgType
from pydantic import ValidationError

from openclaw import (
    CONVERSATIONS,
    ClawError,
    Host,
    Method,
    MethodCall,
    RpcError,
    describe_error,
    explain_invalid,
)
from openclaw_client.api import ADMIN, READ, WRITE, events, frames
from openclaw_commons.database import StorageError
from openclaw_gateway.server import encoding
from openclaw_gateway.server.connections import ClientConnection
from openclaw_gateway.server.limits import RequestLimiter
from openclaw_router.api import SWITCHBOARD

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 1024
MAX_IN_FLIGHT_BYTES = 4 * frames.MAX_FRAME_BYTES
MAX_ROLE_ERRORS = 10
REQUEST_OVERHEAD_BYTES = 4096
LARGE_READS = ("chat.history", "sessions.preview", "sessions.list")
"""They cost a few bytes to ask for and megabytes to answer, so they take turns."""
MAX_LARGE_READS_PER_SOCKET = 2

_ID = re.compile(r'"id"\s*:\s*"([^"\\]{1,256})"')
_FOR_EVERY_ACCOUNT = ("connect.challenge", "presence", "tick", "shutdown")


def offered_features(host: Host, connection: ClientConnection) -> frames.Features:
    """Return the methods and events for `hello-ok`. An account is told only of its own."""
    methods = [each for each in host.registry.methods.values() if _is_offered(host, each)]
    has_runs = host.services.get(CONVERSATIONS) or host.services.get(SWITCHBOARD)
    runs, topics = events.CONVERSATION_EVENTS if has_runs else {}, host.registry.events.values()
    if connection.sign_in:
        methods = [each for each in methods if _is_open_to_account(each, connection)]
        names = [*_FOR_EVERY_ACCOUNT, *(runs if connection.has_scope(READ) else ())]
        shared = (each for each in topics if each.audience)
        names += (each.name for each in shared if connection.has_scope(each.scope))
    else:
        names = [*events.GATEWAY_EVENTS, *runs, *(each.name for each in topics)]
    return frames.Features(methods=tuple(each.name for each in methods), events=tuple(names))


def _is_open_to_account(method: Method[Any], connection: ClientConnection) -> bool:
    is_in_role = method.role in ("any", connection.role)
    has_scope = method.role == "node" or connection.has_scope(method.scope)
    return method.for_accounts and is_in_role and has_scope


def _is_offered(host: Host, method: Method[Any]) -> bool:
    needs = method.needs if isinstance(method.needs, tuple) else (method.needs,)
    return any(key is None or host.services.get(key) is not None for key in needs)


class SocketCall:
    """The `MethodCall` that handlers get."""

    def __init__(self, host: Host, connection: ClientConnection, id: str) -> None:
        self.host, self.connection, self.id = host, connection, id
        self.caller, self.connection_id = connection.caller, connection.id
        self.protocol, self.scopes = connection.protocol, connection.scopes

    def acknowledge(self, payload: Any) -> None:
        self.connection.socket.send(encoding.success_frame(self.id, payload))


def connection_of(call: MethodCall) -> ClientConnection:
    return cast(SocketCall, call).connection


class RequestDispatcher:
    """Serves one connection's requests, within its limits and its scopes."""

    def __init__(self, host: Host, connection: ClientConnection, limiter: RequestLimiter) -> None:
        self._host, self._connection, self._limiter = host, connection, limiter
        self._socket, self._account = connection.socket, connection.caller.account
        self._reading = asyncio.Semaphore(MAX_LARGE_READS_PER_SOCKET)
        self._running: dict[asyncio.Task[None], frames.RequestFrame] = {}
        self._running_bytes = 0
        self._role_errors = 0

    async def serve(self) -> None:
        try:
            async for message in self._socket.ws:
                self._socket.unread_bytes = 0
                if len(self._running) >= MAX_IN_FLIGHT:
                    await asyncio.sleep(0)  # A burst is read without a pause in which to run.
                    await asyncio.sleep(0)
                if self._socket.is_closing:
                    return
                if message.type is WSMsgType.TEXT:
                    self._start(message.data)
                else:
                    self._socket.close(1003, "frames are JSON text")
            await asyncio.sleep(0)  # A request that came together with the close still begins.
        finally:
            is_dismissed = self._socket.is_closing
            for task, request in self._running.items():
                # A message that was sent is meant to arrive, even if its sender does not wait.
                is_message = isinstance(request.params, dict) and "idempotencyKey" in request.params
                if is_dismissed or not is_message:
                    task.cancel()

    def _start(self, text: str) -> None:
        if encoding.has_too_many_values(text):
            found = _ID.search(text, 0, 1024)
            message = f"a request holds {frames.MAX_FRAME_VALUES:,} JSON values at most"
            self._fail(found[1] if found else "invalid", RpcError(message))
            return
        try:
            request = encoding.parse_request(text)
        except ValidationError as error:
            self._fail(_id_in(text), RpcError(f"invalid request frame: {explain_invalid(error)}"))
            return
        if why := self._reserve(size := len(text)):
            self._fail(request.id, RpcError(why, code="UNAVAILABLE", retry_after_ms=1000))
            return
        task = self._host.tasks.spawn(request.method, self._answer(request))
        self._running[task] = request
        task.add_done_callback(lambda done: self._release(done, size))

    def _reserve(self, size: int) -> str | None:
        """Count a request against the limits, or return why it does not fit."""
        if len(self._running) >= MAX_IN_FLIGHT:
            return f"{MAX_IN_FLIGHT} requests are already running on this connection"
        if self._running_bytes + size > MAX_IN_FLIGHT_BYTES:
            return f"{self._running_bytes >> 20} MiB of requests are running on this connection"
        if not self._limiter.try_reserve(self._account, size + REQUEST_OVERHEAD_BYTES):
            return "too many requests are running on this account's connections, or on all"
        self._running_bytes += size
        return None

    def _release(self, task: asyncio.Task[None], size: int) -> None:
        del self._running[task]
        self._running_bytes -= size
        self._limiter.release(self._account, size + REQUEST_OVERHEAD_BYTES)

    @asynccontextmanager
    async def _large_read_slot(self) -> AsyncIterator[None]:
        """A client that has not read its last answer waits here, and holds up nobody else."""
        async with self._reading:
            await self._socket.is_writable.wait()
            async with self._limiter.large_reads(self._account):
                yield

    async def _answer(self, request: frames.RequestFrame) -> None:
        if self._socket.is_closing:  # Its access may just have been withdrawn.
            return
        call = SocketCall(self._host, self._connection, request.id)
        try:
            method = self._authorised(request.method)
            handler, model, _ = method.loaded
            try:
                params = model.model_validate({} if request.params is None else request.params)
            except ValidationError as error:
                raise RpcError(f"invalid {method.name} params: {explain_invalid(error)}") from None
            async with self._large_read_slot() if method.name in LARGE_READS else nullcontext():
                call.acknowledge(await handler(call, params))
        except RpcError as error:
            self._fail(request.id, error)
        except StorageError as error:
            log.error("method %s failed: %s", request.method, error)
            self._fail_internally(request, str(error))
        except ClawError as error:
            self._fail(request.id, RpcError(str(error)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            log.exception("method %s failed", request.method)
            self._fail_internally(request, f"{request.method} failed: {describe_error(error)}")
        if self._role_errors > MAX_ROLE_ERRORS:
            self._socket.close(1008, "repeated unauthorized calls")

    def _authorised(self, name: str) -> Method[Any]:
        connection = self._connection
        method = self._host.registry.methods.get(name)
        if method and not _is_offered(self._host, method):
            method = None
        role, scope = (method.role, method.scope) if method else ("operator", ADMIN)
        if role not in ("any", connection.role):
            self._role_errors += 1
            raise RpcError(f"unauthorized role: {connection.role}")
        self._role_errors = 0
        if connection.sign_in and not (method and method.for_accounts):
            code = "FORBIDDEN" if connection.protocol >= 4 else "INVALID_REQUEST"
            message = f"{name} is not open to accounts"
            raise RpcError(message, code=code, details={"code": "OWNER_ONLY"})
        # Scopes are an operator's. A method for nodes alone has no use for its default one.
        if role != "node" and not connection.has_scope(scope):
            scope = WRITE if connection.sign_in and scope == ADMIN else scope
            if connection.protocol < 4:
                raise RpcError(f"missing scope: {scope}")
            details = {"code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope]}
            raise RpcError(f"missing scope: {scope}", code="FORBIDDEN", details=details)
        if method is None:
            raise RpcError(f"unknown method: {name}")
        return method

    def _fail_internally(self, request: frames.RequestFrame, cause: str) -> None:
        if self._connection.sign_in:  # The cause may name the owner's files.
            cause = f"{request.method} failed; the gateway's log says why"
        self._fail(request.id, RpcError(cause, code="UNAVAILABLE"))

    def _fail(self, id: str, error: RpcError) -> None:
        self._socket.send(encoding.error_frame(id, error, self._host.secrets.redact))


def _id_in(text: str) -> str:
    """Find a faulty frame's id if it has one, so that its sender is not left waiting."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        if isinstance(id := json.loads(text)["id"], str):
            return id
    return "invalid"
