"""The tier, and the indexes that it keeps."""

from __future__ import annotations

import asyncio

from openclaw import Host, RoutingCandidate, RoutingChoice, RoutingQuery, lazy_imports

with lazy_imports():  # It brings numpy, so it is imported by the thread that first builds one.
    from openclaw_routing_bm25.index import KeywordIndex

MAX_NODES_INDEXED = 4000
"""In all indexes together. Callers who see different nodes have different ones."""


class KeywordTier:
    """Searches the candidates by keyword, with a cached index for each set of them."""

    def __init__(self) -> None:
        # An index holds its candidates, so their id is not reused. Least recently used first.
        self._indexes: dict[int, KeywordIndex] = {}
        self._building = asyncio.Lock()

    async def choose(self, host: Host, query: RoutingQuery) -> RoutingChoice:
        key = id(query.candidates)
        index = self._indexes.pop(key, None) or await self._build(query.candidates)
        self._indexes[key] = index
        return index.search(query.text, query.caller.account)

    async def _build(self, nodes: tuple[RoutingCandidate, ...]) -> KeywordIndex:
        async with self._building:
            if id(nodes) in self._indexes:
                return self._indexes[id(nodes)]
            index = await asyncio.to_thread(KeywordIndex, nodes, [*self._indexes.values()])
            held = len(nodes) + sum(len(each.nodes) for each in self._indexes.values())
            while held > MAX_NODES_INDEXED and self._indexes:
                held -= len(self._indexes.pop(next(iter(self._indexes))).nodes)
            return index
