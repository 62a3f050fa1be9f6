"""OpenAI-compatible chat APIs, and hosted embeddings, for OpenClaw."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import hookimpl

if TYPE_CHECKING:
    from openclaw import Embedder, EmbedderOptions, EmbedderSource, Host, Provider


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    from openclaw_provider_openai.provider import OpenAIProvider, ResponsesProvider

    return [ResponsesProvider(host), OpenAIProvider(host)]


@hookimpl
async def register_embedders() -> list[EmbedderSource]:
    from openclaw import EmbedderSource

    def source(name: str, order: int, *env_keys: str) -> EmbedderSource:
        def create(host: Host, options: EmbedderOptions) -> Embedder:
            from openclaw_provider_openai.embedders import KINDS

            return KINDS[name](host, options, env_keys[0])

        return EmbedderSource(name, create, env_keys, detect=order)

    return [
        source("openai", 10, "OPENAI_API_KEY"),
        source("gemini", 20, "GEMINI_API_KEY", "GOOGLE_API_KEY"),
        source("voyage", 30, "VOYAGE_API_KEY"),
        source("mistral", 40, "MISTRAL_API_KEY"),
    ]
