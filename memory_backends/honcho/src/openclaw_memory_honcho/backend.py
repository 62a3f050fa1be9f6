"""Opens an index, once the SDK has been imported off the event loop."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from openclaw import Host, MemoryIndex, MemorySpace
from openclaw_memory_honcho.client import Client
from openclaw_memory_honcho.store import open_store


@asynccontextmanager
async def open_index(host: Host, space: MemorySpace) -> AsyncIterator[MemoryIndex]:
    async with open_store(host) as store, aclosing(Client(host, store)) as client:
        await client.prepare()
        from openclaw_memory_honcho.index import HonchoIndex

        index = HonchoIndex(space, store, client)
        await index.open()
        yield index
