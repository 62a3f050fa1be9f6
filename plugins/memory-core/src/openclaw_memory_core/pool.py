"""The open searchers and their embedders."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from openclaw import ClawError, Host
from openclaw_memory_core.agents import MemoryAgent, all_agents
from openclaw_memory_core.embedders import CachingEmbedder, EmbedderChoice, choose_embedder
from openclaw_memory_core.scopes import MemoryArea
from openclaw_memory_core.searcher import AreaSearcher, ProgressCallback, cache_folder

MAX_OPEN = 16
MAX_EMBEDDERS = 8


class SearcherPool:
    """Opens a searcher for each area at first use, and closes the least recently used."""

    def __init__(self, host: Host) -> None:
        self.on_progress: ProgressCallback = lambda *_: None
        self._host = host
        self._open: dict[str, AreaSearcher] = {}
        self._embedders: dict[EmbedderChoice, CachingEmbedder] = {}

    @asynccontextmanager
    async def use(self, agent: MemoryAgent, area: MemoryArea) -> AsyncIterator[AreaSearcher]:
        outdated, choice, problem = None, None, None
        try:
            choice = await choose_embedder(self._host, agent)  # A key may have come or gone.
        except ClawError as error:
            problem = str(error)
        searcher = self._open.pop(area.id, None)
        if searcher and (searcher.agent, searcher.choice) != (agent, choice):
            outdated, searcher = searcher, None
        if not searcher:
            try:
                embedder = self._embedder(choice) if choice else None
            except ClawError as error:
                embedder, problem = None, str(error)
            searcher = AreaSearcher(
                self._host, agent, area, choice, embedder, problem, self.on_progress
            )
        self._open[area.id] = searcher
        searcher.users += 1
        try:
            if outdated and not outdated.users:
                await outdated.close()
            yield searcher
        finally:
            searcher.users -= 1
            idle = [each for each in self._open.values() if not each.users]
            # Conversations come and go; the account's index is the costly one to open again.
            idle.sort(key=lambda each: each.area.scope == "account")
            closing = [] if searcher.users or self._open.get(area.id) is searcher else [searcher]
            for each in idle[: max(len(self._open) - MAX_OPEN, 0)]:
                closing.append(self._open.pop(each.area.id))
            for each in closing:
                await asyncio.shield(each.close())

    async def close_outdated(self) -> None:
        """Follow the config, so that no more notes go to an embedder that it has dropped."""
        agents = all_agents(self._host)
        outdated = [s for s in self._open.values() if s.agent not in agents]
        for searcher in outdated:
            del self._open[searcher.area.id]
        idle = [each for each in outdated if not each.users]  # Else its last user closes it.
        for searcher in idle:
            await asyncio.shield(searcher.close())

    def clear_query_caches(self) -> None:
        for embedder in self._embedders.values():
            embedder.clear_cache()

    async def discard(self, area: MemoryArea) -> None:
        if searcher := self._open.pop(area.id, None):
            await searcher.close()
        await asyncio.to_thread(shutil.rmtree, cache_folder(self._host, area), ignore_errors=True)

    async def aclose(self) -> None:
        while self._open:
            await self._open.popitem()[1].close()

    def _embedder(self, choice: EmbedderChoice) -> CachingEmbedder:
        if choice not in self._embedders:
            if len(self._embedders) >= MAX_EMBEDDERS:
                del self._embedders[next(iter(self._embedders))]
            created = choice.source.create(self._host, choice.options)
            self._embedders[choice] = CachingEmbedder(created)
        return self._embedders[choice]
