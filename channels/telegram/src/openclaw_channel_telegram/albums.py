"""Collects an album, which arrives as one update for each picture and with no count."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from openclaw import ChannelLink
from openclaw_messaging.api import read_state, write_state

RawUpdate = dict[str, Any]
Deliver = Callable[[Sequence[RawUpdate]], Awaitable[None]]

ALBUM_SECONDS = 1.0
MAX_PARTS = 10
MAX_BUFFERED = 200


def chat_of(update: RawUpdate) -> int | None:
    chat: int | None = update.get("message", {}).get("chat", {}).get("id")
    return chat


def album_of(update: RawUpdate) -> tuple[int | None, str] | None:
    group = update.get("message", {}).get("media_group_id")
    return (chat_of(update), group) if group else None


class AlbumBuffer:
    """Keeps an album's parts on disk until no more come, then delivers them together.

    A webhook is sent the next part only after it has answered for this one. Its other updates
    pass straight through.
    """

    def __init__(self, link: ChannelLink, deliver: Deliver) -> None:
        self._clock, self._deliver = link.host.clock, deliver
        self._path = link.folder / "albums.json"
        self._buffered: list[RawUpdate] = []
        self._due: dict[int | None, float] = {}
        self._added, self._lock = asyncio.Event(), asyncio.Lock()

    async def load(self) -> None:
        stored = await read_state(self._path)
        self._buffered = stored["updates"] if stored else []
        self._due = {
            chat_of(each): self._clock.monotonic() + ALBUM_SECONDS for each in self._buffered
        }

    async def add(self, update: RawUpdate) -> None:
        """Buffer or deliver an update. On return it is on disk, here or with the host."""
        chat, album = chat_of(update), album_of(update)
        async with self._lock:
            if len(self._buffered) >= MAX_BUFFERED:
                await self._flush(chat_of(self._buffered[0]))
            if any(chat_of(each) == chat and album_of(each) != album for each in self._buffered):
                await self._flush(chat)
            if album is None:
                await self._deliver([update])
                return
            others = [each for each in self._buffered if each["update_id"] != update["update_id"]]
            await self._save([*others, update])
            self._due[chat] = self._clock.monotonic() + ALBUM_SECONDS
            self._added.set()

    async def run(self) -> None:
        while True:
            await self.drain()
            self._added.clear()
            await self._added.wait()

    async def drain(self) -> None:
        while self._due:
            await self._clock.sleep(min(self._due.values()) - self._clock.monotonic())
            async with self._lock:
                for chat, due in list(self._due.items()):
                    if due <= self._clock.monotonic():
                        await self._flush(chat)

    async def _flush(self, chat: int | None) -> None:
        await self._deliver([each for each in self._buffered if chat_of(each) == chat])
        await self._save([each for each in self._buffered if chat_of(each) != chat])
        del self._due[chat]

    async def _save(self, updates: list[RawUpdate]) -> None:
        await write_state(self._path, {"updates": updates})
        self._buffered = updates
