"""The agent's SQLite file: the session index, the inbox and standing approvals."""

import sqlite3
from asyncio import Future
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from pydantic import ValidationError

from openclaw import Caller, ClawError, Inbound, Outcome, Paths, Receipt, SessionQuery, Value
from openclaw_agent.profiles import agent_of
from openclaw_agent.sessions.locations import index_path
from openclaw_agent.sessions.session import SessionRecord
from openclaw_commons.database import Database

MIGRATIONS = [
    """
    CREATE TABLE sessions (key TEXT PRIMARY KEY, updated_at INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX sessions_by_use ON sessions (updated_at);
    CREATE TABLE inbox (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session_key TEXT NOT NULL,
        user_id TEXT NOT NULL,
        accepted_at INTEGER NOT NULL,
        message TEXT,
        outcome TEXT
    );
    CREATE INDEX inbox_unfinished ON inbox (position) WHERE outcome IS NULL;
    CREATE TABLE grants (
        id TEXT PRIMARY KEY,
        agent_id TEXT NOT NULL,
        tool TEXT NOT NULL,
        command TEXT NOT NULL,
        granted_at INTEGER NOT NULL
    )
    """,
    # For the health report and the sweep, which would otherwise parse every row at each start.
    """
    CREATE INDEX sessions_by_agent ON sessions (json_extract(record, '$.agentId'), updated_at);
    CREATE INDEX inbox_by_end ON inbox (json_extract(outcome, '$.endedAt'))
        WHERE outcome IS NOT NULL
    """,
    """
    CREATE TABLE former_sessions (key TEXT, id TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID;
    ALTER TABLE inbox ADD COLUMN id_family TEXT NOT NULL DEFAULT ''
    """,
    # It has a row until a new file has been filled from the transcripts.
    """
    CREATE TABLE rebuild_due AS SELECT 1 AS due
        WHERE NOT EXISTS (SELECT 1 FROM sessions) AND NOT EXISTS (SELECT 1 FROM inbox)
    """,
]


class Grant(Value):
    """An "allow always"."""

    id: str
    agent_id: str
    tool: str
    command: str
    granted_at: int


