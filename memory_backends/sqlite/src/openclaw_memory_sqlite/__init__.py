"""Keyword and vector search over OpenClaw's memory, in SQLite."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import MemoryBackend
    from openclaw_memory_sqlite.index import open_index


@hookimpl
async def register_memory_backends() -> list[MemoryBackend]:
    return [MemoryBackend("sqlite", open_index)]
