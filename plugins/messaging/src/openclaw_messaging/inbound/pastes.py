"""Long texts that an app sends as several messages, kept on disk until they are whole."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from openclaw import Address, ChannelMessage, Clock
from openclaw_messaging.stores.inbound import InboundStore

WAIT_SECONDS = 1.5
MAX_CHARS = 200_000


class Paste(NamedTuple):
    """The pieces so far, joined as one message under the key of the first."""

    key: str
    chat: Address
    message: ChannelMessage
    due: float

    @property
    def is_open(self) -> bool:
        return self.message.continues_with is not None


class PasteBuffer:
    """The unfinished pastes. A sender has at most one in each chat or thread."""

    def __init__(self, store: InboundStore, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._held: dict[tuple[Address, str], Paste] = {}
        self._added = asyncio.Event()

    async def load(self) -> None:
        for saved in await self._store.pastes():
            self._hold(*saved)

    def get(self, chat: Address, sender_id: str) -> Paste | None:
        return self._held.get((chat, sender_id))

    def in_chat(self, chat: Address) -> list[Paste]:
        return [each for each in self._held.values() if each.chat == chat]

    async def add(self, key: str, chat: Address, piece: ChannelMessage) -> Paste:
        """Begin a paste with this piece, or add it to its sender's, which must be open."""
        held = self.get(chat, piece.sender_id)
        first_key, message = (held.key, _joined(held.message, piece)) if held else (key, piece)
        await self._store.save_paste(first_key, chat, message, seen=key)
        return self._hold(first_key, chat, message)

    async def close(self, paste: Paste) -> None:
        """Call this before submitting it, or a piece added after a crash would seem a repeat."""
        if paste.is_open:
            whole = replace(paste.message, continues_with=None)
            await self._store.save_paste(paste.key, paste.chat, whole, seen=paste.key)
            self._hold(paste.key, paste.chat, whole)

    async def remove(self, paste: Paste) -> None:
        await self._store.delete_paste(paste.key)
        del self._held[paste.chat, paste.message.sender_id]

    async def next_idle(self) -> Paste:
        """Wait until a paste has stopped growing."""
        while True:
            if not (paste := min(self._held.values(), key=lambda each: each.due, default=None)):
                self._added.clear()
                await self._added.wait()
            elif (left := paste.due - self._clock.monotonic()) > 0:
                await self._clock.sleep(left)
            else:
                return paste

    def _hold(self, key: str, chat: Address, message: ChannelMessage) -> Paste:
        paste = Paste(key, chat, message, self._clock.monotonic() + WAIT_SECONDS)
        self._held[chat, message.sender_id] = paste
        self._added.set()
        return paste


def _joined(start: ChannelMessage, piece: ChannelMessage) -> ChannelMessage:
    text = f"{start.text}{start.continues_with}{piece.text}"
    return replace(
        start,
        text=text,
        is_mention=start.is_mention or piece.is_mention,
        quoted=start.quoted or piece.quoted,
        quoted_files=start.quoted_files or piece.quoted_files,
        unread=start.unread + piece.unread,
        continues_with=piece.continues_with if len(text) < MAX_CHARS else None,
    )
