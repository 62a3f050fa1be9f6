"""One socket to a gateway, from its challenge to its close."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from pydantic_core import from_json, to_json

from openclaw import ClawError, Clock, RpcError
from openclaw_gateway import VERSION, local_socket
from openclaw_gateway.identity import DeviceIdentity
from openclaw_gateway.plaintext import is_plaintext_allowed, refuse_plaintext
from openclaw_gateway.protocol.frames import (
    MAX_FRAME_BYTES,
    MAX_UNSENT_BYTES,
    PROTOCOLS,
    Challenge,
    ClientInfo,
    ConnectParams,
    Credentials,
    EventFrame,
    HelloOk,
    NodeProfile,
    ResponseFrame,
    Role,
)
from openclaw_gateway.scopes import ADMIN
from openclaw_gateway.settings import fingerprint

CONNECT_SECONDS = 20.0
CLOSE_SECONDS = 2.0
SILENT_TICKS = 2

_HINTS = {
    403: "; see gateway.allowedHosts",
    426: "; the gateway needs TLS, or the proxy before it in gateway.trustedProxies",
}


class Disconnected(ClawError):
    """The gateway cannot be reached. A call that was under way may or may not have run."""

    def __init__(self, message: str, close_code: int | None = None) -> None:
        super().__init__(message)
        self.close_code = close_code


def _this_client() -> ClientInfo:
    return ClientInfo(id="gateway-client", version=VERSION, platform=sys.platform, mode="backend")


@dataclass(frozen=True, kw_only=True)
class ClientOptions:
    """Where to connect, as whom, and for what."""

    url: str
    identity: DeviceIdentity | None
    token: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    device_token: str | None = field(default=None, repr=False)
    jwt: str | None = field(default=None, repr=False)
    tls_fingerprint: str | None = None
    """Accept this certificate alone, whoever signed it."""
    role: Role = "operator"
    scopes: tuple[str, ...] = (ADMIN,)
    caps: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    node: NodeProfile | None = None
    protocols: tuple[int, ...] = PROTOCOLS
    client: ClientInfo = field(default_factory=_this_client)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    code: str | None = field(default=None, repr=False)
    """A one-time code from `device.code.issue`, in place of the secret."""
    allow_plaintext: bool = field(default_factory=lambda: is_plaintext_allowed(os.environ))
    """Use `ws://` with another machine, which shows everything to the network between."""

    @property
    def pin(self) -> aiohttp.Fingerprint | None:
        if not self.tls_fingerprint:
            return None
        if not self.url.startswith("wss://"):
            raise ClawError(f"a certificate is pinned, so {self.url} must begin with wss://")
        try:
            return aiohttp.Fingerprint(bytes.fromhex(fingerprint(self.tls_fingerprint)))
        except ValueError as error:
            raise ClawError(str(error)) from None


_Listener = Callable[[ResponseFrame], None]


class Link:
    def __init__(
        self,
        http: aiohttp.ClientSession,
        socket: aiohttp.ClientWebSocketResponse[Any],
        clock: Clock,
    ) -> None:
        self._http = http
        self._socket = socket
        self._clock = clock
        self._calls: dict[str, tuple[asyncio.Future[Any], _Listener]] = {}
        self._count = 0
        self._heard_at = clock.monotonic()
        self._lost: Disconnected | None = None

    @classmethod
    async def open(cls, options: ClientOptions, clock: Clock) -> tuple[Link, HelloOk]:
        http = link = None
        guards = () if options.allow_plaintext else (_never_in_clear,)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                with ExitStack() as dialling:
                    connector = None
                    if options.url.startswith(local_socket.SCHEME):
                        connector = dialling.enter_context(local_socket.connector(options.url))
                    http = aiohttp.ClientSession(connector=connector, middlewares=guards)
                    link = cls(http, await _dial(http, options), clock)
                return link, await link._shake_hands(options)
        except BaseException as error:
            if link:
                await link.close()
            elif http:
                await http.close()
            if isinstance(error, TimeoutError):
                raise Disconnected(f"{options.url} did not answer in time") from None
            if isinstance(error, ValueError | KeyError):
                raise Disconnected(f"{options.url} does not speak the gateway protocol") from error
            raise

    async def call(
        self, method: str, params: Any, on_accepted: Callable[[Any], object] | None
    ) -> Any:
        self._count += 1
        id = str(self._count)
        answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        def hear(response: ResponseFrame) -> None:
            payload = response.payload
            if not response.ok:
                answer.set_exception(_failure(response))
            elif not _is_interim(payload):
                answer.set_result(payload)
            elif on_accepted:
                on_accepted(payload)

        self._calls[id] = answer, hear
        try:
            await self._send(id, method, params)
            return await answer
        finally:
            del self._calls[id]
            if answer.done() and not answer.cancelled():
                answer.exception()  # It is no news if the send failed first.

    async def listen(self, on_event: Callable[[EventFrame], None], tick_ms: int) -> Disconnected:
        """Hand over frames until the socket is lost, and return why it was."""
        reading = asyncio.create_task(self._read(on_event))
        watching = asyncio.create_task(self._watch(SILENT_TICKS * tick_ms / 1000))
        try:
            done, _ = await asyncio.wait([reading, watching], return_when="FIRST_COMPLETED")
            self._lost = done.pop().result()
            return self._lost
        finally:
            reading.cancel()
            watching.cancel()
            await self.close()

    async def close(self) -> None:
        lost = self._lost = self._lost or Disconnected("the client was closed")
        for answer, _ in self._calls.values():
            if not answer.done():
                answer.set_exception(lost)
        async with self._http:
            await self._socket.close(code=4000 if lost.close_code == 4000 else 1000)

    async def _shake_hands(self, options: ClientOptions) -> HelloOk:
        challenge = Challenge.model_validate((await self._receive())["payload"])
        params = ConnectParams(
            min_protocol=min(options.protocols),
            max_protocol=max(options.protocols),
            client=options.client,
            role=options.role,
            scopes=options.scopes if options.role == "operator" else (),
            caps=options.caps,
            commands=options.commands,
            node=options.node,
            auth=Credentials(
                token=options.token,
                password=options.password,
                device_token=options.device_token,
                jwt=options.jwt,
                bootstrap_token=options.code,
            ),
        )
        if options.identity:
            # The gateway's own time, so that a device with a wrong clock still gets in.
            proof = options.identity.prove(params, challenge.nonce, challenge.ts)
            params = params.replace(device=proof)
        await self._send("connect", "connect", params.to_json())
        response = ResponseFrame.model_validate(await self._receive())
        if not response.ok:
            raise _failure(response)
        return HelloOk.model_validate(response.payload)

    async def _send(self, id: str, method: str, params: Any) -> None:
        frame = to_json({"type": "req", "id": id, "method": method, "params": params})
        if len(frame) >= MAX_FRAME_BYTES:
            raise ClawError(f"this request is over the limit of {MAX_FRAME_BYTES >> 20} MiB")
        if self._lost:
            raise self._lost
        try:
            await self._socket.send_frame(frame, aiohttp.WSMsgType.TEXT)
        except ConnectionError:
            raise Disconnected("the connection to the gateway was lost") from None

    async def _receive(self) -> dict[str, Any]:
        message = await self._socket.receive()
        if message.type is aiohttp.WSMsgType.CLOSE:
            why = message.extra or f"code {message.data}"
            raise Disconnected(f"the gateway closed the connection: {why}", message.data)
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise Disconnected("the connection to the gateway was lost")
        self._heard_at = self._clock.monotonic()
        if not isinstance(frame := from_json(message.data), dict):
            raise ValueError("a frame is an object")
        return frame

    async def _read(self, on_event: Callable[[EventFrame], None]) -> Disconnected:
        try:
            while True:
                frame = await self._receive()
                if frame.get("type") == "event":
                    on_event(EventFrame.model_validate(frame))
                elif frame.get("type") == "res":
                    response = ResponseFrame.model_validate(frame)
                    if (call := self._calls.get(response.id)) and not call[0].done():
                        try:
                            call[1](response)
                        except Exception as error:
                            call[0].set_exception(error)
        except Disconnected as lost:
            return lost
        except ValueError:
            return Disconnected("the gateway sent a frame that cannot be read")

    async def _watch(self, seconds: float) -> Disconnected:
        while (left := self._heard_at + seconds - self._clock.monotonic()) > 0:
            await self._clock.sleep(left)
        return Disconnected(f"the gateway has been silent for {seconds:g} s", 4000)


async def _never_in_clear(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """It sees each request before that is dialled, also one that a redirect leads to."""
    refuse_plaintext(str(request.url.origin()))
    return await send(request)


async def _dial(
    http: aiohttp.ClientSession, options: ClientOptions
) -> aiohttp.ClientWebSocketResponse[Any]:
    url = options.url
    if not url.startswith(("ws://", "wss://", local_socket.SCHEME)):
        raise ClawError(f"a gateway's address begins with ws:// or wss://, unlike {url!r}")
    try:
        return await http.ws_connect(
            "ws://localhost" if url.startswith(local_socket.SCHEME) else url,
            headers=options.headers,
            ssl=options.pin or True,
            max_msg_size=MAX_UNSENT_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=CLOSE_SECONDS),
        )
    except aiohttp.ServerFingerprintMismatch as error:
        raise ClawError(
            f"{url} showed the certificate {error.got.hex()}, which is not the pinned one"
        ) from None
    except aiohttp.ClientConnectorCertificateError:
        where = "with --tls-fingerprint" if options.node else "in gateway.remote.tlsFingerprint"
        raise ClawError(
            f"the certificate of {url} is not trusted. If it is the gateway's own, pin the "
            f"fingerprint that `claw status` shows there {where}"
        ) from None
    except aiohttp.WSServerHandshakeError as error:
        hint = _HINTS.get(error.status, "")
        raise Disconnected(f"{url} refused a WebSocket with HTTP {error.status}{hint}") from None
    except aiohttp.InvalidURL:
        raise ClawError(f"{url!r} is not an address such as ws://HOST:18789") from None
    except (aiohttp.ClientError, OSError) as error:
        is_hung_up = isinstance(error, aiohttp.ServerDisconnectedError) and url.startswith("ws://")
        hint = ". If it serves TLS, its address begins with wss://" if is_hung_up else ""
        raise Disconnected(f"cannot reach the gateway at {url}: {error}{hint}") from None


def _is_interim(payload: Any) -> bool:
    return (
        isinstance(payload, dict)
        and payload.get("status") == "accepted"
        and not payload.get("duplicate")
    )


def _failure(response: ResponseFrame) -> RpcError:
    if (error := response.error) is None:
        return RpcError("the call failed", code="UNAVAILABLE", payload=response.payload)
    return RpcError(
        error.message,
        code=error.code,
        details=error.details,
        payload=response.payload,
        retry_after_ms=error.retry_after_ms,
    )
