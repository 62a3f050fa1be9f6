"""Brings what release 0.1.0 put in the workspace of all installs into this install's own."""

from __future__ import annotations

import logging

from openclaw import lazy_imports
from openclaw_memory_honcho.client import (
    MAX_BATCH,
    PERMANENT_STATUSES,
    SHARED_WORKSPACE,
    HonchoClient,
    HonchoRequestError,
    open_chat,
)
from openclaw_memory_honcho.store import HonchoStore

with lazy_imports():
    from honcho import Session  # type: ignore[import-untyped]
    from honcho.api_types import MessageCreateParams  # type: ignore[import-untyped]

log = logging.getLogger(__name__)


async def leave_shared_workspace(store: HonchoStore, client: HonchoClient) -> None:
    """Copy the conversations. They are not moved: a backup from before the upgrade needs them."""
    if client.settings.workspace_id or not await store.has_shared_sessions():
        return
    await store.discard_shared_notes()  # The index of a new workspace uploads them again.
    for session in await store.conversations_to_copy():
        if not client.settings.shares_conversations:
            return
        # This shows that the server works, so a refusal after it is about this conversation.
        async with client.use() as sdk:
            copied = (await (await sdk.aio.session(session)).aio.messages(size=1)).total
        try:
            while count := await _copy_batch(client, session, copied):
                copied += count
        except HonchoRequestError as failure:
            if failure.status not in PERMANENT_STATUSES:
                raise
            log.warning("%s; %s is not copied to this install's workspace", failure, session)
        await store.mark_copied(session)


async def _copy_batch(client: HonchoClient, session: str, start: int) -> int:
    """Copy some of the messages from number `start` on, and return how many."""
    full_pages, offset = divmod(start, MAX_BATCH)
    async with client.use(workspace=SHARED_WORKSPACE) as sdk:
        page = await Session(session, sdk).aio.messages(page=full_pages + 1, size=MAX_BATCH)
    if not (messages := page.items[offset:]):
        return 0
    same = ("peer_id", "content", "created_at", "metadata")
    copies = [MessageCreateParams(**{name: getattr(m, name) for name in same}) for m in messages]
    users = {each.metadata.get("user") for each in messages}
    async with client.use() as sdk:
        chat = await open_chat(
            sdk, session, {each.peer_id: each.peer_id in users for each in messages}
        )
        await chat.aio.add_messages(copies)
    return len(copies)
