"""Notes in Honcho. It cannot delete a message, so each version of a file is a session."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from honcho.api_types import MessageCreateParams, PeerConfig, SessionConfiguration  # type: ignore[import-untyped]

from openclaw import ClawError, MemoryChunk, MemoryHit, MemoryHits, MemoryNote, MemorySpace
from openclaw_commons.database import Database
from openclaw_memory_honcho.client import MAX_BATCH, Client, HonchoFailure, safe_id
from openclaw_memory_honcho.store import delete_unwanted, give_up, give_up_lost_indexes

PARALLEL_UPLOADS = 4

# Notes are only searched. Nothing is concluded from them, so a guest's cannot shape a model.
_OFF = {"enabled": False}
_ONLY_STORED = SessionConfiguration.model_validate(
    {"reasoning": _OFF, "summary": _OFF, "dream": _OFF}
)


class HonchoIndex:
    def __init__(self, space: MemorySpace, store: Database, client: Client) -> None:
        self._space, self._store, self._client = space, store, client
        self._target = self._current_target()
        self._stamp = self._peer = ""

    async def open(self) -> None:
        self._stamp, token = await asyncio.to_thread(self._read_stamp)
        self._peer = f"notes-{token}"
        await give_up_lost_indexes(self._store)
        unfinished = "stamp = ? AND fingerprint IS NULL"
        await self._store.write(lambda each: give_up(each, "notes", unfinished, self._stamp))
        async with self._client.use() as sdk:
            await sdk.aio.peer(self._peer, configuration=PeerConfig(observe_me=False))

    async def fingerprints(self) -> Mapping[str, str]:
        sql = "SELECT path, fingerprint FROM notes WHERE stamp = ? AND fingerprint IS NOT NULL"
        return dict(map(tuple, await self._store.query(sql, self._stamp)))

    async def update(self, changed: Sequence[MemoryNote], removed: Collection[str]) -> None:
        self._check_target()
        outdated = [*removed, *(note.path for note in changed)]

        def drop(connection: sqlite3.Connection) -> None:
            for path in outdated:
                give_up(connection, "notes", "stamp = ? AND path = ?", self._stamp, path)

        await self._store.write(drop)
        waiting = iter(changed)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(PARALLEL_UPLOADS):
                    group.create_task(self._upload_each(waiting))
        except* ClawError as failures:
            raise failures.exceptions[0] from None
        with suppress(HonchoFailure):  # They are no longer found, and are tried again later.
            await delete_unwanted(self._store, self._client, len(outdated))

    async def settle(self) -> None:
        while await delete_unwanted(self._store, self._client, MAX_BATCH):
            pass

    async def search(self, query: str, limit: int) -> MemoryHits:
        self._check_target()
        if not (query := self._client.outgoing(query).strip()):
            return MemoryHits(())
        async with self._client.use() as sdk:
            # Twice as many, since Honcho deletes in the background.
            filters: dict[str, object] = {"peer_id": self._peer}
            messages = await sdk.aio.search(query, filters, min(limit * 2, MAX_BATCH))
        rows = await self._store.query(
            "SELECT session, path FROM notes WHERE stamp = ? AND fingerprint IS NOT NULL"
            f" AND session IN ({', '.join('?' * len(messages))})",
            *(self._stamp, *(message.session_id for message in messages)),
        )
        paths, hits = dict(map(tuple, rows)), list[MemoryHit]()
        for message in messages:
            match message.metadata:
                case {"start": int(start), "end": int(end)} if message.session_id in paths:
                    chunk = MemoryChunk(paths[message.session_id], start, end, message.content)
                    hits.append(
                        MemoryHit(chunk, 10 / (10 + len(hits)))
                    )  # Honcho gives only an order.
        return MemoryHits(hits[:limit])

    async def read(self, path: str) -> str | None:
        return None

    async def status(self) -> Mapping[str, Any]:
        settings = self._client.settings
        async with self._client.use() as sdk:
            queue = await sdk.aio.queue_status()
        counts = "SELECT (SELECT count(*) FROM outbox), (SELECT count(*) FROM unwanted)"
        unsent, undeleted = (await self._store.query(counts))[0]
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
            sql = "INSERT INTO notes VALUES (?, ?, ?, NULL)"
            await self._store.execute(sql, name, self._stamp, note.path)
            messages = [
                MessageCreateParams(
                    peer_id=self._peer,
                    content=self._client.outgoing(chunk.text),
                    metadata={"start": chunk.start_line, "end": chunk.end_line},
                )
                for chunk in note.chunks
            ]
            async with self._client.use() as sdk:
                session = await sdk.aio.session(name, configuration=_ONLY_STORED)
            for start in range(0, len(messages), MAX_BATCH):
                async with self._client.use():
                    await session.aio.add_messages(messages[start : start + MAX_BATCH])
            await self._finish(name, note)

    async def _finish(self, session: str, note: MemoryNote) -> None:
        def work(connection: sqlite3.Connection) -> None:
            sql = "UPDATE notes SET fingerprint = ? WHERE session = ?"
            if not connection.execute(sql, (note.fingerprint, session)).rowcount:
                raise ClawError("another claw is uploading these notes to Honcho")
            others = "stamp = ? AND path = ? AND session != ?"
            give_up(connection, "notes", others, self._stamp, note.path, session)

        await self._store.write(work)

    def _read_stamp(self) -> tuple[str, str]:
        """A new folder, server or workspace gets a new stamp, and so starts empty."""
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
