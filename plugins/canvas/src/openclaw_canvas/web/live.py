"""The sockets that open pages hold. They end with their link, and nothing runs without one."""

from __future__ import annotations

import asyncio
import json
import logging
from contextlib import suppress
from typing import Annotated, Literal

from aiohttp import WSMsgType, web
from pydantic import Field, TypeAdapter, ValidationError

from openclaw import ClawError, Inbound, Value, explain_invalid
from openclaw_canvas.a2ui import messages
from openclaw_canvas.a2ui.press import as_message
from openclaw_canvas.addresses import file_name
from openclaw_canvas.links import LIFE_SECONDS, Link
from openclaw_canvas.service import Canvas
from openclaw_canvas.web import policy
from openclaw_router.api import submit

log = logging.getLogger(__name__)

MAX_VIEWERS = 32
LOOK_SECONDS = 0.4
LINK_ENDED = 4001


class Viewer:
    """Sends the newest state whenever it is woken, so a slow reader queues nothing."""

    def __init__(self, canvas: Canvas, link: Link) -> None:
        self._canvas = canvas
        self._link = link
        self._wake = asyncio.Event()
        self._socket = web.WebSocketResponse(heartbeat=30, max_msg_size=4 * messages.MAX_CHARS)

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if len(self._link.viewers) >= MAX_VIEWERS:
            raise web.HTTPTooManyRequests(headers=policy.inert())
        self._link.viewers.add(self._wake)
        try:
            await self._socket.prepare(request)
            sending = self._canvas.host.tasks.spawn("canvas viewer", self._keep_up())
            try:
                async for frame in self._socket:
                    if frame.type is WSMsgType.TEXT and self._is_admitted():
                        await self._take(frame.data)
            finally:
                sending.cancel()
                await self._socket.close(code=1000 if self._is_admitted() else LINK_ENDED)
        except ConnectionError:
            pass
        finally:
            self._link.viewers.discard(self._wake)
        return self._socket

    async def _keep_up(self) -> None:
        try:
            while self._is_admitted():
                self._wake.clear()
                seconds = await self._send_news() or LIFE_SECONDS / 2
                seconds = min(seconds, self._canvas.links.seconds_left(self._link))
                with suppress(TimeoutError):
                    async with self._canvas.host.clock.timeout(seconds):
                        await self._wake.wait()
                self._canvas.links.keep_for_node(self._link)
        except ConnectionError:
            pass
        except ClawError as error:
            log.warning("the canvas cannot be shown: %s", error)
        finally:
            await self._socket.close(code=1000 if self._is_admitted() else LINK_ENDED)

    def _is_admitted(self) -> bool:
        return self._canvas.settings.enabled and self._canvas.links.seconds_left(self._link) > 0

    async def _send_news(self) -> float | None:
        """Return in how many seconds to look again, if there may be news that wakes nobody."""
        raise NotImplementedError

    async def _take(self, text: str) -> None:
        """An agent's page has nothing to say."""


class Reloader(Viewer):
    _sent = ""

    async def _send_news(self) -> float | None:
        revision = await asyncio.to_thread(self._canvas.folder(self._link.agent_id).look)
        if revision != self._sent:
            self._sent = revision
            await self._socket.send_str(revision)
        return LOOK_SECONDS


class _Enter(Value):
    type: Literal["enter"]
    seq: int
    surface: str
    key: str
    value: bool | int | float | str | list[str]


class _Press(Value):
    type: Literal["press"]
    seq: int
    surface: str
    key: str
    action: str


class _Push(Value):
    """From a native app, which hands the page what it was sent by `canvas.a2ui.pushJSONL`."""

    type: Literal["push"]
    seq: int
    jsonl: str | None
    """None is `canvas.a2ui.reset`."""


_Request = _Enter | _Press | _Push
_REQUEST: TypeAdapter[_Request] = TypeAdapter(Annotated[_Request, Field(discriminator="type")])


class Stage(Viewer):
    def __init__(self, canvas: Canvas, link: Link) -> None:
        super().__init__(canvas, link)
        self._screen = canvas.screen_of(link)
        self._done = 0
        self._sent: object = None

    async def serve(self, request: web.Request) -> web.StreamResponse:
        self._screen.viewers.add(self._wake)
        try:
            return await super().serve(request)
        finally:
            self._screen.viewers.discard(self._wake)
            await self._screen.save()

    async def _send_news(self) -> float | None:
        link, done = self._link, self._done
        board = await self._screen.board()
        # Beside the chat, an index.html is shown without being presented.
        page = board.page if link.node_id else board.page or ""
        folder = self._canvas.folder(link.agent_id)
        has_page = page is not None and await asyncio.to_thread(folder.is_file, file_name(page))
        if (board, has_page, done) != self._sent:
            self._sent = board, has_page, done
            state = board.view() | {
                "page": page if has_page else None,
                "files": link.files,
                "mayAct": link.caller is not None,
                "done": done,
            }
            await self._socket.send_str(await asyncio.to_thread(json.dumps, state))
        return LOOK_SECONDS if page is not None and not has_page and not board.surfaces else None

    async def _take(self, text: str) -> None:
        try:
            request = _REQUEST.validate_json(text)
        except ValidationError as error:
            await self._socket.send_json({"error": explain_invalid(error)})
            return
        try:
            await self._do(request)
        except ClawError as error:
            await self._socket.send_json({"error": self._canvas.host.secrets.redact(str(error))})
        self._done = request.seq
        self._wake.set()

    async def _do(self, request: _Request) -> None:
        if self._link.caller is None:
            raise ClawError("this device may look but not act; it lacks the scope operator.write")
        if isinstance(request, _Enter):
            entry = request.surface, request.key, request.value
            await self._screen.change(lambda board: board.entered(*entry), save=False)
        elif isinstance(request, _Press):
            await self._press(request)
        elif not self._link.node_id:
            raise ClawError("only the agent changes the canvas beside the chat")
        elif (jsonl := request.jsonl) is None:
            await self._screen.change(lambda board: board.cleared())
        else:
            await self._screen.change(lambda board: board.pushed(messages.read(jsonl), None))

    async def _press(self, press: _Press) -> None:
        host, board = self._canvas.host, await self._screen.board()
        action = board.action(press.surface, press.key, press.action)
        conversation = board.surfaces[press.surface].conversation
        message = {"caller": self._link.caller, **as_message(action, host.clock.now())}
        await submit(host, Inbound.model_validate(message | conversation))
        await self._socket.send_json({"sent": press.key})
        await self._screen.save()
