"""OpenAI's two APIs: Chat Completions, which most servers speak, and Responses."""

from __future__ import annotations

import logging
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from openclaw import (
    AssistantMessage,
    Endpoint,
    Host,
    ModelError,
    ModelInfo,
    ModelRequest,
    Preset,
    TextDelta,
    ThinkingDelta,
    lazy_imports,
)
from openclaw_commons.model_api import HttpProvider
from openclaw_provider_openai.presets import API, OPENAI, PRESETS, RESPONSES_API, SUCCESSORS

with lazy_imports():  # Every host registers the providers, and these import aiohttp.
    from openclaw_commons.model_api.aliases import Aliases
    from openclaw_commons.model_api.retired import with_successor
    from openclaw_commons.model_api.transport import Target, bearer
    from openclaw_provider_openai import responses_request
    from openclaw_provider_openai.compat import OpenAICompat
    from openclaw_provider_openai.listing import chat_models
    from openclaw_provider_openai.reply import ChatReader
    from openclaw_provider_openai.request import build_request
    from openclaw_provider_openai.responses_reply import ResponsesReader

Items = AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]

log = logging.getLogger(__name__)

_HOW_TO_PIN = f"set models.providers.{OPENAI.id}.api to {API}"
# What a request can do without, and the words with which a server refuses that.
_OPTIONAL_FEATURES = {
    # It was written under another key, say. One such item would fail every later request.
    "replay": re.compile(r"encrypted[_ ]content|Item (with id )?'rs_", re.IGNORECASE),
    "summary": re.compile(r"reasoning[. ]summar", re.IGNORECASE),
}


class OpenAIProvider(HttpProvider):
    """Streams replies from Chat Completions."""

    name = API
    presets: Sequence[Preset] = PRESETS

    async def stream(self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest) -> Items:
        compat = OpenAICompat.of(endpoint, model)
        aliases = Aliases(request, compat.property_names)
        try:
            async with aclosing(self._send(endpoint, model, aliases.request, compat)) as items:
                async for item in items:
                    yield aliases.restore(item)
        except ModelError as error:
            raise with_successor(error, model.id, SUCCESSORS) from None

    async def list_models(self, endpoint: Endpoint) -> Sequence[ModelInfo]:
        target = Target(endpoint, "/models", bearer(endpoint))
        return await self.transport.fetch(target, chat_models)

    def _send(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest, compat: OpenAICompat
    ) -> Items:
        target = Target(endpoint, "/chat/completions", bearer(endpoint))
        body = build_request(model, request, compat)
        return self.transport.stream(target, body, ChatReader(model))


class ResponsesProvider(OpenAIProvider):
    """Streams replies from Responses, or from Chat Completions at a proxy that has only that."""

    name = RESPONSES_API
    presets = (OPENAI,)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._chat_only: set[str] = set()
        """Addresses, from the config, to which the preset was moved and which lack this API."""

    async def _send(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest, compat: OpenAICompat
    ) -> Items:
        url = endpoint.base_url
        is_moved = model.provider == OPENAI.id and ".openai.com/" not in f"{url}/"
        if not (is_moved and url in self._chat_only):
            try:
                items = self._send_responses(endpoint, model, request, compat)
                async with aclosing(items):
                    async for item in items:
                        yield item
                return
            except ModelError as error:
                if not is_moved or not re.match("HTTP (40[0345]|422|50[01])", str(error)):
                    raise
                if not re.match("HTTP (40[45]|501)", str(error)):
                    hint = f"(If this server has only Chat Completions, {_HOW_TO_PIN}.)"
                    is_plain = error.kind in ("overflow", "refusal", "billing")
                    raise error if is_plain else ModelError(error.kind, f"{error} {hint}") from None
        async with aclosing(super()._send(endpoint, model, request, compat)) as items:
            async for item in items:
                if url not in self._chat_only:  # Only now: the 404 may have meant the model.
                    self._chat_only.add(url)
                    log.warning("openai's baseUrl has only Chat Completions; %s", _HOW_TO_PIN)
                yield item

    async def _send_responses(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest, compat: OpenAICompat
    ) -> Items:
        """Send the request, and again without any optional feature that the server refuses."""
        target = Target(endpoint, "/responses", bearer(endpoint))
        without: set[str] = set()
        while True:
            body = responses_request.build_request(model, request, compat, without)
            try:
                items = self.transport.stream(target, body, ResponsesReader(model))
                async with aclosing(items):
                    async for item in items:
                        yield item
                return
            except ModelError as error:
                refused = {
                    name for name, words in _OPTIONAL_FEATURES.items() if words.search(str(error))
                }
                if refused <= without or not str(error).startswith("HTTP 4"):
                    raise
                without |= refused
