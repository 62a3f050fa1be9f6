"""The `builtin` provider."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from functools import cached_property

from openclaw import (
    CONVERSATIONS,
    AssistantMessage,
    Endpoint,
    Host,
    ModelError,
    ModelInfo,
    ModelRequest,
    Preset,
    Prices,
    TextDelta,
    ThinkingDelta,
    lazy_imports,
)

with lazy_imports():  # Every host registers the provider, and few use it.
    from openclaw_provider_local.installer import ModelInstaller
    from openclaw_provider_local.process import ServerProcess

API = "builtin"
WINDOW = 8192
KEEP_ALIVE_SECONDS = 30

_MODEL = ModelInfo(
    "auto",
    name="Built-in model",
    context_window=WINDOW,
    max_tokens=2048,
    images=False,
    prices=Prices(0, 0),
    params={"temperature": 0},
    compat={"thinkingFormat": "qwen-chat-template"},
    small=True,
)
_PRESET = Preset(API, "The built-in model", "builtin://", models=(_MODEL,), is_last_resort=True)


class LocalProvider:
    """Installs the model, starts its server, and then calls that through Chat Completions."""

    name = API

    def __init__(self, host: Host) -> None:
        self._host = host
        is_off = host.env.get("OPENCLAW_BUILTIN_MODEL", "").lower() == "off"
        self.presets = () if is_off else (_PRESET,)

    @cached_property
    def _installer(self) -> ModelInstaller:
        return ModelInstaller(self._host)

    @cached_property
    def _server(self) -> ServerProcess:
        return ServerProcess(self._host)

    def prefetch(self) -> None:
        """Begin the download if an agent uses this model, so that the first message waits less."""
        conversations = self._host.services.get(CONVERSATIONS)

        def is_used() -> bool:
            agents = conversations.agents() if conversations else ()
            return any((agent.model or "").startswith(f"{API}/") for agent in agents)

        if is_used():
            self._host.tasks.spawn("built-in model's download", self._installer.prefetch(is_used))

    async def stream(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
        if model.id != _MODEL.id:
            advice = "builtinModel.model in the config chooses what it is"
            raise ModelError("invalid", f"the built-in model is named {API}/auto; {advice}")
        installing = self._installer.begin()
        self._installer.waiting += 1
        try:
            while not installing.done():
                # The download is not this message's: it goes on if the message is stopped.
                with suppress(TimeoutError):
                    async with self._host.clock.timeout(KEEP_ALIVE_SECONDS):
                        await asyncio.wait([installing])
                yield TextDelta(text="")
                if installing.cancelled():  # The config has named another model meanwhile.
                    installing = self._installer.begin()
        finally:
            self._installer.waiting -= 1
        if isinstance(file := installing.result(), ModelError):
            raise file
        chat = self._host.registry.providers["openai-completions"]
        async with (
            self._server.use(file, model.context_window or WINDOW) as server,
            aclosing(chat.stream(server, model, request)) as items,
        ):
            async for item in items:
                yield item

    async def list_models(self, endpoint: Endpoint) -> Sequence[ModelInfo]:
        return (_MODEL,)
