"""Ollama's native API for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import EmbedderSource, Host, Provider
    from openclaw_provider_ollama.embedder import OllamaEmbedder
    from openclaw_provider_ollama.provider import OllamaProvider


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    return [OllamaProvider(host)]


@hookimpl
async def register_embedders() -> list[EmbedderSource]:
    return [EmbedderSource("ollama", OllamaEmbedder)]
