"""Taking over a conversation that began in another program."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from uuid import NAMESPACE_URL, uuid5

from openclaw import Caller, ClawError, Host, Message, SessionOptions, UserMessage
from openclaw_agent.profiles import AgentProfiles, agent_of
from openclaw_agent.sessions.entries import HeaderEntry, MessageEntry, SessionEntry, SummaryEntry
from openclaw_agent.sessions.locations import index_path
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.store import open_store
from openclaw_agent.sessions.transcript import Transcript
from openclaw_commons.text import one_line


@dataclass(frozen=True)
class PastSummary:
    text: str
    replaces: int
    """How many of the first messages it stands for. They stay in the history, unseen by a model."""


@dataclass(frozen=True, kw_only=True)
class PastConversation:
    id: str
    """Tells it from any other of its source."""
    key: str
    agent_id: str
    caller: Caller
    """Who will go on with it."""
    messages: Sequence[Message]
    updated_at: int
    summary: PastSummary | None = None
    options: SessionOptions = field(default_factory=SessionOptions)


async def add_conversation(
    host: Host, past: PastConversation, *, dry_run: bool = False
) -> str | None:
    """Return its session key, or None if it is here already. No gateway may be running.

    A key that is in use is left alone, and `:imported` is added to the newcomer's.
    The reset rules count from now, so that the first message does not put its history away.
    """
    profiles = AgentProfiles(host)
    wanted = profiles.full_key(past.key, past.agent_id)
    home = profiles.get(agent_of(wanted)).home
    if past.caller.is_guest and profiles.is_main(wanted):
        raise ClawError("the main session cannot be a guest's")
    if dry_run and not await asyncio.to_thread(index_path(host.paths).exists):
        return wanted
    session_id = str(uuid5(NAMESPACE_URL, past.id))
    async with open_store(host.paths) as store:
        key, numbers = wanted, count(1)
        if not dry_run:
            await rebuild_if_new(host, store)
        while there := await store.session(key):
            if there.session_id == session_id:
                return None
            key = f"{wanted}:imported-{next(numbers)}".removesuffix("-1")
        if not dry_run:
            session = _session(past, key, session_id, host.clock.now_ms())
            path = home.sessions_dir / f"{session_id}.jsonl"
            if not await asyncio.to_thread(path.exists):
                await _write(Transcript(path, HeaderEntry.of(session)), past, session)
            await store.save(session)
    return key


def _session(past: PastConversation, key: str, session_id: str, now: int) -> SessionRecord:
    first = next((each.text for each in past.messages if isinstance(each, UserMessage)), "")
    return SessionRecord.create(key, past.caller, now).replace(
        session_id=session_id,
        title=one_line(first, 80),
        options=past.options,
        updated_at=past.updated_at,
        has_begun=True,
    )


async def _write(transcript: Transcript, past: PastConversation, session: SessionRecord) -> None:
    turn = 0
    for message in past.messages:
        turn += isinstance(message, UserMessage)
        transcript.add(MessageEntry(run_id=f"imported-{turn}", message=message))
    if summary := past.summary:
        transcript.add(
            SummaryEntry(
                summary=summary.text,
                first_kept=summary.replaces + 1,
                tokens_before=transcript.view.tokens,
                timestamp=past.updated_at,
            )
        )
    transcript.add(SessionEntry(session=session, timestamp=past.updated_at))
    await transcript.flush()
