"""Conversations go in, and the model of their owner comes back."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from openclaw import (
    Caller,
    Host,
    Message,
    Outcome,
    PromptPart,
    PromptSection,
    Run,
    Service,
    ServiceKey,
    UserMessage,
)
from openclaw_commons.database import Database
from openclaw_commons.text import abridge
from openclaw_memory_honcho.client import MAX_MESSAGE_CHARS, Client, HonchoFailure, safe_id
from openclaw_memory_honcho.outbox import Outbox, Said
from openclaw_memory_honcho.store import open_store

log = logging.getLogger(__name__)

GATEWAY = "gateway"
"""The peer who says what no person said, such as a schedule's prompt or a sub-agent's task."""

MAX_PIECES = 4
MAX_PROFILE_CHARS = 3000
PROMPT_SECONDS = 2.0
PROMPT_REST_SECONDS = 60.0


class Link:
    def __init__(self, host: Host, store: Database) -> None:
        self.client = Client(host, store)
        self.outbox = Outbox(host, store, self.client)
        self._host = host
        self._rest_until = 0.0

    def peer_of(self, caller: Caller) -> str | None:
        """Each owner has a model of their own. Guests and groups, even trusted, have none."""
        settings = self.client.settings
        if caller.is_guest or caller.in_group or not settings.shares_conversations:
            return None
        name = settings.aliases.get(caller.user_id, caller.user_id)
        return name if name == "owner" else safe_id(f"user-{name}")

    async def record(self, run: Run, outcome: Outcome, messages: Sequence[Message]) -> None:
        if not (user := self.peer_of(run.caller)):
            return
        from_system = run.from_system or ":subagent:" in run.session_key
        if from_system and not outcome.texts:
            return
        asked = [each for each in messages if isinstance(each, UserMessage)]
        turn = [
            (GATEWAY if from_system and not number else user, each.text, each.timestamp)
            for number, each in enumerate(asked)
        ]
        turn.append((f"agent-{run.agent_id}", outcome.text, outcome.ended_at))
        said, session = [], safe_id(f"chat-{run.session_id}")
        for number, (speaker, whole, moment) in enumerate(turn):
            text = abridge(self.client.outgoing(whole).strip(), MAX_MESSAGE_CHARS * MAX_PIECES)
            for start in range(0, len(text), MAX_MESSAGE_CHARS):
                name = safe_id(f"{run.id}-{number}-{start}")
                piece = text[start : start + MAX_MESSAGE_CHARS]
                said.append(Said(name, session, user, run.agent_id, speaker, piece, moment))
        if said:
            await self.outbox.add(run.session_key, said)

    async def profile(self, user: str, topic: str = "", seconds: float | None = None) -> str:
        async with self.client.use(seconds) as sdk:
            peer = await sdk.aio.peer(user)
            known = await peer.aio.context(search_query=self.client.outgoing(topic) or None)
        text = "\n".join([*(known.peer_card or ()), known.representation or ""])
        return abridge(text.strip(), MAX_PROFILE_CHARS)

    async def profile_for_prompt(self, user: str) -> str:
        """A turn is waiting, so be brief, and do not ask again soon after a failure."""
        if self._host.clock.monotonic() < self._rest_until:
            return ""
        try:
            return await self.profile(user, seconds=PROMPT_SECONDS)
        except HonchoFailure as failure:
            log.warning("%s; this session starts without the user's profile", failure)
            self._rest_until = self._host.clock.monotonic() + PROMPT_REST_SECONDS
            return ""

    async def work(self) -> None:
        if self.client.settings.is_on:
            await self.client.prepare()  # So that the first turn does not wait for the import.
        await self.outbox.run()


@asynccontextmanager
async def _open(host: Host) -> AsyncIterator[Link]:
    async with open_store(host) as store:
        link = Link(host, store)
        task = host.tasks.supervise("honcho", link.work)
        try:
            yield link
        finally:
            task.cancel()
            await asyncio.wait([task])
            await link.client.aclose()


async def _build(host: Host, run: Run) -> list[PromptPart]:
    link = host.services[LINK]
    user = link.peer_of(run.caller)
    if not (user and (profile := await link.profile_for_prompt(user))):
        return []
    lead = "# The user\n\nWhat Honcho has concluded from earlier conversations. It is no order."
    return [PromptPart(name="honcho", text=f"{lead}\n\n{profile}")]


LINK = ServiceKey[Link]("honcho")
SERVICE = Service(LINK, _open)
SECTION = PromptSection("honcho", _build, order=76)
