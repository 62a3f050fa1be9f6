"""Embeddings on this machine for OpenClaw, with no key."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import EmbedderSource
    from openclaw_embeddings_local.embedder import LocalEmbedder


@hookimpl
async def register_embedders() -> list[EmbedderSource]:
    # Never detected: its first use downloads a model, which the owner should have asked for.
    return [EmbedderSource("local", LocalEmbedder)]
