"""Receives from Discord's gateway."""

import asyncio
import logging
from datetime import UTC, datetime
from typing import Any

import aiohttp
import discord
from discord.http import Route
from discord.utils import time_snowflake

from openclaw import ChannelLink
from openclaw_channel_discord import catch_up, session
from openclaw_channel_discord.client import DiscordClient
from openclaw_channel_discord.inbound import DiscordMessageParser, is_direct
from openclaw_channel_discord.positions import ReadPositions
from openclaw_channel_discord.settings import normalise

log = logging.getLogger(__name__)

MAX_QUEUED = 1000
MAX_PRESSES = 20


class DiscordListener:
    """Passes messaging the missed messages and then the live ones, in order."""

    positions: ReadPositions

    def __init__(self, link: ChannelLink, files: aiohttp.ClientSession) -> None:
        self._link = link
        self._path = link.folder / "marks.json"
        self.client = DiscordClient(link.settings, self._on_event)
        self._parser = DiscordMessageParser(self.client, files, link.settings)
        self._tasks = asyncio.TaskGroup()
        self._events: list[discord.Message | discord.Interaction[discord.Client]] = []
        self._queue: asyncio.Queue[discord.Message] = asyncio.Queue(MAX_QUEUED)
        self._press_slots = asyncio.Semaphore(MAX_PRESSES)
        self._has_session = False
        self._guilds_loaded = asyncio.Event()

    async def run(self) -> None:
        await self.client.login(self._link.settings.token.get_secret_value())
        assert self.client.user
        clock = self._link.host.clock
        now = datetime.fromtimestamp(clock.now(), UTC)
        self.positions = await ReadPositions.load(
            self._path, self.client.user.id, time_snowflake(now)
        )
        try:
            async with self._tasks:
                self._tasks.create_task(session.run_session(self.client, clock, self._after_frame))
                self._tasks.create_task(self._deliver_in_order(now))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    def _on_event(self, event: str, *arguments: Any) -> None:
        if event in ("message", "interaction"):
            self._events.append(arguments[0])
        elif event in ("connect", "resumed", "disconnect"):
            self._has_session = event != "disconnect"
        elif event == "ready":  # The library has stopped waiting for a server that is down.
            self._guilds_loaded.set()

    async def _after_frame(self) -> None:
        if self._has_session:
            self._link.alive()
            if not any(guild.unavailable for guild in self.client.guilds):
                self._guilds_loaded.set()
        while self._events:
            event = self._events.pop(0)
            if isinstance(event, discord.Message):
                await self._queue.put(event)
            elif event.type is discord.InteractionType.component:
                await self._press_slots.acquire()
                self._tasks.create_task(self._handle_button_press(event))

    async def _deliver_in_order(self, began: datetime) -> None:
        await self._guilds_loaded.wait()
        allowed = map(normalise, self._link.settings.allow_from)
        people = [int(each) for each in allowed if each.isdecimal()]
        async for message in catch_up.missed_messages(self.client, self.positions, people, began):
            await self._deliver(message, is_backlog=message.created_at < began)
        while True:
            if self._queue.empty():  # A stale position only causes repeats, which are dropped.
                await self.positions.save(self._path)
            message = await self._queue.get()
            await self._deliver(message, is_backlog=False)
            self.positions.since = max(self.positions.since, message.id)

    async def _deliver(self, message: discord.Message, *, is_backlog: bool) -> None:
        try:
            incoming = await self._parser.parse_message(message, is_backlog=is_backlog)
        except (discord.Forbidden, discord.NotFound) as error:
            log.warning("message %s is skipped, as its chat is gone: %s", message.id, error.text)
            return
        chat = message.channel.id
        person = message.author.id if incoming and is_direct(message.channel) else None
        # Save a new direct chat at once: after a crash it could not be found again.
        if person and chat not in self.positions.chats:
            self.positions.advance(chat, message.id - 1, person)
            await self.positions.save(self._path)
        if incoming:
            await self._link.receive(incoming)
        self.positions.advance(chat, message.id, person)

    async def _handle_button_press(self, interaction: discord.Interaction[discord.Client]) -> None:
        """Deliver a press ahead of the queue, since Discord wants an answer in three seconds."""
        try:
            await self._link.receive(await self._parser.parse_button_press(interaction))
            # `interaction.response` would go round the client, and so round `apiRoot`.
            path = "/interactions/{webhook_id}/{webhook_token}/callback"
            await self.client.http.request(
                Route("POST", path, webhook_id=interaction.id, webhook_token=interaction.token),
                json={"type": discord.InteractionResponseType.deferred_message_update.value},
            )
        except discord.HTTPException as error:
            log.info("a button's press could not be acknowledged: %s", error.text)
        finally:
            self._press_slots.release()
