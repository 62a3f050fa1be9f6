"""Measures what transcripts and attachments take of the disk. All but `sizes` blocks."""

import asyncio
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from openclaw import Host, Value
from openclaw_agent.profiles import AgentProfile, AgentProfiles
from openclaw_agent.sessions.locations import guests_folder, scratch_folder
from openclaw_agent.sessions.rebuilding import transcripts
from openclaw_commons.attachments import FOLDER, folder_prefix

# Folders of any other name are somebody else's.
FOLDER_NAME = re.compile(r"[0-9a-f]{12}-[0-9a-f]{8}")
OLD_FOLDER_NAME = re.compile(r"[0-9a-f]{8}")  # As release 0.1.0 named them.


class DiskItem(NamedTuple):
    """A file, or a folder with all that it holds. They sort by age."""

    changed_at: float
    size: int
    path: Path


class ConversationSize(Value):
    """A conversation's disk use in bytes, with all from before its resets."""

    key: str
    transcripts: int
    files: int
    """Its attachments, and a guest's scratch folder."""


class AgentSize(Value):
    """An agent's disk use in bytes."""

    agent_id: str
    transcripts: int
    attachments: int
    guest_files: int
    conversations: tuple[ConversationSize, ...]
    """The largest first."""


async def sizes(host: Host) -> list[AgentSize]:
    """Measure each agent from its files, with no need of a gateway or the session index."""
    profiles = list(AgentProfiles(host).all().values())

    def work() -> list[AgentSize]:
        by_agent: dict[str, Counter[str]] = defaultdict(Counter)
        for path, header in transcripts(host.paths.state):
            by_agent[path.parts[-3]][header.key] += total(measure([path]))
        return [_of_agent(host, each, by_agent[each.home.id]) for each in profiles]

    return await asyncio.to_thread(work)


def _of_agent(host: Host, profile: AgentProfile, transcripts: Counter[str]) -> AgentSize:
    workspace = profile.home.workspace
    by_prefix: Counter[str] = Counter()
    for item in measure(attachment_folders(workspace)):
        by_prefix[f"{item.path.name.partition('-')[0]}-"] += item.size
    earlier = total(measure(attachment_folders(workspace, OLD_FOLDER_NAME)))
    guests = guests_folder(host.paths, profile.home.id).glob("*")
    scratch = Counter({item.path: item.size for item in measure(guests)})
    conversations = (
        ConversationSize(
            key=key,
            transcripts=size,
            files=by_prefix[folder_prefix(key)] + scratch[scratch_folder(host.paths, key)],
        )
        for key, size in transcripts.items()
    )
    return AgentSize(
        agent_id=profile.home.id,
        transcripts=transcripts.total(),
        attachments=by_prefix.total() + earlier,
        guest_files=scratch.total(),
        conversations=tuple(sorted(conversations, key=lambda each: -each.transcripts - each.files)),
    )


def attachment_folders(workspace: Path, name: re.Pattern[str] = FOLDER_NAME) -> list[Path]:
    root = workspace / FOLDER
    if not (root.is_dir() and root.resolve().is_relative_to(workspace.resolve())):
        return []
    return [each for each in root.iterdir() if name.fullmatch(each.name) and not each.is_symlink()]


def measure(paths: Iterable[Path]) -> list[DiskItem]:
    """Return those that exist, the oldest first."""
    items = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            size = sum(_sizes(path)) if path.is_dir() else status.st_size
            items.append(DiskItem(status.st_mtime, size, path))
    return sorted(items)


def total(items: Iterable[DiskItem]) -> int:
    return sum(each.size for each in items)


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"


def _sizes(folder: Path) -> Iterator[int]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                yield Path(parent, name).lstat().st_size
