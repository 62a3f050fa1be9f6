"""Owners' conversations as Markdown: what was said, and nothing else that a transcript holds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from openclaw import Paths, SessionInfo
from openclaw_commons.private import make_folder

VERSION = 1
MAX_HEADER_BYTES = 4096

_SPEAKERS = {"user": "User", "assistant": "Assistant"}
_HIDDEN = r"(?s)<think>.*?(</think>|\Z)|(?m:^[ \t]*(NO_REPLY|no_reply|HEARTBEAT_OK)[ \t]*$)"


class Header(NamedTuple):
    key: str
    is_owners: bool
    """An owner's direct conversation: not a guest's, a group's or a sub-agent's."""


def header_of(file: Path) -> Header | None:
    """Return None unless this is a transcript in a format that we know."""
    with suppress(OSError, ValueError, LookupError, TypeError), file.open("rb") as lines:
        first = json.loads(lines.readline(MAX_HEADER_BYTES))
        if (first["format"], first["version"]) == ("claw", VERSION):
            whose = (first["isGuest"], first["kind"], first.get("spawnedBy"))
            return Header(str(first["key"]), whose == (False, "direct", None))
    return None


def searchable(paths: Paths, folder: Path) -> Iterator[Path]:
    deleted = {mark.name for mark in _marks(paths).glob("*")}
    for file in folder.glob("*.jsonl"):
        if file.stem not in deleted and (header := header_of(file)) and header.is_owners:
            yield file


def mark_deleted(paths: Paths, session: SessionInfo, until: float) -> None:
    """A conversation can be deleted with its transcripts left on disk."""
    for file in (paths.state / "agents" / session.agent_id / "sessions").glob("*.jsonl"):
        with suppress(FileNotFoundError):
            is_former = file.stem == session.session_id or file.stat().st_mtime <= until
            if is_former and header_of(file) == Header(session.key, is_owners=True):
                make_folder(_marks(paths))
                (_marks(paths) / file.stem).touch()


def _marks(paths: Paths) -> Path:
    return paths.data / "qmd" / "deleted-1"


def as_markdown(file: Path) -> str:
    """Leave out a turn that is still going on, or a question would find itself."""
    said: list[str] = []
    finished, day = 0, ""
    for message in _messages(file):
        blocks, speaker = message["content"], _SPEAKERS[message["role"]]
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if speaker == "Assistant":
            text = re.sub(_HIDDEN, "", text)
        elif day != (today := _day(message)):
            day = today
            said.append(f"## {day}")
        if text.strip():
            said.append(f"{speaker}: {text.strip()}")
        if speaker == "Assistant" and all(block["type"] != "toolCall" for block in blocks):
            finished = len(said)
    return "".join(f"{each}\n" for each in said[:finished])


def _messages(file: Path) -> Iterator[dict[str, Any]]:
    with file.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):  # A torn line, or no message.
                message = json.loads(line)["message"]
                if message["role"] in _SPEAKERS:
                    yield message


def _day(message: dict[str, Any]) -> str:
    return f"{datetime.fromtimestamp(message.get('timestamp', 0) / 1000, UTC):%Y-%m-%d}"
