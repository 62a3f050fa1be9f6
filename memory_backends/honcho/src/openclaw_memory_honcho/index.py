"""Searches notes with Honcho. It cannot delete a message, so each file version is a session."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any
from uuid import uuid4

from openclaw import (
    ClawError,
    Host,
    MemoryChunk,
    MemoryHit,
    MemoryHits,
    MemoryNote,
    MemorySpace,
    lazy_imports,
)
from openclaw_memory_honcho.client import MAX_BATCH, HonchoClient, HonchoRequestError, safe_id
from openclaw_memory_honcho.store import HonchoStore, open_store

with lazy_imports():
    from honcho.api_types import MessageCreateParams, PeerConfig, SessionConfiguration  # type: ignore[import-untyped]

PARALLEL_UPLOADS = 4

# Notes are only searched. Nothing is concluded from them, so a guest's cannot shape a model.
_ONLY_STORED = {feature: {"enabled": False} for feature in ("reasoning", "summary", "dream")}


class HonchoIndex:
    """Implements `MemoryIndex`."""

    def __init__(self, space: MemorySpace, store: HonchoStore, client: HonchoClient) -> None:
        self._space, self._store, self._client = space, store, client
        self._target = self._current_target()
        self._stamp = self._peer = ""

    async def open(self) -> None:
        self._stamp, token = await asyncio.to_thread(self._read_stamp)
        self._peer = f"notes-{token}"
        await self._store.discard_lost_indexes()
        await self._store.discard_unfinished_uploads(self._stamp)
        async with self._client.use() as sdk:
            await sdk.aio.peer(self._peer, configuration=PeerConfig(observe_me=False))

    async def fingerprints(self) -> Mapping[str, str]:
        return await self._store.fingerprints(self._stamp)

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        self._check_target()
        outdated = [*removed, *(note.path for note in changed)]
        await self._store.discard_notes(self._stamp, outdated)
        waiting = iter(changed)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(PARALLEL_UPLOADS):
                    group.create_task(self._upload_each(waiting))
        except* ClawError as failures:
            raise failures.exceptions[0] from None
        with suppress(HonchoRequestError):  # They are no longer found, and are tried again later.
            await self._client.delete_discarded(len(outdated))

    async def settle(self) -> None:
        while await self._client.delete_discarded(MAX_BATCH):
            pass

    async def search(self, query: str, limit: int) -> MemoryHits:
        self._check_target()
        if not (query := self._client.sanitise(query).strip()):
            return MemoryHits(())
        async with self._client.use() as sdk:
            # Twice as many, since Honcho deletes in the background.
            filters: dict[str, object] = {"peer_id": self._peer}
            messages = await sdk.aio.search(query, filters, min(limit * 2, MAX_BATCH))
        paths = await self._store.note_paths(self._stamp, [each.session_id for each in messages])
        hits: list[MemoryHit] = []
        for message in messages:
            match message.metadata:
                case {"start": int(start), "end": int(end)} if message.session_id in paths:
                    chunk = MemoryChunk(paths[message.session_id], start, end, message.content)
                    score = 10 / (10 + len(hits))  # Honcho gives only an order.
                    hits.append(MemoryHit(chunk, score))
        return MemoryHits(hits[:limit])

    async def read(self, path: str) -> str | None:
        return None

    async def status(self) -> Mapping[str, Any]:
        settings = self._client.settings
        async with self._client.use() as sdk:
            queue = await sdk.aio.queue_status()
        unsent, undeleted = await self._store.backlog()
        return {
            "server": settings.url,
            "workspace": self._client.workspace,
            "unsentMessages": unsent,
            "pendingDeletions": undeleted,
            "pendingOnServer": queue.pending_work_units,
        }

    async def _upload_each(self, notes: Iterator[MemoryNote]) -> None:
        for note in notes:
            name = f"note-{uuid4().hex}"
            # Recorded first, so that an upload that is cut short is deleted later.
            await self._store.begin_upload(name, self._stamp, note.path)
            messages = [
                MessageCreateParams(
                    peer_id=self._peer,
                    content=self._client.sanitise(chunk.text),
                    metadata={"start": chunk.start_line, "end": chunk.end_line},
                )
                for chunk in note.chunks
            ]
            async with self._client.use() as sdk:
                session = await sdk.aio.session(
                    name, configuration=SessionConfiguration(**_ONLY_STORED)
                )
            for start in range(0, len(messages), MAX_BATCH):
                async with self._client.use():
                    await session.aio.add_messages(messages[start : start + MAX_BATCH])
            if not await self._store.finish_upload(name, self._stamp, note.path, note.fingerprint):
                raise ClawError("another claw is uploading these notes to Honcho")

    def _read_stamp(self) -> tuple[str, str]:
        """Return the stamp and its token. A new folder, server or workspace gets a new one."""
        folder = self._space.cache / self._target
        folder.mkdir(mode=0o700, exist_ok=True)
        stamp = min(folder.glob("*.stamp"), default=folder / f"{uuid4().hex}.stamp")
        stamp.touch()
        return str(stamp), stamp.stem

    def _current_target(self) -> str:
        return safe_id(f"{self._client.workspace} {self._client.settings.url}")

    def _check_target(self) -> None:
        if self._current_target() != self._target:
            raise ClawError("Honcho's server or workspace has just been changed")


@asynccontextmanager
async def open_index(host: Host, space: MemorySpace) -> AsyncIterator[HonchoIndex]:
    async with open_store(host.paths) as store, aclosing(HonchoClient(host, store)) as client:
        await client.prepare()
        index = HonchoIndex(space, store, client)
        await index.open()
        yield index
