"""Reads the agent's transcripts for plugins that search them.

Everything here blocks, changes nothing, and works whether or not the agent is running.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from openclaw import Message, Paths
from openclaw_agent.sessions.entries import VERSION, MessageEntry, header_of


class TranscriptFile(NamedTuple):
    """The transcript of one session, current or past."""

    path: Path
    session_id: str
    key: str
    is_owners_chat: bool
    """An owner's direct conversation: not a guest's, a group's or a sub-agent's."""


def list_transcripts(paths: Paths, agent_id: str) -> Iterator[TranscriptFile]:
    """Yield an agent's transcripts, but for any whose header is damaged or of a newer release."""
    for path in (paths.state / "agents" / agent_id / "sessions").glob("*.jsonl"):
        if (header := header_of(path)) and header.version == VERSION:
            is_owners = header.kind == "direct" and not (header.is_guest or header.spawned_by)
            yield TranscriptFile(path, path.stem, header.key, is_owners)


def read_transcript(path: Path) -> Iterator[Message]:
    """Yield the messages as they were first recorded, oldest first. Torn lines are skipped."""
    with path.open("rb") as lines:
        for line in lines:
            with suppress(ValidationError):
                yield MessageEntry.model_validate_json(line).message
