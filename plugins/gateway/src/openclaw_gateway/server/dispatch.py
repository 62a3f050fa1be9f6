"""An admitted socket's requests, each checked and run in a task of its own."""

from __future__ import annotations

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import WSMsgType, web
from pydantic import ValidationError

from openclaw import (
    CONVERSATIONS,
    Caller,
    ClawError,
    Host,
    Method,
    RpcError,
    describe_error,
    explain_invalid,
)
from openclaw_commons.database import StorageError
from openclaw_gateway.protocol.catalogue import OWN_EVENTS, RUN_FRAMES
from openclaw_gateway.protocol.frames import MAX_FRAME_BYTES, MAX_FRAME_VALUES, RequestFrame
from openclaw_gateway.scopes import ADMIN, READ, WRITE
from openclaw_gateway.server.allowance import Requests
from openclaw_gateway.server.hub import Connection
from openclaw_gateway.server.wire import Inlet, failure, has_too_many_values, read_request, success
from openclaw_router.api import SWITCHBOARD

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 1024
MAX_IN_FLIGHT_BYTES = 4 * MAX_FRAME_BYTES
MAX_ROLE_ERRORS = 10
REQUEST_OVERHEAD_BYTES = 4096
LARGE_READS = ("chat.history", "sessions.preview", "sessions.list")
"""They cost a few bytes to ask for and megabytes to answer, so they take turns."""
MAX_LARGE_READS_PER_SOCKET = 2

_ID = re.compile(r'"id"\s*:\s*"([^"\\]{1,256})"')
_FOR_EVERY_ACCOUNT = ("connect.challenge", "presence", "tick", "shutdown")


def offered_methods(host: Host, connection: Connection) -> tuple[str, ...]:
    """An account is told only of those that it may call."""
    return tuple(
        name
        for name, method in host.registry.methods.items()
        if _is_offered(host, method) and (not connection.sign_in or _is_open(method, connection))
    )


def offered_events(host: Host, connection: Connection) -> tuple[str, ...]:
    has_runs = bool(host.services.get(CONVERSATIONS) or host.services.get(SWITCHBOARD))
    runs, topics = RUN_FRAMES if has_runs else {}, host.registry.events
    if not connection.sign_in:
        return (*OWN_EVENTS, *runs, *topics)
    shared = (
        name for name, each in topics.items() if each.audience and connection.holds(each.scope)
    )
    return (*_FOR_EVERY_ACCOUNT, *(runs if connection.holds(READ) else ()), *shared)


def _is_open(method: Method[Any], connection: Connection) -> bool:
    is_in_role = method.role in ("any", connection.role)
    return (
        method.for_accounts
        and is_in_role
        and (method.role == "node" or connection.holds(method.scope))
    )


def _is_offered(host: Host, method: Method[Any]) -> bool:
    needs = method.needs if isinstance(method.needs, tuple) else (method.needs,)
    return any(key is None or host.services.get(key) is not None for key in needs)


@dataclass(frozen=True)
class SocketCall:
    host: Host
    connection: Connection
    id: str

    @property
    def caller(self) -> Caller:
        return self.connection.caller

    @property
    def connection_id(self) -> str:
        return self.connection.id

    @property
    def protocol(self) -> int:
        return self.connection.protocol

    @property
    def scopes(self) -> Collection[str]:
        return self.connection.scopes

    def acknowledge(self, payload: Any) -> None:
        self.connection.outbox.send(success(self.id, payload))


