"""Records up to when an account has received every message."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Self

from pydantic import BaseModel, FiniteFloat

from openclaw import ChannelError
from openclaw_messaging.api import read_state, write_state

log = logging.getLogger(__name__)


class SlackCheckpoint(BaseModel):
    """Where the next catch-up starts."""

    bot: str
    until: FiniteFloat
    """Seconds since the epoch."""

    @classmethod
    async def load(cls, path: Path, bot: str) -> Self | None:
        try:
            stored = await read_state(path)
            if stored is not None and (checkpoint := cls(**stored)).bot == bot:
                return checkpoint
        except (OSError, ValueError, ChannelError):
            log.warning("%s cannot be read, so messages from before now are not fetched", path)
        return None

    async def save(self, path: Path) -> None:
        try:
            await write_state(path, self.model_dump())
        except OSError as error:  # An older checkpoint only makes the next catch-up longer.
            log.warning("%s cannot be written: %s", path, error)
