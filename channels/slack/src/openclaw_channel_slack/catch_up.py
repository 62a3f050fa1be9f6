"""Fetches the messages that were sent while there was no connection."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, FiniteFloat
from slack_sdk.socket_mode.request import SocketModeRequest

from openclaw import Backoff, ChannelError, ChannelLink, describe_error
from openclaw_channel_slack.history import CHAT_KINDS, SlackHistory
from openclaw_channel_slack.inbound import SlackEventHandler
from openclaw_channel_slack.web_api import Json, SlackApi
from openclaw_messaging.api import read_state, write_state

log = logging.getLogger(__name__)

MAX_AGE_SECONDS = 24 * 3600
MAX_BACKFILLS = 500
MARGIN_SECONDS = 120
"""The checkpoint stays this far behind, for events on their way and for clocks that differ."""
SAVE_SECONDS = 60
HOLD_SECONDS = 45
FIRST_RETRY_SECONDS = 15
LONGEST_RETRY_SECONDS = 3600


class SlackCheckpoint(BaseModel):
    """Up to when an account has received every message: where the next catch-up starts."""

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


@dataclass(frozen=True)
class _Backfill:
    succeeded: asyncio.Task[bool]
    live_allowed: asyncio.Event


class SlackCatchUp:
    """Delivers each chat's missed messages ahead of its live ones, and saves the checkpoint."""

    def __init__(
        self, link: ChannelLink, api: SlackApi, handler: SlackEventHandler, identity: Json
    ) -> None:
        self._link, self._handler, self._identity = link, handler, identity
        self._clock = link.host.clock
        self._history = SlackHistory(api, self._clock, identity["user_id"])
        self._path = link.folder / "received.json"
        self._tasks = asyncio.TaskGroup()
        self._connected = asyncio.Event()
        self._last_frame_at = 0.0
        self._since: float | None = None  # None when there is nothing to catch up on.
        self._backfills: dict[str, _Backfill] = {}
        self._unstored: list[float] = []

    async def load(self) -> None:
        if checkpoint := await SlackCheckpoint.load(self._path, self._identity["bot_id"]):
            now = self._clock.now()
            self._since = min(now, max(checkpoint.until, now - MAX_AGE_SECONDS))

    def alive(self) -> None:
        """Note a frame. After a sleep a dead socket can still hold one, so a long gap raises."""
        now = self._clock.now()
        if self._connected.is_set() and now - self._last_frame_at > MARGIN_SECONDS:
            raise ChannelError("temporary", "nothing was heard from Slack for a while")
        self._last_frame_at = now
        self._connected.set()
        self._link.alive()

    async def handle_envelope(self, request: SocketModeRequest) -> None:
        """Deliver a live envelope. Its chat is backfilled first, ahead of the other chats."""
        event = request.payload.get("event", {})
        self._unstored.append(sent_at := float(event.get("ts") or self._last_frame_at))
        chat = event.get("channel") if event.get("type") in ("message", "app_mention") else None
        if chat and self._since is not None and len(self._backfills) < MAX_BACKFILLS:
            await self._backfill_of(chat, self._since).live_allowed.wait()
        await self._handler.handle_envelope(request)
        self._unstored.remove(sent_at)

    async def run(self) -> None:
        async with self._tasks:
            await self._connected.wait()
            until = self._last_frame_at if self._since is None else self._since
            backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
            while self._since is not None and not await self._backfill_all(self._since):
                await self._clock.sleep(backoff.next_delay())
                self._forget_failures()
            self._since = None
            while True:
                until = max(until, min([self._last_frame_at, *self._unstored]) - MARGIN_SECONDS)
                await SlackCheckpoint(bot=self._identity["bot_id"], until=until).save(self._path)
                await self._clock.sleep(SAVE_SECONDS)

    async def _backfill_all(self, since: float) -> bool:
        is_listed = True
        for kind in CHAT_KINDS:  # One at a time, as each needs a scope of its own.
            try:
                chats = await self._history.chats(kind)
            except Exception as error:
                self._log_failure(f"chats of the kind {kind}", error)
                is_listed, chats = False, []
            for chat in chats:
                await self._backfill_of(chat, since).succeeded
        while unfinished := [
            r.succeeded for r in self._backfills.values() if not r.succeeded.done()
        ]:
            await asyncio.wait(unfinished)
        return is_listed and all(each.succeeded.result() for each in self._backfills.values())

    def _forget_failures(self) -> None:
        self._backfills = {
            chat: each
            for chat, each in self._backfills.items()
            if not each.succeeded.done() or each.succeeded.result()
        }

    def _backfill_of(self, chat: str, since: float) -> _Backfill:
        if chat not in self._backfills:
            live_allowed = asyncio.Event()
            task = self._tasks.create_task(self._backfill(chat, since, live_allowed))
            self._backfills[chat] = _Backfill(task, live_allowed)
        return self._backfills[chat]

    async def _backfill(self, chat: str, since: float, live_allowed: asyncio.Event) -> bool:
        cancel_timer = self._clock.call_later(HOLD_SECONDS, live_allowed.set)
        try:
            for message in await self._history.missed(chat, since):
                event = {**message, "channel": chat}
                await self._handler.handle_event(
                    event, self._identity.get("team_id"), is_missed=True
                )
        except Exception as error:
            self._log_failure(chat, error)
            return False
        finally:
            cancel_timer()
            live_allowed.set()
        return True

    def _log_failure(self, what: str, error: Exception) -> None:
        log.warning(
            "catching up on %s failed, and will be tried again: %s", what, describe_error(error)
        )