class Dispatcher:
    def __init__(self, host: Host, connection: Connection, requests: Requests) -> None:
        self._host = host
        self._requests = requests
        self._reading = asyncio.Semaphore(MAX_LARGE_READS_PER_SOCKET)
        self._connection = connection
        self._running: dict[asyncio.Task[None], RequestFrame] = {}
        self._running_bytes = 0
        self._role_errors = 0

    async def serve(self, socket: web.WebSocketResponse[Any], inlet: Inlet) -> None:
        try:
            async for message in socket:
                inlet.untaken = 0
                if len(self._running) >= MAX_IN_FLIGHT:
                    await asyncio.sleep(0)  # A burst is read without a pause in which to run.
                    await asyncio.sleep(0)
                if self._connection.outbox.is_closing:
                    return
                if message.type is WSMsgType.TEXT:
                    self._take(message.data)
                else:
                    self._connection.outbox.close(1003, "frames are JSON text")
            await asyncio.sleep(0)  # A request that came together with the close still begins.
        finally:
            is_dismissed = self._connection.outbox.is_closing
            for task, request in self._running.items():
                # A message that was sent is meant to arrive, even if its sender does not wait.
                is_message = isinstance(request.params, dict) and "idempotencyKey" in request.params
                if is_dismissed or not is_message:
                    task.cancel()

    def _take(self, text: str) -> None:
        if has_too_many_values(text):
            found = _ID.search(text, 0, 1024)
            message = f"a request holds {MAX_FRAME_VALUES:,} JSON values at most"
            self._fail(found[1] if found else "invalid", RpcError(message))
            return
        try:
            request = read_request(text)
        except ValidationError as error:
            self._fail(_id_in(text), RpcError(f"invalid request frame: {explain_invalid(error)}"))
            return
        if len(self._running) >= MAX_IN_FLIGHT:
            message = f"{MAX_IN_FLIGHT} requests are already running on this connection"
            self._fail(request.id, RpcError(message, code="UNAVAILABLE", retry_after_ms=1000))
            return
        if self._running_bytes + (size := len(text)) > MAX_IN_FLIGHT_BYTES:
            message = f"{self._running_bytes >> 20} MiB of requests are running on this connection"
            self._fail(request.id, RpcError(message, code="UNAVAILABLE", retry_after_ms=1000))
            return
        if not self._requests.admit(self._connection.caller.account, size + REQUEST_OVERHEAD_BYTES):
            message = "too many requests are running on this account's connections, or on all"
            self._fail(request.id, RpcError(message, code="UNAVAILABLE", retry_after_ms=1000))
            return
        task = self._host.tasks.spawn(request.method, self._answer(request))
        self._running[task] = request
        self._running_bytes += size
        task.add_done_callback(lambda done: self._forget(done, size))

    def _forget(self, task: asyncio.Task[None], size: int) -> None:
        del self._running[task]
        self._running_bytes -= size
        self._requests.release(self._connection.caller.account, size + REQUEST_OVERHEAD_BYTES)

    @asynccontextmanager
    async def _turn_to_read(self) -> AsyncIterator[None]:
        """A client that has not read its last answer waits here, and holds up nobody else."""
        async with self._reading:
            await self._connection.outbox.drain()
            async with self._requests.large_reads(self._connection.caller.account):
                yield

    async def _answer(self, request: RequestFrame) -> None:
        if self._connection.outbox.is_closing:  # Its access may just have been withdrawn.
            return
        call = SocketCall(self._host, self._connection, request.id)
        try:
            method = self._authorised(request.method)
            handler, model, _ = method.loaded
            try:
                params = model.model_validate({} if request.params is None else request.params)
            except ValidationError as error:
                raise RpcError(f"invalid {method.name} params: {explain_invalid(error)}") from None
            async with self._turn_to_read() if method.name in LARGE_READS else nullcontext():
                call.acknowledge(await handler(call, params))
        except RpcError as error:
            self._fail(request.id, error)
        except StorageError as error:
            log.error("method %s failed: %s", request.method, error)
            self._fail_within(request, str(error))
        except ClawError as error:
            self._fail(request.id, RpcError(str(error)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            log.exception("method %s failed", request.method)
            self._fail_within(request, f"{request.method} failed: {describe_error(error)}")
        if self._role_errors > MAX_ROLE_ERRORS:
            self._connection.outbox.close(1008, "repeated unauthorized calls")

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
        if role != "node" and not connection.holds(scope):
            scope = WRITE if connection.sign_in and scope == ADMIN else scope
            if connection.protocol < 4:
                raise RpcError(f"missing scope: {scope}")
            details = {"code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope]}
            raise RpcError(f"missing scope: {scope}", code="FORBIDDEN", details=details)
        if method is None:
            raise RpcError(f"unknown method: {name}")
        return method

    def _fail_within(self, request: RequestFrame, cause: str) -> None:
        if self._connection.sign_in:  # The cause may name the owner's files.
            cause = f"{request.method} failed; the gateway's log says why"
        self._fail(request.id, RpcError(cause, code="UNAVAILABLE"))

    def _fail(self, id: str, error: RpcError) -> None:
        self._connection.outbox.send(failure(id, error, self._host.secrets.redact))


def _id_in(text: str) -> str:
    """Find a faulty frame's id if it has one, so that its sender is not left waiting."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        if isinstance(id := json.loads(text)["id"], str):
            return id
    return "invalid"
