"""What a chat has seen of each unfinished run, so that its final reply repeats nothing."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from typing import NamedTuple

from openclaw import Address, Upload
from openclaw_messaging.outbound.message import OutboxMessage, QuoteRule
from openclaw_messaging.stores.outbox import chat_key, insert_message, log_failure
from openclaw_messaging.stores.schema import MessagingStore


class ReplyState(NamedTuple):
    """What a run's final reply depends on, apart from its outcome."""

    question_id: str | None
    """The message that started the run, for as long as it is to be quoted."""
    draft_id: str | None
    is_draft_buried: bool
    is_owner_chat: bool
    blocks: list[str]
    tool_texts: list[str]
    """What the `message` tool has sent to this chat."""


class ReplyStore(MessagingStore):
    """Keeps what a chat has seen of an unfinished run, and writes its reply to the outbox."""

    async def unfinished_runs(self) -> set[str]:
        query = "SELECT run_id FROM shown UNION SELECT run_id FROM drafts"
        return {run_id for (run_id,) in await self._database.query(query)}

    async def state(self, run_id: str, to: Address) -> ReplyState:
        return await self._database.read(lambda connection: _state(connection, run_id, to))

    async def last_outbox_seq(self) -> int:
        [(seq,)] = await self._database.query("SELECT coalesce(max(seq), 0) FROM outbox")
        return int(seq)

    def save_question(self, run_id: str, message_id: str) -> None:
        save, now = "INSERT OR IGNORE INTO answering VALUES (?,?,?)", self._clock.now()
        self._database.execute(save, run_id, message_id, now).add_done_callback(log_failure)

    async def save_draft(self, run_id: str, message_id: str, last_outbox_seq: int) -> None:
        save = "INSERT OR REPLACE INTO drafts VALUES (?,?,?,?)"
        await self._database.execute(save, run_id, message_id, last_outbox_seq, self._clock.now())

    async def save_tool_text(self, run_id: str, text: str) -> None:
        save = "INSERT INTO shown VALUES (?, 'tool', ?, ?)"
        await self._database.execute(save, run_id, text, self._clock.now())

    def add_blocks(
        self, key: str, to: Address, message: OutboxMessage, blocks: list[str], quote: QuoteRule
    ) -> None:
        """Queue a streamed part of a reply, and record its blocks as shown."""
        run_id, now = message.run_id, self._clock.now()

        def add(connection: sqlite3.Connection) -> None:
            query = "SELECT max(message_id) FROM answering WHERE run_id = ?"
            quoted = quote.target(connection.execute(query, (run_id,)).fetchone()[0])
            if quoted and quote.mode != "all":
                connection.execute("DELETE FROM answering WHERE run_id = ?", (run_id,))
            if insert_message(connection, now, key, to, message.replace(reply_to_id=quoted)):
                rows = [(run_id, block, now) for block in blocks]
                connection.executemany("INSERT INTO shown VALUES (?, 'block', ?, ?)", rows)

        self._database.write(add).add_done_callback(log_failure)

    def add_reply(
        self,
        run_id: str,
        to: Address,
        compose: Callable[[ReplyState], OutboxMessage],
        files: Sequence[Upload],
    ) -> asyncio.Future[None]:
        """Replace a run's state with its final reply, in one transaction."""
        now = self._clock.now()

        def add(connection: sqlite3.Connection) -> None:
            message = compose(_state(connection, run_id, to))
            for table in ("shown", "drafts", "answering"):
                connection.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
            # Silence is queued too: its key makes an outcome that comes twice harmless.
            insert_message(connection, now, f"reply:{run_id}", to, message, files)

        return self._database.write(add)


def _state(connection: sqlite3.Connection, run_id: str, to: Address) -> ReplyState:
    question_id, draft_id, is_buried, is_owner_chat = connection.execute(
        """SELECT
        (SELECT message_id FROM answering WHERE run_id = ?1),
        (SELECT message_id FROM drafts WHERE run_id = ?1),
        EXISTS (SELECT 1 FROM outbox WHERE seq > (SELECT last_seq FROM drafts WHERE run_id = ?1)
            AND (channel, account, chat) = (?2, ?3, ?4) AND thread IS ?5 AND state != 'cancelled'),
        EXISTS (SELECT 1 FROM owner_chats WHERE (channel, account, chat) = (?2, ?3, ?4))""",
        (run_id, *chat_key(to), to.thread_id),
    ).fetchone()
    shown: dict[str, list[str]] = {"block": [], "tool": []}
    query = "SELECT kind, text FROM shown WHERE run_id = ? ORDER BY rowid"
    for kind, text in connection.execute(query, (run_id,)):
        shown[kind].append(text)
    return ReplyState(question_id, draft_id, bool(is_buried), bool(is_owner_chat), *shown.values())
