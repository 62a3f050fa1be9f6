"""The Socket Mode connection.

slack-sdk's own socket client retries every failure for ever and reports none, so a revoked token
would look like a quiet day.
"""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

import aiohttp
from aiohttp import WSMsgType
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from openclaw import ChannelError
from openclaw_channel_slack.catch_up import SlackCatchUp
from openclaw_channel_slack.web_api import SlackApi

PING_SECONDS = 20
MAX_UNACKNOWLEDGED = 100
# Slack leaves the TCP connection open after the closing handshake.
_TIMEOUTS = aiohttp.ClientWSTimeout(ws_close=1)


class SocketModeConnection:
    """Delivers each chat's envelopes in order, and acknowledges each once it is stored."""

    def __init__(self, http: aiohttp.ClientSession, api: SlackApi, catch_up: SlackCatchUp) -> None:
        self._http, self._api, self._catch_up = http, api, catch_up
        self._tasks = asyncio.TaskGroup()
        self._slots = asyncio.Semaphore(MAX_UNACKNOWLEDGED)
        self._chat_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._tasks.create_task(self._catch_up.run())
                self._tasks.create_task(self._serve())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _serve(self) -> None:
        is_open = is_replaced = False
        async with await self._connect() as socket:
            async for frame in socket:
                if frame.type is WSMsgType.ERROR:
                    break
                if frame.type is WSMsgType.PING:
                    await socket.pong(frame.data)
                body = frame.json() if frame.type is WSMsgType.TEXT and frame.data else {}
                if body.get("type") == "hello":
                    is_open = True
                elif body.get("type") == "disconnect" and not is_replaced:
                    _expect_refresh(body.get("reason"))
                    is_replaced = True  # This socket is still read until Slack closes it.
                    self._tasks.create_task(self._serve())
                elif request := SocketModeRequest.from_dict(body):
                    await self._slots.acquire()
                    self._tasks.create_task(self._handle(request, socket))
                if is_open and not is_replaced:
                    self._catch_up.alive()
        if not is_replaced:
            raise ChannelError("temporary", "the connection to Slack was lost")

    async def _connect(self) -> aiohttp.ClientWebSocketResponse:
        address = await self._api.socket_address()
        try:
            return await self._http.ws_connect(
                address, autoping=False, heartbeat=PING_SECONDS, timeout=_TIMEOUTS
            )
        except aiohttp.ClientResponseError as error:  # Its text has the address, a credential.
            raise ChannelError("temporary", f"Slack's socket answered {error.status}") from None

    async def _handle(
        self, request: SocketModeRequest, socket: aiohttp.ClientWebSocketResponse
    ) -> None:
        chat = str(request.payload.get("event", {}).get("channel"))
        try:
            async with self._chat_locks.setdefault(chat, asyncio.Lock()):
                await self._catch_up.handle_envelope(request)
            with suppress(ConnectionError):  # Then Slack sends it again, and it is a known repeat.
                await socket.send_json(SocketModeResponse(request.envelope_id).to_dict())
        finally:
            self._slots.release()


def _expect_refresh(reason: str | None) -> None:
    if reason == "link_disabled":
        raise ChannelError("permanent", "Socket Mode is off; turn it on in the app's settings")
    if reason not in ("warning", "refresh_requested"):
        raise ChannelError("temporary", f"Slack closed the connection: {reason}")