class AgentStore:
    """All SQL of the agent. A call that returns a future is queued at once, awaited or not."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def accept(self, message: Inbound, now: int, session: SessionRecord | None) -> Future[Receipt]:
        """Store a message, with its session if that is new. A known id gets its first receipt."""
        id, key, family = message.id, message.session_key or "", message.id_family

        def work(connection: sqlite3.Connection) -> Receipt:
            text = message.model_dump_json(exclude_none=True)
            added = connection.execute(
                "INSERT INTO inbox (id, session_key, user_id, accepted_at, id_family, message)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                (id, key, message.caller.user_id, now, family, text),
            )
            if added.rowcount:
                if session:
                    _save(connection, session)
                return _receipt(id, key, now, family)
            if earlier := _find_receipt(connection, message.caller, id):
                return earlier
            raise ClawError("that idempotency key is already in use; choose another")

        return self._database.write(work)

    def finish(self, outcomes: Sequence[Outcome], session: SessionRecord | None) -> Future[None]:
        def work(connection: sqlite3.Connection) -> None:
            connection.executemany(
                "UPDATE inbox SET outcome = ?, message = NULL WHERE id = ?",
                [(each.model_dump_json(exclude_none=True), each.run_id) for each in outcomes],
            )
            if session:
                _save(connection, session)

        return self._database.write(work)

    def receipt(self, caller: Caller, run_id: str) -> Future[Receipt | None]:
        return self._database.read(lambda connection: _find_receipt(connection, caller, run_id))

    async def unfinished(self) -> list[tuple[Inbound, int]]:
        rows = await self._database.query(
            "SELECT message, accepted_at FROM inbox WHERE outcome IS NULL ORDER BY position"
        )
        return [(Inbound.model_validate_json(message), accepted) for message, accepted in rows]

    def forget_before(self, moment: int) -> Future[int]:
        return self._database.execute(
            "DELETE FROM inbox WHERE outcome IS NOT NULL"
            " AND json_extract(outcome, '$.endedAt') < ?",
            moment,
        )

    async def session(self, key: str) -> SessionRecord | None:
        rows = await self._database.query("SELECT record FROM sessions WHERE key = ?", key)
        return SessionRecord.model_validate_json(rows[0][0]) if rows else None

    def save(self, session: SessionRecord, *former_ids: str) -> Future[None]:
        return self._database.write(lambda connection: _save(connection, session, *former_ids))

    async def former_ids(self, key: str) -> list[str]:
        """Return the session ids that this key had before its resets."""
        rows = await self._database.query("SELECT id FROM former_sessions WHERE key = ?", key)
        return [id for (id,) in rows]

    async def former_of_agent(self, agent_id: str) -> list[tuple[str, str]]:
        """Return the key and id of each of an agent's sessions that a reset has ended."""
        rows = await self._database.query(
            "SELECT key, id FROM former_sessions WHERE instr(key, ?) = 1", f"agent:{agent_id}:"
        )
        return [(key, id) for key, id in rows]

    async def is_new(self) -> bool:
        return bool(await self._database.query("SELECT 1 FROM rebuild_due"))

    def restore(self, found: Sequence[tuple[SessionRecord, Sequence[str]]]) -> Future[None]:
        """Fill a new index with these sessions, each with its former ids."""

        def work(connection: sqlite3.Connection) -> None:
            for session, former_ids in found:
                _save(connection, session, *former_ids)
            connection.execute("DELETE FROM rebuild_due")

        return self._database.write(work)

    def delete(self, key: str) -> Future[None]:
        def work(connection: sqlite3.Connection) -> None:
            connection.execute("DELETE FROM sessions WHERE key = ?", (key,))
            connection.execute("DELETE FROM former_sessions WHERE key = ?", (key,))
            # The ids stay, so that a late retry still runs nothing.
            connection.execute(
                "UPDATE inbox SET outcome = json_remove(outcome, '$.texts') WHERE session_key = ?",
                (key,),
            )

        return self._database.write(work)

    def search(
        self, caller: Caller, query: SessionQuery, now: int
    ) -> Future[tuple[list[SessionRecord], int]]:
        wanted: dict[str, object] = {
            "agentId": query.agent_id and query.agent_id.lower(),
            "sessionId": query.session_id,
            "options.label": query.label,
            "spawnedBy": query.spawned_by and query.spawned_by.lower(),
        }
        if caller.is_guest:
            wanted |= {"userId": caller.user_id, "kind": "direct", "isGuest": True}
        tests: dict[str, object] = {
            f"json_extract(record, '$.{field}') = ?": value
            for field, value in wanted.items()
            if value
        }
        if query.active_minutes:
            tests["updated_at >= ?"] = now - query.active_minutes * 60_000
        if query.search:
            words = "key || json_extract(record, '$.title', '$.options.label', '$.sessionId')"
            tests[f"instr(lower({words}), lower(?))"] = query.search
        source = f"FROM sessions WHERE {' AND '.join(tests)}" if tests else "FROM sessions"
        values = tuple(tests.values())

        def work(connection: sqlite3.Connection) -> tuple[list[SessionRecord], int]:
            rows = connection.execute(
                f"SELECT record {source} ORDER BY updated_at DESC LIMIT ?", (*values, query.limit)
            )
            sessions = [SessionRecord.model_validate_json(record) for (record,) in rows]
            return sessions, connection.execute(f"SELECT count(*) {source}", values).fetchone()[0]

        return self._database.read(work)

    async def has_grant(self, id: str) -> bool:
        return bool(await self._database.query("SELECT 1 FROM grants WHERE id = ?", id))

    async def add_grant(self, grant: Grant) -> None:
        row = grant.id, grant.agent_id, grant.tool, grant.command, grant.granted_at
        await self._database.execute("INSERT OR IGNORE INTO grants VALUES (?,?,?,?,?)", *row)

    async def grants(self) -> list[Grant]:
        rows = await self._database.query("SELECT * FROM grants ORDER BY granted_at")
        return [Grant(**row) for row in rows]

    async def remove_grant(self, id: str) -> bool:
        return bool(await self._database.execute("DELETE FROM grants WHERE id = ?", id))


@asynccontextmanager
async def open_store(paths: Paths) -> AsyncIterator[AgentStore]:
    async with Database(index_path(paths), MIGRATIONS) as database:
        yield AgentStore(database)


def readable_sessions(paths: Paths) -> list[SessionRecord]:
    """Read the index without changing it, for the doctor. A damaged one is empty. This blocks."""
    try:
        with closing(sqlite3.connect(f"{index_path(paths).as_uri()}?mode=ro", uri=True)) as index:
            rows = index.execute("SELECT record FROM sessions")
            return [SessionRecord.model_validate_json(record) for (record,) in rows]
    except (sqlite3.Error, UnicodeDecodeError, ValidationError):
        return []


def _find_receipt(connection: sqlite3.Connection, caller: Caller, run_id: str) -> Receipt | None:
    """Return the receipt of an accepted message. A guest finds only their own."""
    row = connection.execute(
        "SELECT user_id, outcome, session_key, accepted_at, id_family FROM inbox WHERE id = ?",
        (run_id,),
    ).fetchone()
    if row is None or (caller.is_guest and row["user_id"] != caller.user_id):
        return None
    outcome = row["outcome"] and Outcome.model_validate_json(row["outcome"])
    return _receipt(run_id, *row[2:]).replace(is_duplicate=True, outcome=outcome)


def _receipt(id: str, key: str, at: int, family: str) -> Receipt:
    return Receipt(
        run_id=id, agent_id=agent_of(key), session_key=key, accepted_at=at, id_family=family
    )


def _save(connection: sqlite3.Connection, session: SessionRecord, *former_ids: str) -> None:
    for id in former_ids:
        connection.execute("REPLACE INTO former_sessions VALUES (?, ?)", (session.key, id))
    connection.execute(
        "INSERT INTO sessions VALUES (?1, ?2, ?3)"
        " ON CONFLICT (key) DO UPDATE SET updated_at = ?2, record = ?3",
        (session.key, session.updated_at, session.model_dump_json(exclude_none=True)),
    )
