"""Where each conversation runs, and what was last heard of it."""

from __future__ import annotations

import secrets
import sqlite3
from hashlib import sha256
from typing import Any, Self
from uuid import uuid4

from pydantic import Field

from openclaw import Caller, ClawError, SessionInfo, SessionQuery, Value
from openclaw_commons.text import one_line
from openclaw_nodes.records import Records
from openclaw_nodes.wire import Errand, NodeInfo, Task

MAX_REPORT_CHARS = 4096
MAX_FORMER_NODES = 32

MAX_PER_ACCOUNT = 10_000

_THE_NODES_TO_SAY = {
    "session_id",
    "title",
    "options",
    "started_at",
    "provider",
    "model",
    "usage",
    "context_tokens",
}


class Placement(Value):
    caller: Caller
    session: SessionInfo
    node: NodeInfo | None = None
    """None before its first message, and after a move to the gateway's own agent."""
    former_nodes: tuple[NodeInfo, ...] = ()
    """Where it has left a transcript behind."""
    agent_on_node: str | None = None
    known_reader: str | None = None
    """The owner of its node, as the caller accepted. None after a reset, or from release 0.1.0."""
    seed: str = Field(default_factory=lambda: secrets.token_hex(16), repr=False)

    @classmethod
    def new(cls, caller: Caller, key: str, now: int) -> Self:
        session = SessionInfo(
            key=key,
            session_id=str(uuid4()),
            agent_id=key.split(":")[1],
            user_id=caller.user_id,
            source_channel=caller.source_channel,
            is_claimed=False,
            started_at=now,
            updated_at=now,
        )
        return cls(caller=caller, session=session)

    @property
    def conversation(self) -> str:
        """Its name on its node. No other node can work it out, and a move back finds it again."""
        return sha256(f"{self.seed}{self.node and self.node.node_id}".encode()).hexdigest()[:32]

    @property
    def nodes(self) -> tuple[NodeInfo, ...]:
        """All that have had a part of it."""
        return (*self.former_nodes, self.node) if self.node else self.former_nodes

    def errand(self, task: Task, **fields: Any) -> Errand:
        return Errand(
            task=task, conversation=self.conversation, agent_id=self.agent_on_node, **fields
        )

    def with_session(self, **changes: Any) -> Self:
        return self.replace(session=self.session.replace(**changes))

    def moved_to(self, node: NodeInfo | None) -> Self:
        node_id = node.node_id if node else None
        former = [each for each in self.nodes if each.node_id != node_id][-MAX_FORMER_NODES:]
        moved = self.replace(node=node, former_nodes=tuple(former))
        return moved.with_session(target_node_id=node_id)

    def as_reported(self, theirs: SessionInfo, now: int) -> Self:
        theirs = theirs.replace(title=one_line(theirs.title, 80))
        if len(theirs.model_dump_json(include=_THE_NODES_TO_SAY)) > MAX_REPORT_CHARS:
            return self.with_session(updated_at=now)
        news = {name: getattr(theirs, name) for name in _THE_NODES_TO_SAY}
        return self.with_session(**news, updated_at=now)


class Placements:
    def __init__(self, records: Records, owner_keys: set[str]) -> None:
        self._records, self._owner_keys = records, owner_keys

    async def load_index(self) -> None:
        rows = await self._records.query("SELECT key FROM placements WHERE account = 'owner'")
        self._owner_keys.update(key for (key,) in rows)

    async def begin(self, caller: Caller, key: str, now: int) -> Placement:
        count = "SELECT count(*) FROM placements WHERE account = ?"
        kept = await self._records.query(count, caller.account) if caller.has_account else []
        if kept and kept[0][0] >= MAX_PER_ACCOUNT:
            raise ClawError(f"an account keeps {MAX_PER_ACCOUNT:,} conversations; delete some")
        if caller.account == "owner":
            self._owner_keys.add(key)
        return Placement.new(caller, key, now)

    async def get(self, caller: Caller, key: str) -> Placement | None:
        return await self._one("account = ? AND key = ?", caller.account, key)

    async def of_conversation(self, conversation: str) -> Placement | None:
        return await self._one("conversation = ?", conversation)

    async def save(self, placement: Placement) -> None:
        await (await self._records.database()).write(lambda each: write(each, placement))

    async def delete(self, caller: Caller, key: str) -> None:
        def work(connection: sqlite3.Connection) -> None:
            whose = (caller.account, key)
            connection.execute("DELETE FROM placements WHERE account = ? AND key = ?", whose)
            # The ids stay, so that a late retry still runs nothing.
            connection.execute(
                "UPDATE runs SET outcome = json_remove(outcome, '$.texts')"
                " WHERE account = ? AND session_key = ?",
                whose,
            )

        await (await self._records.database()).write(work)
        if caller.account == "owner":
            self._owner_keys.discard(key)

    async def search(
        self, caller: Caller, query: SessionQuery, now: int, *, placed_only: bool
    ) -> tuple[list[SessionInfo], int]:
        rows = await self._records.query(
            """
            SELECT session, count(*) OVER () FROM (
                SELECT *, json_extract(record, '$.session') AS session
                FROM placements WHERE account = ?1 AND updated_at >= ?2
            )
            WHERE (NOT ?3 OR json_extract(session, '$.targetNodeId') IS NOT NULL)
              AND (?4 IS NULL OR json_extract(session, '$.agentId') = lower(?4))
              AND (?5 IS NULL OR json_extract(session, '$.sessionId') = ?5)
              AND (?6 IS NULL OR json_extract(session, '$.options.label') = ?6)
              AND (?7 IS NULL OR json_extract(session, '$.spawnedBy') = ?7)
              AND (?8 IS NULL OR instr(
                  lower(key || json_extract(session, '$.title', '$.options.label')), lower(?8)))
            ORDER BY updated_at DESC LIMIT ?9
            """,
            caller.account,
            now - query.active_minutes * 60_000 if query.active_minutes else 0,
            placed_only,
            *(query.agent_id or None, query.session_id or None, query.label or None),
            *(query.spawned_by or None, query.search or None, max(query.limit, 1)),
        )
        found = [SessionInfo.model_validate_json(session) for session, _ in rows[: query.limit]]
        return found, rows[0][1] if rows else 0

    async def _one(self, test: str, *values: object) -> Placement | None:
        rows = await self._records.query(f"SELECT record FROM placements WHERE {test}", *values)
        return Placement.model_validate_json(rows[0][0]) if rows else None


def write(connection: sqlite3.Connection, placement: Placement) -> None:
    session, record = placement.session, placement.model_dump_json(exclude_none=True)
    connection.execute(
        "INSERT OR REPLACE INTO placements VALUES (?,?,?,?,?)",
        (placement.caller.account, session.key, placement.conversation, session.updated_at, record),
    )


def note_report(
    connection: sqlite3.Connection, conversation: str, theirs: SessionInfo, now: int
) -> None:
    """It is void if the conversation has meanwhile been moved or deleted."""
    find = "SELECT record FROM placements WHERE conversation = ?"
    if row := connection.execute(find, (conversation,)).fetchone():
        write(connection, Placement.model_validate_json(row[0]).as_reported(theirs, now))
