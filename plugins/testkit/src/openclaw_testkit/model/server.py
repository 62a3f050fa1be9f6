"""The scripted model server, on a loopback port of its own."""

import asyncio
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from typing import Any, Self

from aiohttp import web

from openclaw_testkit.model.anthropic import AnthropicWire
from openclaw_testkit.model.ollama import OllamaWire
from openclaw_testkit.model.openai import OpenAIWire
from openclaw_testkit.model.responses import ResponsesWire
from openclaw_testkit.model.script import Answer, Failure, Raw, Request, Step
from openclaw_testkit.model.wire import Malformed, Reply, Wire, require

WINDOW = 200_000
LARGEST_REQUEST = 256 * 2**20
"""Unless the wire has a `largest_request` of its own."""


class ScriptedModel:
    """A model server that answers from a script, in the OpenAI, Anthropic and Ollama APIs.

    Use it as `async with ScriptedModel()`.
    """

    def __init__(self) -> None:
        self.url = ""
        self.requests: list[Request] = []
        self.violations: list[str] = []
        """What was wrong with each malformed request, and what `respond` raised."""
        self.respond: Callable[[Request], Step | Awaitable[Step]] = lambda request: "ok"
        """Answers when no step is queued."""
        self.models = ["test", "other"]
        """What the listing endpoints name."""
        self.capabilities: dict[str, list[str]] = {}
        """What Ollama's API says of a model, where that is not `completion` and `tools`."""
        self.parameters: dict[str, int] = {}
        """How many parameters Ollama says that a model has, where that is not eight billion."""
        self.context_window: int | None = None
        self.api_keys: Collection[str] | None = None
        self.workspace_id: str | None = None
        """Makes every key an identity-linked one, for which Anthropic's API wants this id."""
        self.refuses: dict[str, str] = {}
        """Words, each with an explanation. A request that holds them anywhere is declined."""
        self.wires: dict[str, Wire] = {
            "/v1/chat/completions": OpenAIWire(),
            "/v1/responses": ResponsesWire(),
            "/v1/messages": AnthropicWire(),
            "/api/chat": OllamaWire(),
        }
        """The API that is spoken at each path. Add a `Wire` to speak another."""
        self._steps: deque[Step] = deque()
        self._arrived = asyncio.Condition()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=LARGEST_REQUEST)
        app.add_routes(
            [
                web.get("/v1/models", self._list),
                web.get("/api/tags", self._tags),
                web.post("/api/show", self._show),
                web.route("*", "/{path:.*}", self._chat),
            ]
        )
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def config(self) -> dict[str, Any]:
        """Declares the provider `scripted`, and makes `scripted/test` the agents' model."""
        return {
            "models": {"providers": {"scripted": self.provider()}},
            "agents": {"defaults": {"model": "scripted/test"}},
        }

    def provider(self, api: str = "openai-completions", **extra: Any) -> dict[str, Any]:
        """Return one entry for `models.providers`."""
        return {
            "api": api,
            "baseUrl": f"{self.url}/v1" if api.startswith("openai-") else self.url,
            "apiKey": "scripted-key",
            "models": [{"id": name, "contextWindow": WINDOW} for name in self.models],
            **extra,
        }

    def add(self, *steps: Step) -> None:
        """Queue answers, one for each coming request that is not refused."""
        self._steps.extend(steps)

    async def wait_for(self, count: int) -> Request:
        """Wait until this many requests have arrived, and return the last of those."""
        async with self._arrived:
            await self._arrived.wait_for(lambda: len(self.requests) >= count)
        return self.requests[count - 1]

    async def _chat(self, http: web.Request) -> web.StreamResponse:
        if http.method != "POST" or not (wire := self.wires.get(http.path)):
            raise web.HTTPNotFound
        request = Request(await http.read(), {}, http.headers, wire.api)
        refusal = self._read(wire, request) or self._check_key(wire, http)
        if not refusal and self.context_window and request.tokens > self.context_window:
            refusal = wire.overflow(request, self.context_window)
        self.requests.append(request)
        number = len(self.requests)
        # Taken before a waiter wakes, so that a step it adds is for the next request.
        queued: Step | None = refusal or self._declined(request)
        if queued is None and self._steps:
            queued = self._steps.popleft()
        async with self._arrived:
            self._arrived.notify_all()
        step = await self._call_respond(request) if queued is None else queued
        if isinstance(step, Failure):
            return _refuse(wire, step)
        content_type = step.content_type if isinstance(step, Raw) else None
        response = web.StreamResponse(headers={"Content-Type": content_type or wire.content_type})
        with suppress(ConnectionError):  # The client may hang up at any point.
            await response.prepare(http)
            if isinstance(step, Raw):
                await _write(response, step.pieces)
            else:
                answer = Answer(step) if isinstance(step, str) else step
                await _stream(wire, Reply(answer, request, number), response)
                if answer.break_off and http.transport:
                    http.transport.close()
        return response

    def _read(self, wire: Wire, request: Request) -> Failure | None:
        if len(request.raw) > getattr(wire, "largest_request", LARGEST_REQUEST):
            self.violations.append(f"request {len(self.requests) + 1}: {len(request.raw)} bytes")
            return Failure(413, "Request exceeds the maximum size")
        try:
            request.body = json.loads(request.raw)
            wire.read(request)
        except (Malformed, AttributeError, LookupError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, Malformed) else f"Invalid body: {error!r}"
            self.violations.append(f"request {len(self.requests) + 1}: {reason}")
            return Failure(400, reason)
        return None

    def _declined(self, request: Request) -> Answer | None:
        for words, explanation in self.refuses.items():
            if json.dumps(words)[1:-1] in json.dumps(request.body):
                return Answer(refusal=explanation)
        return None

    def _check_key(self, wire: Wire, http: web.Request) -> Failure | None:
        key = http.headers.get("Authorization", "").removeprefix("Bearer ")
        key = http.headers.get(wire.key_header, key) if wire.key_header else key
        if self.api_keys is not None and key not in self.api_keys:
            return wire.unauthorised(key)
        if isinstance(wire, AnthropicWire):
            return wire.check_workspace(http.headers, self.workspace_id)
        return None

    async def _call_respond(self, request: Request) -> Step:
        try:
            step = self.respond(request)
            step = await step if inspect.isawaitable(step) else step
            require(isinstance(step, Step), f"{step!r} is not a step")
        except Exception as error:
            self.violations.append(f"respond raised {error!r}")
            return Failure(400, self.violations[-1])
        return step

    async def _list(self, http: web.Request) -> web.Response:
        if "anthropic-version" not in http.headers:
            data = [{"id": name, "object": "model", "owned_by": "test"} for name in self.models]
            return self._json_if_authorised(OpenAIWire(), http, {"object": "list", "data": data})
        data = [{"id": name, "type": "model", "display_name": name.title()} for name in self.models]
        return self._json_if_authorised(AnthropicWire(), http, {"data": data, "has_more": False})

    async def _tags(self, http: web.Request) -> web.Response:
        models = [{"name": name, "model": name} for name in self.models]
        return self._json_if_authorised(OllamaWire(), http, {"models": models})

    async def _show(self, http: web.Request) -> web.Response:
        name = (await http.json())["model"]
        if name not in self.models:
            return _refuse(OllamaWire(), Failure(404, f"model '{name}' not found"))
        window = self.context_window or WINDOW
        shown = {
            "capabilities": self.capabilities.get(name, ["completion", "tools"]),
            "model_info": {
                "general.architecture": "llama",
                "general.parameter_count": self.parameters.get(name, 8 * 10**9),
                "llama.context_length": window,
            },
        }
        return self._json_if_authorised(OllamaWire(), http, shown)

    def _json_if_authorised(
        self, wire: Wire, http: web.Request, body: dict[str, Any]
    ) -> web.Response:
        refusal = self._check_key(wire, http)
        return _refuse(wire, refusal) if refusal else web.json_response(body)


def _refuse(wire: Wire, failure: Failure) -> web.Response:
    body = wire.error_body(failure)
    return web.json_response(body, status=failure.status, headers=failure.headers)


async def _stream(wire: Wire, reply: Reply, response: web.StreamResponse) -> None:
    answer = reply.answer
    await _write(response, wire.text_frames(reply))
    if answer.hold:
        await answer.hold.wait()
    if answer.error:
        await _write(response, [wire.error_frame(answer.error)])
        return
    await _write(response, wire.call_frames(reply))
    if not answer.break_off:
        await _write(response, wire.end_frames(reply))


async def _write(response: web.StreamResponse, pieces: Iterable[bytes | str]) -> None:
    for piece in pieces:
        await response.write(piece.encode() if isinstance(piece, str) else piece)
