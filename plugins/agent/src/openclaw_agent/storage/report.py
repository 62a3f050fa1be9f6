"""What each conversation and each agent takes of the disk, for `claw storage` and the doctor."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict

from openclaw import Host, Value
from openclaw_agent.profiles import Profile, Profiles
from openclaw_agent.sessions.locations import guests_folder, scratch_folder
from openclaw_agent.sessions.rebuilding import transcripts
from openclaw_agent.storage.survey import (
    FIRST_RELEASES_NAME,
    attachment_folders,
    measured,
    total,
)
from openclaw_commons.attachments import folder_prefix


class ConversationSize(Value):
    """In bytes, with all from before its resets."""

    key: str
    transcripts: int
    files: int
    """Its attachments, and a guest's scratch folder."""


class AgentSize(Value):
    """In bytes."""

    agent_id: str
    transcripts: int
    attachments: int
    guest_files: int
    conversations: tuple[ConversationSize, ...]
    """The largest first."""


async def sizes(host: Host) -> list[AgentSize]:
    """It reads only the files, so it needs neither a gateway nor the session index."""
    profiles = list(Profiles(host).all().values())

    def work() -> list[AgentSize]:
        by_agent: dict[str, Counter[str]] = defaultdict(Counter)
        for path, header in transcripts(host.paths.state):
            by_agent[path.parts[-3]][header.key] += total(measured([path]))
        return [_of_agent(host, each, by_agent[each.home.id]) for each in profiles]

    return await asyncio.to_thread(work)


def _of_agent(host: Host, profile: Profile, transcripts: Counter[str]) -> AgentSize:
    workspace = profile.home.workspace
    by_prefix: Counter[str] = Counter()
    for item in measured(attachment_folders(workspace)):
        by_prefix[f"{item.path.name.partition('-')[0]}-"] += item.size
    earlier = total(measured(attachment_folders(workspace, FIRST_RELEASES_NAME)))
    guests = guests_folder(host.paths, profile.home.id).glob("*")
    scratch = Counter({item.path: item.size for item in measured(guests)})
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
