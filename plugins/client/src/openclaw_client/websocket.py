"""One WebSocket to a gateway: dial, handshake, requests and their responses."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

import aiohttp
from pydantic_core import from_json, to_json

from openclaw import ClawError, Clock, RpcError
from openclaw_client import local_socket
from openclaw_client.options import ClientOptions
from openclaw_client.plaintext import refuse_plaintext
from openclaw_client.protocol import frames
from openclaw_client.protocol.frames import EventFrame, HelloOk, ResponseFrame
from openclaw_commons.tasks import first_to_finish

CONNECT_SECONDS = 20.0
CLOSE_SECONDS = 2.0
SILENT_TICKS = 2

_WebSocket: TypeAlias = "aiohttp.ClientWebSocketResponse[Any]"
_HINTS = {
    403: "; see gateway.allowedHosts",
    426: "; the gateway needs TLS, or the proxy before it in gateway.trustedProxies",
}


class Disconnected(ClawError):
    """The gateway cannot be reached. A call that was under way may or may not have run."""

    def __init__(self, message: str, close_code: int | None = None) -> None:
        super().__init__(message)
        self.close_code = close_code


class _Call(NamedTuple):
    answer: asyncio.Future[Any]
    on_accepted: Callable[[Any], object] | None

    def receive(self, response: ResponseFrame) -> None:
        if not response.ok:
            self.answer.set_exception(_failure(response))
        elif not _is_interim(response.payload):
            self.answer.set_result(response.payload)
        elif self.on_accepted:
            try:
                self.on_accepted(response.payload)
            except Exception as error:
                self.answer.set_exception(error)


class GatewaySocket:
    """A single connection, which is not reopened once it is lost."""

    def __init__(self, http: aiohttp.ClientSession, ws: _WebSocket, clock: Clock) -> None:
        self._http = http
        self._ws = ws
        self._clock = clock
        self._calls: dict[str, _Call] = {}
        self._count = 0
        self._received_at = clock.monotonic()
        self._lost: Disconnected | None = None

    @classmethod
    async def open(cls, options: ClientOptions, clock: Clock) -> tuple[GatewaySocket, HelloOk]:
        http = socket = None
        guards = () if options.allow_plaintext else (_refuse_plaintext_request,)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                with ExitStack() as dialling:
                    connector = None
                    if options.url.startswith(local_socket.SCHEME):
                        connector = dialling.enter_context(local_socket.connector(options.url))
                    http = aiohttp.ClientSession(connector=connector, middlewares=guards)
                    socket = cls(http, await _dial(http, options), clock)
                return socket, await socket._shake_hands(options)
        except BaseException as error:
            if socket:
                await socket.close()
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
        self._calls[id] = _Call(answer, on_accepted)
        try:
            await self._send(id, method, params)
            return await answer
        finally:
            del self._calls[id]
            if answer.done() and not answer.cancelled():
                answer.exception()  # Or asyncio would log it, when the send failed first.

    async def listen(self, on_event: Callable[[EventFrame], None], tick_ms: int) -> Disconnected:
        """Hand over frames until the socket is lost, and return why it was."""
        silence = SILENT_TICKS * tick_ms / 1000
        try:
            self._lost = await first_to_finish(
                self._read(on_event), self._wait_for_silence(silence)
            )
            return self._lost
        finally:
            await self.close()

    async def close(self) -> None:
        lost = self._lost = self._lost or Disconnected("the client was closed")
        for answer, _ in self._calls.values():
            if not answer.done():
                answer.set_exception(lost)
        async with self._http:
            await self._ws.close(code=4000 if lost.close_code == 4000 else 1000)

    async def _shake_hands(self, options: ClientOptions) -> HelloOk:
        challenge = frames.Challenge.model_validate((await self._receive())["payload"])
        params = frames.ConnectParams(
            min_protocol=min(options.protocols),
            max_protocol=max(options.protocols),
            client=options.client,
            role=options.role,
            scopes=options.scopes if options.role == "operator" else (),
            caps=options.caps,
            commands=options.commands,
            node=options.node,
            auth=frames.Credentials(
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
        if len(frame) >= frames.MAX_FRAME_BYTES:
            raise ClawError(f"this request is over the limit of {frames.MAX_FRAME_BYTES >> 20} MiB")
        if self._lost:
            raise self._lost
        try:
            await self._ws.send_frame(frame, aiohttp.WSMsgType.TEXT)
        except ConnectionError:
            raise Disconnected("the connection to the gateway was lost") from None

    async def _receive(self) -> dict[str, Any]:
        message = await self._ws.receive()
        if message.type is aiohttp.WSMsgType.CLOSE:
            why = message.extra or f"code {message.data}"
            raise Disconnected(f"the gateway closed the connection: {why}", message.data)
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise Disconnected("the connection to the gateway was lost")
        self._received_at = self._clock.monotonic()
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
                    if (call := self._calls.get(response.id)) and not call.answer.done():
                        call.receive(response)
        except Disconnected as lost:
            return lost
        except ValueError:
            return Disconnected("the gateway sent a frame that cannot be read")

    async def _wait_for_silence(self, seconds: float) -> Disconnected:
        while (left := self._received_at + seconds - self._clock.monotonic()) > 0:
            await self._clock.sleep(left)
        return Disconnected(f"the gateway has been silent for {seconds:g} s", 4000)


async def _refuse_plaintext_request(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Check each request before it is dialled, also one that a redirect leads to."""
    refuse_plaintext(str(request.url.origin()))
    return await send(request)


async def _dial(http: aiohttp.ClientSession, options: ClientOptions) -> _WebSocket:
    url = options.url
    if not url.startswith(("ws://", "wss://", local_socket.SCHEME)):
        raise ClawError(f"a gateway's address begins with ws:// or wss://, unlike {url!r}")
    try:
        return await http.ws_connect(
            "ws://localhost" if url.startswith(local_socket.SCHEME) else url,
            headers=options.headers,
            ssl=options.pin or True,
            max_msg_size=frames.MAX_UNSENT_BYTES,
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
    is_accepted = isinstance(payload, dict) and payload.get("status") == "accepted"
    return is_accepted and not payload.get("duplicate")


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
