"""Reads the agent's files for plugins that search or copy them.

Everything here blocks, changes nothing, and works whether or not the agent is running.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from openclaw import Message, Paths
from openclaw_agent.sessions.entries import MAX_HEADER_BYTES, VERSION, MessageEntry, header_of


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


def transcript_sizes(paths: Paths) -> dict[Path, int]:
    """Measure every file that may be a transcript, quickly and without opening any.

    Transcripts only grow, so these many bytes of each are its state at this moment. In a shared
    state directory upstream's files are among them, which `is_transcript` tells from ours.
    """
    sizes = {}
    for path in paths.state.glob("agents/*/sessions/*.jsonl"):
        with suppress(FileNotFoundError):
            sizes[path] = path.stat().st_size
    return sizes


def is_transcript(path: Path) -> bool:
    """Whether the file is ours. One with a damaged or missing header is: the rest is still read."""
    try:
        with path.open("rb") as file:
            first = json.loads(file.readline(MAX_HEADER_BYTES))
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return not isinstance(first, dict) or first.get("format") == "claw" or "seq" in first


def guest_folders(paths: Paths) -> list[Path]:
    """Return the folders that hold guests' files, also of agents that have left the config."""
    return list(paths.state.glob("agents/*/guests"))
