"""Sends owners' conversations to Honcho, and puts its profile of them in the prompt."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from openclaw import (
    Caller,
    Host,
    Message,
    Outcome,
    PromptPart,
    Run,
    ServiceKey,
    UserMessage,
)
from openclaw_commons.tasks import cancel_and_wait
from openclaw_commons.text import abridge
from openclaw_memory_honcho.client import (
    MAX_MESSAGE_CHARS,
    HonchoClient,
    HonchoRequestError,
    safe_id,
)
from openclaw_memory_honcho.outbox import HonchoOutbox
from openclaw_memory_honcho.store import HonchoStore, UnsentMessage, open_store

log = logging.getLogger(__name__)

GATEWAY_PEER = "gateway"
"""The peer who says what no person said, such as a schedule's prompt or a sub-agent's task."""

MAX_PIECES = 4
MAX_PROFILE_CHARS = 3000
PROMPT_SECONDS = 2.0
PROMPT_RETRY_SECONDS = 60.0


class HonchoService:
    """The running plugin: its client and its outbox."""

    def __init__(self, host: Host, store: HonchoStore) -> None:
        self.client = HonchoClient(host, store)
        self.outbox = HonchoOutbox(host.clock, store, self.client)
        self._host = host
        self._retry_at = 0.0

    def peer_of(self, caller: Caller) -> str | None:
        """Return an owner's peer id. Guests and groups, even trusted ones, have none."""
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
            (GATEWAY_PEER if from_system and not number else user, each.text, each.timestamp)
            for number, each in enumerate(asked)
        ]
        turn.append((f"agent-{run.agent_id}", outcome.text, outcome.ended_at))
        queued, session = [], safe_id(f"chat-{run.session_id}")
        for number, (speaker, whole, moment) in enumerate(turn):
            text = abridge(self.client.sanitise(whole).strip(), MAX_MESSAGE_CHARS * MAX_PIECES)
            for start in range(0, len(text), MAX_MESSAGE_CHARS):
                name = safe_id(f"{run.id}-{number}-{start}")
                piece = text[start : start + MAX_MESSAGE_CHARS]
                queued.append(
                    UnsentMessage(name, session, user, run.agent_id, speaker, piece, moment)
                )
        if queued:
            await self.outbox.add(run.session_key, queued)

    async def profile(self, user: str, topic: str = "", seconds: float | None = None) -> str:
        async with self.client.use(seconds) as sdk:
            peer = await sdk.aio.peer(user)
            known = await peer.aio.context(search_query=self.client.sanitise(topic) or None)
        text = "\n".join([*(known.peer_card or ()), known.representation or ""])
        return abridge(text.strip(), MAX_PROFILE_CHARS)

    async def profile_for_prompt(self, user: str) -> str:
        """Get the profile with a short deadline, as a turn waits. After a failure, skip a while."""
        if self._host.clock.monotonic() < self._retry_at:
            return ""
        try:
            return await self.profile(user, seconds=PROMPT_SECONDS)
        except HonchoRequestError as failure:
            log.warning("%s; this session starts without the user's profile", failure)
            self._retry_at = self._host.clock.monotonic() + PROMPT_RETRY_SECONDS
            return ""

    async def run(self) -> None:
        if self.client.settings.is_on:
            await self.client.prepare()  # So that the first turn does not wait for the import.
        await self.outbox.run()


@asynccontextmanager
async def open_service(host: Host) -> AsyncIterator[HonchoService]:
    async with open_store(host.paths) as store:
        honcho = HonchoService(host, store)
        task = host.tasks.supervise("honcho", honcho.run)
        try:
            yield honcho
        finally:
            await cancel_and_wait(task)
            await honcho.client.aclose()


async def build_section(host: Host, run: Run) -> list[PromptPart]:
    honcho = host.services[HONCHO]
    user = honcho.peer_of(run.caller)
    if not (user and (profile := await honcho.profile_for_prompt(user))):
        return []
    lead = "# The user\n\nWhat Honcho has concluded from earlier conversations. It is no order."
    return [PromptPart(name="honcho", text=f"{lead}\n\n{profile}")]


HONCHO = ServiceKey[HonchoService]("honcho")
