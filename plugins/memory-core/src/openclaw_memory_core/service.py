"""The memory service. It decides which scopes a reader is served from; backends never do."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, cast

from openclaw import ClawError, Host, MemoryScope
from openclaw_commons.text import well_formed
from openclaw_memory_core import files
from openclaw_memory_core.agents import MemoryAgent, get_agent
from openclaw_memory_core.api import MEMORY, RECALLED, Passage, Reader, Recall, Results
from openclaw_memory_core.embedders import register_secrets
from openclaw_memory_core.pool import SearcherPool
from openclaw_memory_core.scanner import NoteScanner
from openclaw_memory_core.scopes import (
    DAILY_FOLDER,
    LASTING_FILE,
    MemoryArea,
    account_area,
    areas_for,
    session_area,
)
from openclaw_memory_core.settings import BUILTIN_BACKEND, MAX_RESULTS

MAX_QUERY_CHARS = 2000
MAX_NOTE_CHARS = 20_000
MAX_GUEST_BYTES = 1024 * 1024


class MemoryService:
    """Implements `Memory`."""

    def __init__(self, host: Host) -> None:
        self.host, self.searchers = host, SearcherPool(host)
        self._lock_file = host.paths.data / "memory" / "notes.lock"
        self._write_lock = asyncio.Lock()  # So that writers do not each hold a thread to wait in.

    async def search(
        self,
        reader: Reader,
        query: str,
        *,
        scope: MemoryScope | None = None,
        limit: int | None = None,
        is_recall: bool = True,
    ) -> Results:
        if not query.strip() or len(query) > MAX_QUERY_CHARS:
            raise ClawError(f"a query has from 1 to {MAX_QUERY_CHARS} characters")
        query = well_formed(query)
        agent, areas = await self._searchable(reader, scope)
        limit = max(1, min(limit or agent.options.memory_search.query.max_results, MAX_RESULTS))
        parts = []
        try:
            for area in areas:
                async with self.searchers.use(agent, area) as searcher:
                    parts.append(await searcher.search(query, limit))
        finally:
            self.searchers.clear_query_caches()
        hits = sorted((hit for part in parts for hit in part.results), key=lambda hit: -hit.score)
        del hits[limit:]
        for area in areas if is_recall else ():
            if own := tuple(hit for hit in hits if hit.scope == area.scope):
                recall = Recall(
                    agent_id=area.agent_id,
                    caller=reader.caller,
                    scope=area.scope,
                    query=query,
                    hits=own,
                )
                self.host.events.publish(RECALLED, recall)
        degraded = "; ".join(dict.fromkeys(part.degraded for part in parts if part.degraded))
        if degraded and reader.caller.is_guest:  # The cause may name the owner's paths and hosts.
            degraded = "some matches may be missing"
        return Results(
            results=tuple(_without_repeats(hits)),
            backend=parts[0].backend if parts else agent.backend,
            degraded=degraded or None,
            skipped=tuple(each for part in parts for each in part.skipped),
        )

    async def get(self, reader: Reader, path: str) -> str:
        agent = get_agent(self.host, reader.agent_id)
        path = well_formed(path).removeprefix("./")
        areas = areas_for(self.host.paths, agent, reader)
        for area in reversed(areas):
            name = path.removeprefix(area.prefix)
            if path.startswith(area.prefix) and area.contains(name):
                text = await asyncio.to_thread(area.read, name)
                if text is not None:
                    return text
        may_be_external = agent.backend != BUILTIN_BACKEND and agent.options.memory_search.enabled
        if may_be_external and areas and areas[0].scope == "account":
            async with self.searchers.use(agent, areas[0]) as searcher:
                if (text := await searcher.read(path)) is not None:
                    return text
        raise ClawError(f"there is no memory file {path[:200]!r}; use a path that a search gave")

    async def save(
        self,
        reader: Reader,
        text: str,
        *,
        scope: MemoryScope | None = None,
        lasting: bool = False,
    ) -> str:
        text = files.normalise_newlines(text).strip()
        if not text or len(text) > MAX_NOTE_CHARS:
            raise ClawError(f"a note has from 1 to {MAX_NOTE_CHARS:,} characters")
        agent = get_agent(self.host, reader.agent_id)
        scope = scope or ("session" if reader.caller.is_guest else "account")
        (area,) = self._areas(agent, reader, scope)
        path = LASTING_FILE if lasting else f"{DAILY_FOLDER}/{agent.today(self.host)}.md"
        note = text if "\n" in text or text.startswith(("- ", "* ", "#")) else f"- {text}"

        def add() -> str:
            file = area.locate(path)
            if reader.caller.is_guest:
                _check_guest_quota(area, file, note)
            return files.rewrite(
                file, path, self._lock_file, lambda old: files.append_lines(old, note)
            )

        async with self._write_lock:
            last = (await asyncio.to_thread(add)).count("\n")
        first = last - note.count("\n")
        return f"{area.prefix}{path}#L{first}-L{last}"

    async def index(self, reader: Reader, *, rebuild: bool = False) -> None:
        agent, areas = await self._searchable(reader, None)
        for area in areas:
            async with self.searchers.use(agent, area) as searcher:
                await searcher.settle(rebuild=rebuild)

    async def status(self, reader: Reader) -> Sequence[dict[str, Any]]:
        agent, areas = await self._searchable(reader, None)
        rows = []
        for area in areas:
            async with self.searchers.use(agent, area) as searcher:
                rows.append(await searcher.status())
        return rows

    async def notes(self, agent_id: str | None) -> Sequence[str]:
        area = account_area(self.host.paths, get_agent(self.host, agent_id))
        return sorted((await asyncio.to_thread(NoteScanner(area).scan)).stamps)

    async def read(self, agent_id: str, path: str) -> str:
        agent = get_agent(self.host, agent_id)
        return (
            await asyncio.to_thread(lambda: files.read(self._workspace_file(agent, path), path))
            or ""
        )

    async def append(self, agent_id: str, path: str, text: str) -> None:
        await self.rewrite(agent_id, path, lambda old: files.append_lines(old, text))

    async def rewrite(self, agent_id: str, path: str, change: Callable[[str], str]) -> None:
        agent = get_agent(self.host, agent_id)
        async with self._write_lock:
            await asyncio.to_thread(
                lambda: files.rewrite(
                    self._workspace_file(agent, path), path, self._lock_file, change
                )
            )

    async def forget_session(self, agent_id: str, key: str) -> None:
        area = session_area(self.host.paths, agent_id, key)
        if await asyncio.to_thread(area.root.is_dir):
            await self.searchers.discard(area)
            await asyncio.to_thread(shutil.rmtree, area.root)

    def _areas(
        self, agent: MemoryAgent, reader: Reader, scope: MemoryScope | None
    ) -> list[MemoryArea]:
        areas = [a for a in areas_for(self.host.paths, agent, reader) if scope in (None, a.scope)]
        if scope and not areas:
            raise ClawError(f"{scope} memory is not open to this conversation")
        return areas

    async def _searchable(
        self, reader: Reader, scope: MemoryScope | None
    ) -> tuple[MemoryAgent, list[MemoryArea]]:
        """Return the areas to search. Most conversations have no notes, and so get no index."""
        agent = get_agent(self.host, reader.agent_id)
        if not agent.options.memory_search.enabled:
            raise ClawError("memory search is switched off by memorySearch.enabled")
        return agent, [
            area
            for area in self._areas(agent, reader, scope)
            if area.scope == "account" or await asyncio.to_thread(os.path.isdir, area.root)
        ]

    def _workspace_file(self, agent: MemoryAgent, path: str) -> Path:
        file = Path(os.path.realpath(agent.home.workspace / path))
        area = account_area(self.host.paths, agent)
        if not (file.is_relative_to(area.root.resolve()) or area.is_extra(file)):
            raise ClawError(f"{path} is outside the workspace, and memorySearch.extraPaths")
        return file


def _check_guest_quota(area: MemoryArea, file: Path, note: str) -> None:
    """Refuse a guest's note that would pass the quota. This blocks.

    An organisation's notes grow for years, so there the quota is for one file.
    """
    counted = area.root.rglob("*.md") if area.scope == "session" else [file]
    used = sum(each.stat().st_size for each in counted if each.is_file())
    if used + len(note.encode(errors="replace")) > MAX_GUEST_BYTES:
        raise ClawError(f"{area.scope} memory is full: a guest may add up to 1 MiB")


def _without_repeats(hits: Sequence[Passage]) -> list[Passage]:
    """Cut from each hit the lines that a better one has shown, since chunks overlap."""
    shown: set[tuple[str, int, str]] = set()
    passages = []
    for hit in hits:
        lines = [(hit.path, *each) for each in enumerate(hit.text.split("\n"), hit.start_line)]
        new = [n for n, line in enumerate(lines) if line not in shown and line[2].strip()]
        shown.update(lines)
        if len(lines) != hit.end_line - hit.start_line + 1:  # A backend's own, abridged snippet.
            passages.append(hit)
        elif new:
            kept = lines[new[0] : new[-1] + 1]
            text = "\n".join(line[2] for line in kept)
            passages.append(hit.replace(start_line=kept[0][1], end_line=kept[-1][1], text=text))
    return passages


def service_of(host: Host) -> MemoryService:
    return cast(MemoryService, host.services[MEMORY])


@asynccontextmanager
async def open_service(host: Host) -> AsyncIterator[MemoryService]:
    register_secrets(host)
    service = MemoryService(host)
    async with aclosing(service.searchers):
        yield service
