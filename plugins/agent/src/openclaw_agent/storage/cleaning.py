"""Deleting a conversation's attachments, and holding all conversations to `session.storage`."""

import asyncio
import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from openclaw import ClawError, Host
from openclaw_agent.profiles import AgentProfile, AgentProfiles
from openclaw_agent.sessions.entries import MessageEntry, newest_first
from openclaw_agent.sessions.locations import guests_folder, transcript_path
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.sessions.transcript import strip_pictures
from openclaw_agent.settings import StorageRules
from openclaw_agent.storage import usage
from openclaw_commons.attachments import folder_prefix

log = logging.getLogger(__name__)

_NODE_TOOLS = ("nodes", "dispatch_multi_node_agent")
_SAVED_BY_THEM = re.compile(r'(?:"savedAt": "|which is saved at )attachments/([0-9a-f]{8})/')


class StorageCleaner:
    """Deletes the oldest files, or their pictures, to stay within `session.storage`."""

    def __init__(self, host: Host, store: AgentStore, profiles: AgentProfiles) -> None:
        self.lock = asyncio.Lock()
        """Held while a transcript is rewritten or deleted, so that none comes back."""
        self._host, self._store, self._profiles = host, store, profiles
        self._stripped: set[Path] = set()

    async def sweep(self) -> None:
        for profile in self._profiles.all().values():
            rules = self._profiles.settings.session.storage
            try:
                await asyncio.to_thread(self._bound_attachments, profile, rules)
                await self._bound_transcripts(profile, rules)
            except (ClawError, OSError) as error:
                log.warning("agent %s may exceed session.storage: %s", profile.home.id, error)

    def _bound_attachments(self, profile: AgentProfile, rules: StorageRules) -> None:
        """The guests have a limit of their own, so that none can push the owner's files out."""
        _trim(usage.attachment_folders(profile.home.workspace), rules.attachments_mb)
        guests = guests_folder(self._host.paths, profile.home.id).glob("*")
        theirs = (folder for each in guests for folder in usage.attachment_folders(each))
        _trim(theirs, rules.guest_attachments_mb)

    async def _bound_transcripts(self, profile: AgentProfile, rules: StorageRules) -> None:
        former = await self._store.former_of_agent(profile.home.id)
        paths = [transcript_path(self._host.paths, key, id) for key, id in former]
        items = await asyncio.to_thread(usage.measure, paths)
        excess = usage.total(items) - rules.old_transcripts_mb * 2**20
        for item in items:
            if excess > 0 and item.path not in self._stripped:
                async with self.lock:
                    excess -= await asyncio.to_thread(strip_pictures, item.path)
                self._stripped.add(item.path)
        if rules.delete_old_transcripts:
            await asyncio.to_thread(_trim, paths, rules.old_transcripts_mb)


def delete_attachments(workspace: Path, key: str, transcripts: Iterable[Path]) -> None:
    """Delete what a conversation received, before and after its resets. This blocks."""
    prefix = folder_prefix(key)
    folders = [f for f in usage.attachment_folders(workspace) if f.name.startswith(prefix)]
    if unsorted := usage.attachment_folders(workspace, usage.OLD_FOLDER_NAME):
        names = {name for each in transcripts for name in _old_folder_names(each)}
        folders += (each for each in unsorted if each.name in names)
    try:
        for folder in folders:
            shutil.rmtree(folder)
    except OSError as error:
        raise ClawError(f"an attachment cannot be deleted: {error}") from None


def _old_folder_names(transcript: Path) -> Iterator[str]:
    """Release 0.1.0 named a folder for its message's id, or at random for a node's file."""
    for entry, _ in newest_first(transcript):
        if not isinstance(entry, MessageEntry):
            continue
        if entry.inbound_id:
            yield sha256(entry.inbound_id.encode()).hexdigest()[:8]
        elif entry.message.role == "toolResult" and entry.message.tool_name in _NODE_TOOLS:
            yield from _SAVED_BY_THEM.findall(entry.message.text)


def _trim(paths: Iterable[Path], limit_mb: float) -> None:
    """Delete the oldest until the rest is within the limit."""
    items = usage.measure(paths)
    excess, freed = usage.total(items) - limit_mb * 2**20, 0
    for item in items:
        if freed >= excess:
            break
        if item.path.is_dir():
            shutil.rmtree(item.path, ignore_errors=True)
        else:
            item.path.unlink(missing_ok=True)
        freed += item.size
    if freed:
        size = usage.megabytes(freed)
        log.info("%s of old files were deleted, to stay within session.storage", size)
