"""Search over OpenClaw's memory, in LanceDB."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from openclaw import hookimpl, lazy_imports, resolve_lazy

with lazy_imports():
    import asyncio

    from openclaw import Host, MemoryBackend, MemoryIndex, MemorySpace
    from openclaw_memory_lancedb.index import LanceIndex


@hookimpl
async def register_memory_backends() -> list[MemoryBackend]:
    return [MemoryBackend("lancedb", _open_index)]


@asynccontextmanager
async def _open_index(host: Host, space: MemorySpace) -> AsyncIterator[MemoryIndex]:
    await asyncio.to_thread(resolve_lazy, LanceIndex)  # LanceDB takes seconds to import.
    async with aclosing(LanceIndex(host, space)) as index:
        await index.open()
        yield index
