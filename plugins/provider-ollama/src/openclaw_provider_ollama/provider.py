"""Ollama's native API, which unlike its OpenAI one lets a request set the context window."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence

from openclaw import (
    AssistantMessage,
    Endpoint,
    ModelInfo,
    ModelRequest,
    TextDelta,
    ThinkingDelta,
    lazy_imports,
)
from openclaw_commons.model_api import HttpProvider
from openclaw_provider_ollama.presets import API, PRESETS

with lazy_imports():  # Every host registers the provider, and these import aiohttp.
    from openclaw_provider_ollama.listing import chat_models
    from openclaw_provider_ollama.reply import OllamaReader
    from openclaw_provider_ollama.request import build_request, target_for


class OllamaProvider(HttpProvider):
    """Streams replies from `/api/chat`."""

    name = API
    presets = PRESETS

    def stream(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
        target = target_for(endpoint, "/api/chat")
        return self.transport.stream(target, build_request(model, request), OllamaReader(model))

    async def list_models(self, endpoint: Endpoint) -> Sequence[ModelInfo]:
        return await chat_models(self.transport, endpoint)
