"""A socket's first frames, from the challenge to `hello-ok` or a refusal."""

import logging
from collections.abc import Awaitable, Callable
from uuid import uuid4

from aiohttp import WSMsgType
from pydantic import ValidationError

from openclaw import ClawError, Host, RpcError, explain_invalid
from openclaw_client.api import ConnectParams, GatewaySettings, frames
from openclaw_gateway.server.client_socket import TOO_BIG, ClientSocket
from openclaw_gateway.server.connections import ClientConnection
from openclaw_gateway.server.encoding import error_frame, event_head, parse_request, success_frame

log = logging.getLogger(__name__)

_Accept = Callable[[str, ConnectParams, str], Awaitable[ClientConnection]]


class _Close(Exception):
    """Close with this code and reason, and send no response."""


class Handshake:
    """Reads `connect` within the time limit, and turns any failure into a close."""

    def __init__(self, host: Host, socket: ClientSocket, address: str | None) -> None:
        self._host, self._socket, self._address = host, socket, address
        self._request_id = ""

    async def run(self, accept: _Accept) -> ClientConnection | None:
        """Return what `accept(request_id, params, nonce)` does, or None with the socket closing."""
        seconds = self._host.config.get(GatewaySettings).handshake_timeout_ms / 1000
        try:
            async with self._host.clock.timeout(seconds):
                params = await self._read_connect(nonce := str(uuid4()))
                await self._host.ready.wait()
                return await accept(self._request_id, params, nonce)
        except TimeoutError:
            if self._request_id and not self._host.ready.is_set():
                starting = "the gateway is still starting"
                self._refuse(RpcError(starting, code="UNAVAILABLE", retry_after_ms=500))
            self._socket.close(1008, "handshake timeout")
        except _Close as close:
            self._socket.close(*close.args)
        except RpcError as refusal:
            self._refuse(refusal)
        except ClawError as error:
            log.error("a handshake failed: %s", error)
            self._refuse(RpcError("the gateway cannot admit you; see its log", code="UNAVAILABLE"))
        return None

    async def _read_connect(self, nonce: str) -> ConnectParams:
        challenge = {"nonce": nonce, "ts": self._host.clock.now_ms()}
        self._socket.send(event_head("connect.challenge", challenge), b"}")
        request = await self._receive()
        if request.method == "connect.challenge":
            self._socket.send(success_frame(request.id, challenge))
            request = await self._receive()
        self._request_id = request.id
        if request.method != "connect":
            raise RpcError("invalid handshake: first request must be connect")
        try:
            return ConnectParams.model_validate(request.params)
        except ValidationError as error:
            raise RpcError(f"invalid connect params: {explain_invalid(error)}") from None

    async def _receive(self) -> frames.RequestFrame:
        message = await self._socket.ws.receive()
        if message.type is not WSMsgType.TEXT:
            raise _Close(1008, "frames are JSON text")
        if len(message.data.encode()) > frames.MAX_HANDSHAKE_BYTES:
            raise _Close(*TOO_BIG)
        try:
            return parse_request(message.data)
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                raise _Close(1000, "invalid handshake: not JSON") from None
            raise _Close(1008, "invalid request frame") from None

    def _refuse(self, refusal: RpcError) -> None:
        log.info("refused a connection from %s: %s", self._address, refusal)
        self._socket.send(error_frame(self._request_id, refusal, self._host.secrets.redact))
        is_mismatch = refusal.details.get("code") == "PROTOCOL_MISMATCH"
        code = 1002 if is_mismatch else 1013 if refusal.code == "UNAVAILABLE" else 1008
        self._socket.close(code, str(refusal))
