"""A server for the embedding APIs of OpenAI, Gemini, Voyage, Mistral and Ollama, with their limits.

    async with FakeEmbeddings() as server:
        await claw.start(server.config("voyage"))

A vector counts the text's words. `synonyms` gives it the only meaning that keywords do not have.
"""

import asyncio
import re
from collections import deque
from typing import Any, NamedTuple, Self
from zlib import crc32

from aiohttp import web

KEY = "fake-embeddings-key"


class _Limits(NamedTuple):
    texts: float
    text_tokens: float
    request_tokens: float


_UNLIMITED = float("inf")
_LIMITS = {
    "openai": _Limits(2048, 8192, 300_000),
    "gemini": _Limits(100, 2048, _UNLIMITED),
    "voyage": _Limits(1000, 32_000, 120_000),
    "mistral": _Limits(_UNLIMITED, 8192, 16_384),
    "ollama": _Limits(_UNLIMITED, _UNLIMITED, _UNLIMITED),
}
_FIELDS = {
    "openai": {"encoding_format", "dimensions", "user"},
    "voyage": {"encoding_format", "input_type", "truncation", "output_dimension", "output_dtype"},
    "mistral": {"encoding_format", "output_dimension", "output_dtype"},
    "ollama": {"truncate", "dimensions", "keep_alive", "options"},
}


class EmbeddingRequest(NamedTuple):
    """A request that the fake embeddings server answered."""

    service: str
    model: str
    texts: list[str]
    mode: str | None


class FakeEmbeddings:
    """A fake embeddings server. It counts a token for each byte, the most that a tokenizer does."""

    def __init__(self) -> None:
        self.url = ""
        self.dimensions = 256
        self.window = _UNLIMITED
        """The tokens that the model takes, if those are fewer than its service does."""
        self.synonyms: dict[str, str] = {}
        self.requests: list[EmbeddingRequest] = []
        """Those that were answered with vectors."""
        self.is_down = False
        self.next_answers: deque[web.Response] = deque()
        self.batches_may_pass = asyncio.Event()
        """Clear it to hold each request that has several texts."""
        self.batches_may_pass.set()
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{service:openai|voyage|mistral}/embeddings", self._serve)
        app.router.add_post("/{service:gemini}/models/{model}:batchEmbedContents", self._serve)
        app.router.add_post("/api/embed", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self.batches_may_pass.set()
        await self._runner.cleanup()

    def base_url(self, service: str) -> str:
        return self.url if service == "ollama" else f"{self.url}/{service}"

    def config(self, service: str = "openai", **settings: Any) -> dict[str, Any]:
        remote = {"baseUrl": self.base_url(service), "apiKey": KEY}
        search = {"provider": service, "remote": remote, **settings}
        return {"agents": {"defaults": {"memorySearch": search}}}

    def vector(self, text: str) -> list[float]:
        vector = [0.0] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            vector[crc32(self.synonyms.get(word, word).encode()) % self.dimensions] += 1
        return vector

    async def _serve(self, http: web.Request) -> web.Response:
        if self.next_answers:
            return self.next_answers.popleft()
        if self.is_down:
            return _error(503, "the service is unavailable")
        service, body = http.match_info.get("service", "ollama"), await http.json()
        header = "x-goog-api-key" if service == "gemini" else "Authorization"
        key = http.headers.get(header, "").removeprefix("Bearer ")
        if service != "ollama" and key != KEY:
            return _error(401, f"Incorrect API key provided: {key}")
        try:
            request = _read(service, http.match_info.get("model", ""), body)
        except (LookupError, TypeError, ValueError) as error:
            return _error(400, str(error))
        if any(len(text.encode()) > self.window for text in request.texts):
            return _error(400, "the input length exceeds the context length")
        if len(request.texts) > 1:
            await self.batches_may_pass.wait()
        self.requests.append(request)
        vectors = [self.vector(text) for text in request.texts]
        if service == "gemini":
            return web.json_response({"embeddings": [{"values": each} for each in vectors]})
        if service == "ollama":
            return web.json_response({"model": request.model, "embeddings": vectors})
        rows = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        # Only the index says which text a vector belongs to.
        return web.json_response({"object": "list", "model": request.model, "data": rows[::-1]})


def _read(service: str, model: str, body: Any) -> EmbeddingRequest:
    if service == "gemini":
        if any(each["model"] != f"models/{model}" for each in body["requests"]):
            raise ValueError("each request must name the batch's model")
        texts = [each["content"]["parts"][0]["text"] for each in body["requests"]]
        mode = body["requests"][0].get("taskType")
    else:
        if unknown := body.keys() - {"model", "input", *_FIELDS[service]}:
            raise ValueError(f"unknown field {min(unknown)}")
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        model, mode = body["model"], body.get("input_type")
    limits, sizes = _LIMITS[service], [len(text.encode()) for text in texts]
    if not 0 < len(texts) <= limits.texts or not all(sizes):
        raise ValueError(f"a request has from 1 to {limits.texts} texts, none of them empty")
    if max(sizes) > limits.text_tokens or sum(sizes) > limits.request_tokens:
        raise ValueError("too many tokens")
    return EmbeddingRequest(service, model, texts, mode)


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)
