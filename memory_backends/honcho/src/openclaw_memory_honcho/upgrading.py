"""Brings what release 0.1.0 put in the workspace of all installs into this install's own."""

from __future__ import annotations

import logging
import sqlite3

from openclaw_commons.database import Database
from openclaw_memory_honcho.client import (
    MAX_BATCH,
    NEVER_ACCEPTED,
    SHARED_WORKSPACE,
    Client,
    HonchoFailure,
    open_chat,
)
from openclaw_memory_honcho.store import give_up

log = logging.getLogger(__name__)


async def leave_shared_workspace(store: Database, client: Client) -> None:
    """Conversations are copied, not moved, since a backup from before the upgrade needs them."""
    if client.settings.workspace_id or not await store.query("SELECT 1 FROM shared LIMIT 1"):
        return

    def give_up_notes(connection: sqlite3.Connection) -> None:
        give_up(connection, "notes", "session IN (SELECT session FROM shared)")

    await store.write(give_up_notes)  # The index of a new workspace uploads them anew.
    waiting = "SELECT session FROM chats JOIN shared USING (session) WHERE NOT is_copied"
    for (session,) in await store.query(f"{waiting} ORDER BY chats.rowid"):
        if not client.settings.shares_conversations:
            return
        # This shows the server to be sound, so a refusal after it is about this conversation.
        async with client.use() as sdk:
            copied = (await (await sdk.aio.session(session)).aio.messages(size=1)).total
        try:
            while count := await _copy_batch(client, session, copied):
                copied += count
        except HonchoFailure as failure:
            if failure.status not in NEVER_ACCEPTED:
                raise
            log.warning("%s; %s is not copied to this install's workspace", failure, session)
        await store.execute("UPDATE shared SET is_copied = 1 WHERE session = ?", session)


async def _copy_batch(client: Client, session: str, start: int) -> int:
    """Copy some of the messages from number `start` on, and return how many."""
    from honcho import Session  # type: ignore[import-untyped]
    from honcho.api_types import MessageCreateParams  # type: ignore[import-untyped]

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
