"""Searches one area with the configured backend, or with SQLite while that one fails."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from openclaw import (
    ClawError,
    Embedder,
    Host,
    MemoryIndex,
    MemorySpace,
    describe_error,
    did_you_mean,
)
from openclaw_memory_core.agents import MemoryAgent
from openclaw_memory_core.api import Passage, Results
from openclaw_memory_core.embedders import EmbedderChoice
from openclaw_memory_core.scopes import MemoryArea
from openclaw_memory_core.settings import BUILTIN_BACKEND
from openclaw_memory_core.synced_index import SyncedIndex

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 60.0

ProgressCallback = Callable[[str, int, int], None]


def cache_folder(host: Host, area: MemoryArea) -> Path:
    return host.paths.cache / "memory" / area.id


class AreaSearcher:
    """One area's open indexes. `SearcherPool` counts its `users`, and closes it."""

    def __init__(
        self,
        host: Host,
        agent: MemoryAgent,
        area: MemoryArea,
        choice: EmbedderChoice | None,
        embedder: Embedder | None,
        embedder_error: str | None,
        on_progress: ProgressCallback,
    ) -> None:
        self.agent, self.area, self.choice = agent, area, choice
        self.users = 0
        self._host, self._embedder, self._embedder_error = host, embedder, embedder_error
        self._on_progress = on_progress
        self._indexes: dict[str, SyncedIndex] = {}
        self._lock = asyncio.Lock()
        self._failure: str | None = None
        self._retry_at = 0.0
        self._progress: dict[str, Any] | None = None

    async def search(self, query: str, limit: int) -> Results:
        synced, found = await self._with_fallback(lambda index: index.search(query, limit))
        area = self.area
        passages = tuple(
            Passage(
                path=area.prefix + hit.chunk.path,
                start_line=hit.chunk.start_line,
                end_line=hit.chunk.end_line,
                text=hit.chunk.text,
                score=round(hit.score, 4),
                scope=area.scope,
                is_external=hit.is_external,
            )
            for hit in found.hits[:limit]
            # The fingerprints name only files that were just seen within the area.
            if (
                area.scope == "account"
                if hit.is_external
                else hit.chunk.path in synced.fingerprints
            )
        )
        return Results(
            results=passages,
            backend=synced.name,
            degraded=self._degraded(synced, found.degraded),
            skipped=tuple(synced.skipped),
        )

    async def read(self, path: str) -> str | None:
        return (await self._with_fallback(lambda index: index.read(path)))[1]

    async def settle(self, *, rebuild: bool) -> None:
        """Index everything and wait for embeddings. Unlike a search, this has no fallback."""
        synced = self._synced_index(self.agent.backend)
        async with self._lock:
            if rebuild:
                await synced.wipe()
            try:
                index = await synced.refresh()
            except ClawError:
                await synced.close()
                index = await synced.refresh()
        await index.settle()
        self._failure = None
        if self._embedder_error:
            raise ClawError(self._embedder_error)

    async def status(self) -> dict[str, Any]:
        synced, details = await self._with_fallback(lambda index: index.status())
        return {
            **details,
            "agentId": self.area.agent_id,
            "scope": self.area.scope,
            "root": str(self.area.root),
            "cache": str(cache_folder(self._host, self.area)),
            "backend": synced.name,
            "embedder": self._embedder and self._embedder.model,
            "files": len(synced.fingerprints),
            "skipped": synced.skipped,
            "progress": self._progress,
            "degraded": self._degraded(synced, details.get("degraded")),
        }

    async def close(self) -> None:
        for synced in self._indexes.values():
            await self._close(synced)

    async def _with_fallback(
        self, work: Callable[[MemoryIndex], Awaitable[T]]
    ) -> tuple[SyncedIndex, T]:
        chosen, now = self.agent.backend, self._host.clock.monotonic
        if not self._failure or now() >= self._retry_at:
            try:
                answer = await self._with_backend(chosen, work)
            except Exception as error:
                if chosen != BUILTIN_BACKEND:
                    self._failure = self._host.secrets.redact(describe_error(error))
                    self._retry_at = now() + RETRY_SECONDS
                log.warning(
                    "memory backend %s failed: %s", chosen, self._failure or describe_error(error)
                )
            else:
                self._failure = None
                return answer
        return await self._with_backend(BUILTIN_BACKEND, work)

    async def _with_backend(
        self, name: str, work: Callable[[MemoryIndex], Awaitable[T]]
    ) -> tuple[SyncedIndex, T]:
        synced = self._synced_index(name)
        index = None
        try:
            async with self._lock:
                index = await synced.refresh()
            return synced, await work(index)
        except Exception:
            # On reopening, a damaged index is rebuilt and a lost sidecar is started again.
            await self._close(synced, index)
            raise

    async def _close(self, synced: SyncedIndex, failed: MemoryIndex | None = None) -> None:
        try:
            async with self._lock:
                if not failed or synced.index is failed:  # Another search may have reopened it.
                    await synced.close()
        except Exception:
            log.exception("memory backend %s did not close", synced.name)

    def _synced_index(self, name: str) -> SyncedIndex:
        if name not in self._indexes:
            backends, search = self._host.registry.memory_backends, self.agent.options.memory_search
            if name not in backends:
                hint = did_you_mean(name, backends) or f" Install openclaw-memory-{name}."
                raise ClawError(f"no plugin offers the memory backend {name!r}.{hint}")
            space = MemorySpace(
                id=self.area.id,
                agent_id=self.area.agent_id,
                scope=self.area.scope,
                root=self.area.root,
                cache=cache_folder(self._host, self.area) / name,
                embedder=self._embedder,
                vector_weight=search.query.hybrid.vector_weight,
                report=self._report,
            )
            self._indexes[name] = SyncedIndex(
                self._host, backends[name], space, self.area, search.chunking
            )
        return self._indexes[name]

    def _degraded(self, synced: SyncedIndex, reason: str | None) -> str | None:
        reasons = [reason, self._embedder_error and f"keywords only: {self._embedder_error}"]
        if synced.name != self.agent.backend:
            reasons.insert(0, f"SQLite stands in for {self.agent.backend}: {self._failure}")
        return self._host.secrets.redact("; ".join(filter(None, reasons))) or None

    def _report(self, task: str, done: int, total: int) -> None:
        self._progress = {"task": task, "done": done, "total": total} if done < total else None
        self._on_progress(task, done, total)
