"""OpenAI-compatible chat APIs, and hosted embeddings, for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Embedder, EmbedderOptions, EmbedderSource, Host, Provider
    from openclaw_provider_openai import embedders
    from openclaw_provider_openai.provider import OpenAIProvider, ResponsesProvider


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    return [ResponsesProvider(host), OpenAIProvider(host)]


@hookimpl
async def register_embedders() -> list[EmbedderSource]:
    def source(name: str, order: int, *env_keys: str) -> EmbedderSource:
        def create(host: Host, options: EmbedderOptions) -> Embedder:
            return embedders.EMBEDDERS[name](host, options, env_keys[0])

        return EmbedderSource(name, create, env_keys, detect=order)

    return [
        source("openai", 10, "OPENAI_API_KEY"),
        source("gemini", 20, "GEMINI_API_KEY", "GOOGLE_API_KEY"),
        source("voyage", 30, "VOYAGE_API_KEY"),
        source("mistral", 40, "MISTRAL_API_KEY"),
    ]
