"""Filling a new session index from the transcripts, after the old one was lost."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from openclaw import AssistantMessage, ClawError, Host, Usage, UserMessage
from openclaw_agent.profiles import agent_of
from openclaw_agent.sessions.entries import (
    HeaderEntry,
    MessageEntry,
    SessionEntry,
    header_of,
    newest_first,
)
from openclaw_agent.sessions.session import UNKNOWN_GUEST, SessionRecord
from openclaw_agent.sessions.store import AgentStore
from openclaw_commons.agent_files import TRANSCRIPTS
from openclaw_commons.text import one_line

log = logging.getLogger(__name__)


class _File(NamedTuple):
    path: Path
    header: HeaderEntry
    ended_at: int
    closing: SessionEntry | None
    """The record with which it ends, if it does."""


async def rebuild_if_new(host: Host, store: AgentStore) -> int:
    """Return how many conversations were found again. A crash leaves it all for the next start."""
    if not await store.is_new():
        return 0
    found = await asyncio.to_thread(lambda: list(_conversations(host)))
    await store.restore(found)
    if found:
        log.warning("the session index was rebuilt from transcripts: %d sessions", len(found))
    return len(found)


def transcripts(state: Path) -> Iterator[tuple[Path, HeaderEntry]]:
    """Yield ours, and not those of upstream, which may share the folder. This blocks."""
    for path in state.glob(TRANSCRIPTS):
        header = header_of(path)
        if header and header.id == path.stem and header.key.startswith(f"agent:{path.parts[-3]}:"):
            yield path, header


def _conversations(host: Host) -> Iterator[tuple[SessionRecord, list[str]]]:
    """Yield each session, with the ids that it had before its resets."""
    by_key: dict[str, list[_File]] = defaultdict(list)
    for path, header in transcripts(host.paths.state):
        try:
            by_key[header.key].append(_read_end(path, header))
        except (ClawError, OSError) as error:
            log.warning("%s is left out of the session index: %s", path, error)
    for files in by_key.values():
        ids = {each.header.id for each in files}
        # A reset names its successor, which holds even if the clock was set back.
        files.sort(key=lambda each: (_successor(each) not in ids, each.ended_at), reverse=True)
        kept = []
        for each in files:
            if each.closing and each.closing.session is None:
                break  # Deleted, with its transcripts left on disk.
            kept.append(each)
        if not kept:
            continue
        latest = kept[0]
        was_reset = latest.closing and _successor(latest) and latest.closing.session
        session = was_reset or _session_in(host, latest)
        yield session, [each.header.id for each in kept if each.header.id != session.session_id]


def _successor(file: _File) -> str | None:
    session = file.closing and file.closing.session
    return session.session_id if session and session.session_id != file.header.id else None


def _read_end(path: Path, header: HeaderEntry) -> _File:
    with closing(newest_first(path)) as lines:
        for entry, _ in lines:
            if isinstance(entry, SessionEntry):
                return _File(path, header, entry.timestamp, entry)
            if isinstance(entry, MessageEntry) and entry.message.timestamp:
                return _File(path, header, entry.message.timestamp, None)
    return _File(path, header, 0, None)


def _session_in(host: Host, file: _File) -> SessionRecord:
    """Return its latest record, with the figures that its messages give."""
    recorded, usage, title, started_at, spoke_at = None, Usage(), None, file.ended_at, 0
    reply: AssistantMessage | None = None
    for entry, _ in newest_first(file.path):
        match entry:
            case SessionEntry(session=SessionRecord(session_id=file.header.id)):
                recorded = recorded or entry.session
            case MessageEntry(message=AssistantMessage() as message) if message.model:
                usage, reply = usage + (message.usage or Usage()), reply or message
            case MessageEntry(message=UserMessage() as message):
                words = message.replace(content=message.content[:1]).text  # Its files follow.
                title, started_at = one_line(words, 80), message.timestamp or started_at
                spoke_at = spoke_at or message.timestamp
    session = recorded or _from_header(host, file.header, started_at).replace(
        title=title or "", has_begun=title is not None
    )
    session = session.replace(updated_at=file.ended_at, interacted_at=spoke_at, usage=usage)
    if reply is None:
        return session
    tokens = reply.usage.total if reply.usage else 0
    return session.replace(provider=reply.provider, model=reply.model, context_tokens=tokens)


def _from_header(host: Host, header: HeaderEntry, started_at: int) -> SessionRecord:
    """Release 0.1.0 wrote no records, and its header does not say which guest a guest is."""
    channel = header.key.split(":")[2]
    return SessionRecord(
        key=header.key,
        session_id=header.id,
        agent_id=agent_of(header.key),
        user_id=UNKNOWN_GUEST if header.is_guest else "owner",
        source_channel=channel if channel in host.registry.channels else "gateway",
        is_guest=header.is_guest,
        kind=header.kind,
        spawned_by=header.spawned_by,
        started_at=started_at,
        updated_at=started_at,
    )
