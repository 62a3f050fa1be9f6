"""How far each chat has been read. Discord keeps no such record for a bot."""

import logging
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from openclaw import ChannelError
from openclaw_messaging.api import read_state, write_state

log = logging.getLogger(__name__)

MAX_CHATS = 500


class ReadPosition(BaseModel):
    """The last message that was read in one chat."""

    last: int
    person: int | None = None
    """With whom, if it is a direct chat."""


class ReadPositions(BaseModel):
    """One bot's positions. Ids grow with time, so an id is also a timestamp."""

    bot: int
    since: int
    """The position of every chat that has none of its own."""
    chats: dict[int, ReadPosition] = {}
    """The least recently active first."""

    @classmethod
    async def load(cls, path: Path, bot: int, now: int) -> Self:
        try:
            stored = await read_state(path)
            if stored is not None and (positions := cls(**stored)).bot == bot:
                return positions
        except (ValueError, ChannelError):
            log.warning("%s cannot be read, so messages from before now are not fetched", path)
        positions = cls(bot=bot, since=now)
        await positions.save(path)
        return positions

    async def save(self, path: Path) -> None:
        await write_state(path, self.model_dump())

    def last_in(self, chat: int) -> int:
        return self.chats[chat].last if chat in self.chats else self.since

    def direct_chats(self) -> dict[int, int]:
        """Return each known person's chat id, the most recently active first."""
        return {each.person: chat for chat, each in reversed(self.chats.items()) if each.person}

    def advance(self, chat: int, message: int, person: int | None) -> None:
        old = self.chats.pop(chat, ReadPosition(last=message))
        self.chats[chat] = ReadPosition(last=max(old.last, message), person=person or old.person)
        if len(self.chats) > MAX_CHATS:  # A server's channel can be found again without one.
            del self.chats[min(self.chats, key=lambda each: self.chats[each].person is not None)]
