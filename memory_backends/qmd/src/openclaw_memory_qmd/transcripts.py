"""Owners' conversations as Markdown: what was said, and nothing else that a transcript holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from openclaw import AssistantMessage, Paths, SessionInfo, UserMessage
from openclaw_agent.api import TranscriptFile, list_transcripts, read_transcript
from openclaw_commons.private import make_folder

_HIDDEN = r"(?s)<think>.*?(</think>|\Z)|(?m:^[ \t]*(NO_REPLY|no_reply|HEARTBEAT_OK)[ \t]*$)"


def searchable(paths: Paths, agent_id: str) -> Iterator[TranscriptFile]:
    deleted = {mark.name for mark in _marks_folder(paths).glob("*")}
    for file in list_transcripts(paths, agent_id):
        if file.is_owners_chat and file.session_id not in deleted:
            yield file


def mark_deleted(paths: Paths, session: SessionInfo, until: float) -> None:
    """Hide a deleted conversation's transcripts, which may have been left on disk."""
    for file in searchable(paths, session.agent_id):
        with suppress(FileNotFoundError):
            if file.key == session.key and (
                file.session_id == session.session_id or file.path.stat().st_mtime <= until
            ):
                make_folder(_marks_folder(paths))
                (_marks_folder(paths) / file.session_id).touch()


def as_markdown(file: Path) -> str:
    """Render the finished turns. With the current one, a question would find itself."""
    lines: list[str] = []
    finished, last_day = 0, None
    for message in read_transcript(file):
        if isinstance(message, UserMessage):
            if last_day != (day := datetime.fromtimestamp(message.timestamp / 1000, UTC).date()):
                last_day = day
                lines.append(f"## {day}\n")
            if text := message.text.strip():
                lines.append(f"User: {text}\n")
        elif isinstance(message, AssistantMessage):
            if text := re.sub(_HIDDEN, "", message.text).strip():
                lines.append(f"Assistant: {text}\n")
            if not message.tool_calls:
                finished = len(lines)
    return "".join(lines[:finished])


def _marks_folder(paths: Paths) -> Path:
    return paths.data / "qmd" / "deleted-1"
