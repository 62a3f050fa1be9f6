"""All of the plugin's SQL. The file is made at the first write, so most gateways have none."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import TypeVar

from openclaw import Host, Outcome, Receipt, ServiceKey, SessionInfo, SessionQuery
from openclaw_commons.database import Database
from openclaw_nodes.records import BlobRecord, Consent, Placement, RemoteRun

T = TypeVar("T")

FILE = "nodes.sqlite"

MIGRATIONS = [
    """
    CREATE TABLE placements (
        account TEXT NOT NULL,
        key TEXT NOT NULL,
        conversation TEXT NOT NULL,
        updated_at INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (account, key)
    );
    CREATE INDEX placements_by_use ON placements (account, updated_at);
    CREATE INDEX placements_by_conversation ON placements (conversation);
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY,
        account TEXT NOT NULL,
        id TEXT NOT NULL,
        session_key TEXT NOT NULL,
        receipt TEXT NOT NULL,
        ticket TEXT,
        outcome TEXT,
        ended_at INTEGER,
        UNIQUE (account, id)
    );
    CREATE INDEX runs_by_end ON runs (ended_at);
    CREATE TABLE blobs (
        id TEXT PRIMARY KEY,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        mime_type TEXT NOT NULL,
        size INTEGER NOT NULL,
        store TEXT NOT NULL,
        is_stored INTEGER NOT NULL,
        expires_at INTEGER NOT NULL
    );
    CREATE INDEX blobs_by_account ON blobs (account);
    CREATE TABLE signing_key (key BLOB NOT NULL);
    INSERT INTO signing_key VALUES (randomblob(32))
    """,
    """
    CREATE TABLE consents (
        account TEXT NOT NULL,
        node_id TEXT NOT NULL,
        display_name TEXT NOT NULL,
        description TEXT NOT NULL,
        user_id TEXT NOT NULL,
        granted_at_ms INTEGER NOT NULL,
        PRIMARY KEY (account, node_id)
    );
    CREATE TABLE verdicts (
        conversation TEXT NOT NULL,
        subject TEXT NOT NULL,
        instead TEXT,
        at INTEGER NOT NULL,
        PRIMARY KEY (conversation, subject)
    )
    """,
    """
    CREATE TABLE blob_uses (conversation TEXT, id TEXT, PRIMARY KEY (conversation, id))
        WITHOUT ROWID;
    CREATE INDEX blob_uses_by_id ON blob_uses (id)
    """,
]


class NodeStore:
    """Stores placements, remote runs, consents, guards' verdicts and the records of files.

    Each method is one transaction, and raises `StorageError` if the storage fails.
    """

    def __init__(self, path: Path, cleanups: AsyncExitStack) -> None:
        self.in_use = asyncio.Event()
        """Set once the store may hold something."""
        self._path, self._cleanups = path, cleanups
        self._database: Database | None = None
        self._open_lock = asyncio.Lock()

    async def placement(self, account: str, key: str) -> Placement | None:
        return await self._placement("account = ? AND key = ?", account, key)

    async def placement_of_conversation(self, conversation: str) -> Placement | None:
        return await self._placement("conversation = ?", conversation)

    async def session_keys(self, account: str) -> set[str]:
        rows = await self._query("SELECT key FROM placements WHERE account = ?", account)
        return {key for (key,) in rows}

    async def count_placements(self, account: str) -> int:
        rows = await self._query("SELECT count(*) FROM placements WHERE account = ?", account)
        return rows[0][0] if rows else 0

    async def search_sessions(
        self, account: str, query: SessionQuery, now: int, *, placed_only: bool
    ) -> tuple[list[SessionInfo], int]:
        """Return the latest matches, and how many there are in all."""
        rows = await self._query(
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
            account,
            now - query.active_minutes * 60_000 if query.active_minutes else 0,
            placed_only,
            *(query.agent_id or None, query.session_id or None, query.label or None),
            *(query.spawned_by or None, query.search or None, max(query.limit, 1)),
        )
        found = [SessionInfo.model_validate_json(session) for session, _ in rows[: query.limit]]
        return found, rows[0][1] if rows else 0

    async def save_placement(self, placement: Placement) -> None:
        await self._insert(lambda db: _save_placement(db, placement))

    async def delete_placement(self, account: str, key: str) -> None:
        """Its runs lose their texts but keep their ids, so that a late retry still runs nothing."""

        def work(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM placements WHERE account = ? AND key = ?", (account, key))
            db.execute(
                "UPDATE runs SET outcome = json_remove(outcome, '$.texts')"
                " WHERE account = ? AND session_key = ?",
                (account, key),
            )

        await self._update(work)

    async def run_ids(self, account: str) -> set[str]:
        return {id for (id,) in await self._query("SELECT id FROM runs WHERE account = ?", account)}

    async def receipt(self, account: str, run_id: str) -> Receipt | None:
        """Return the receipt that a repeat of the message gets, with its outcome if it has one."""
        find = "SELECT receipt, outcome FROM runs WHERE account = ? AND id = ?"
        if not (rows := await self._query(find, account, run_id)):
            return None
        [(receipt, outcome)] = rows
        ended = outcome and Outcome.model_validate_json(outcome)
        return Receipt.model_validate_json(receipt).replace(is_duplicate=True, outcome=ended)

    async def unfinished_runs(self) -> list[RemoteRun]:
        """Return them in the order in which they were added."""
        rows = await self._query("SELECT ticket FROM runs WHERE ended_at IS NULL ORDER BY position")
        return [RemoteRun.model_validate_json(record) for (record,) in rows]

    async def add_run(self, record: RemoteRun, receipt: Receipt, placement: Placement) -> bool:
        """Store a run and its placement. If its id is taken, store nothing and return False."""

        def work(db: sqlite3.Connection) -> bool:
            run, stored = record.run, record.model_dump_json(exclude_unset=True)
            is_new = db.execute(
                "INSERT OR IGNORE INTO runs (account, id, session_key, receipt, ticket)"
                " VALUES (?,?,?,?,?)",
                (run.caller.account, run.id, run.session_key, receipt.model_dump_json(), stored),
            ).rowcount
            if is_new:
                _save_placement(db, placement)
            return bool(is_new)

        return await self._insert(work)

    async def finish_run(
        self, record: RemoteRun, outcome: Outcome, reported: SessionInfo | None
    ) -> None:
        """Store a run's outcome, and the node's report unless the conversation moved or is gone."""
        run, now = record.run, outcome.ended_at

        def work(db: sqlite3.Connection) -> None:
            db.execute(
                "UPDATE runs SET ticket = NULL, outcome = ?, ended_at = ?"
                " WHERE account = ? AND id = ? AND ended_at IS NULL",
                (outcome.model_dump_json(exclude_none=True), now, run.caller.account, run.id),
            )
            find = "SELECT record FROM placements WHERE conversation = ?"
            if reported and (row := db.execute(find, (record.errand.conversation,)).fetchone()):
                placement = Placement.model_validate_json(row[0])
                _save_placement(db, placement.as_reported(reported, now))

        await self._update(work)

    async def delete_runs(self, ended_before: int) -> list[tuple[str, str]]:
        """Return the account and id of each run that was deleted."""

        def work(db: sqlite3.Connection) -> list[tuple[str, str]]:
            rows = db.execute("SELECT account, id FROM runs WHERE ended_at < ?", (ended_before,))
            deleted = [(account, id) for account, id in rows]
            db.execute("DELETE FROM runs WHERE ended_at < ?", (ended_before,))
            return deleted

        return await self._update(work) or []

    async def consents(self, account: str) -> list[Consent]:
        find = "SELECT * FROM consents WHERE account = ? ORDER BY granted_at_ms"
        return [Consent(**row) for row in await self._query(find, account)]

    async def save_consent(self, account: str, consent: Consent) -> None:
        insert = (
            "REPLACE INTO consents"
            " VALUES (:account, :node_id, :display_name, :description, :user_id, :granted_at_ms)"
        )
        await self._insert(lambda db: db.execute(insert, dict(consent, account=account)).rowcount)

    async def delete_consent(self, account: str, node_id: str) -> None:
        await self._execute(
            "DELETE FROM consents WHERE account = ? AND node_id = ?", account, node_id
        )

    async def verdicts(self, conversation: str) -> dict[str, str | None]:
        """Return by subject what to show instead, or None for a pass."""
        find = "SELECT subject, instead FROM verdicts WHERE conversation = ?"
        return dict(map(tuple, await self._query(find, conversation)))

    async def save_verdicts(
        self, conversation: str, new: Mapping[str, str | None], now: int
    ) -> None:
        insert = "REPLACE INTO verdicts VALUES (?,?,?,?)"
        if rows := [(conversation, *verdict, now) for verdict in new.items()]:
            await self._insert(lambda db: db.executemany(insert, rows).rowcount)

    async def delete_verdicts(self, conversation: str) -> None:
        await self._execute("DELETE FROM verdicts WHERE conversation = ?", conversation)

    async def delete_passes(self, before: int) -> None:
        await self._execute("DELETE FROM verdicts WHERE instead IS NULL AND at < ?", before)

    async def blob(self, id: str, now: int) -> BlobRecord | None:
        rows = await self._query("SELECT * FROM blobs WHERE id = ? AND expires_at > ?", id, now)
        return BlobRecord(**rows[0]) if rows else None

    async def expired_blobs(self, now: int) -> list[BlobRecord]:
        rows = await self._query("SELECT * FROM blobs WHERE expires_at <= ?", now)
        return [BlobRecord(**row) for row in rows]

    async def add_blob(self, blob: BlobRecord, now: int, *, quota: int, min_size: int) -> bool:
        """Return False if its account would pass `quota`. A file counts as `min_size` or more."""

        def work(db: sqlite3.Connection) -> bool:
            add = (
                "INSERT INTO blobs"
                " SELECT :id, :account, :name, :mime_type, :size, :store, :is_stored, :expires_at"
                " WHERE :quota >= :size + (SELECT total(max(size, :min_size)) FROM blobs"
                " WHERE account = :account AND expires_at > :now)"
            )
            return db.execute(add, dict(blob, now=now, quota=quota, min_size=min_size)).rowcount > 0

        return await self._insert(work)

    async def mark_blob_stored(self, id: str, expires_at: int) -> None:
        await self._execute(
            "UPDATE blobs SET is_stored = 1, expires_at = ? WHERE id = ?", expires_at, id
        )

    async def delete_blob(self, id: str) -> None:
        def work(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM blob_uses WHERE id = ?", (id,))
            db.execute("DELETE FROM blobs WHERE id = ?", (id,))

        await self._update(work)

    async def add_blob_uses(self, conversation: str, account: str, ids: Iterable[str]) -> None:
        """Tie files to a conversation, which deletes them with it. Other accounts' are skipped."""
        add = "REPLACE INTO blob_uses SELECT ?, id FROM blobs WHERE id = ? AND account = ?"
        if rows := [(conversation, id, account) for id in ids]:
            await self._update(lambda db: db.executemany(add, rows).rowcount)

    async def move_blob_uses(self, old: str, new: str) -> None:
        move = "UPDATE OR REPLACE blob_uses SET conversation = ? WHERE conversation = ?"
        await self._execute(move, new, old)

    async def release_blobs(self, conversation: str) -> bool:
        """Expire the files that only this conversation used. Return whether there were any."""

        def work(db: sqlite3.Connection) -> bool:
            expired = db.execute(
                "UPDATE blobs SET expires_at = 0"
                " WHERE id IN (SELECT id FROM blob_uses WHERE conversation = ?1) AND NOT EXISTS"
                " (SELECT 1 FROM blob_uses WHERE id = blobs.id AND conversation != ?1)",
                (conversation,),
            )
            db.execute("DELETE FROM blob_uses WHERE conversation = ?", (conversation,))
            return expired.rowcount > 0

        return bool(await self._update(work))

    async def signing_key(self) -> bytes:
        """Return the secret that signs URLs. Asking for it puts the store in use."""
        await self._open()
        return bytes((await self._query("SELECT key FROM signing_key"))[0][0])

    async def _placement(self, where: str, *values: object) -> Placement | None:
        rows = await self._query(f"SELECT record FROM placements WHERE {where}", *values)
        return Placement.model_validate_json(rows[0][0]) if rows else None

    async def _open(self) -> Database:
        async with self._open_lock:
            if self._database is None:
                database = Database(self._path, MIGRATIONS)
                self._database = await self._cleanups.enter_async_context(database)
                self.in_use.set()
            return self._database

    async def _insert(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await (await self._open()).write(work)

    # These three find nothing to read or change while there is no file, and do not make one.

    async def _query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return await self._database.query(sql, *values) if self._database else []

    async def _update(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        return await self._database.write(work) if self._database else None

    async def _execute(self, sql: str, *values: object) -> None:
        await self._update(lambda db: db.execute(sql, values).rowcount)


STORE = ServiceKey[NodeStore]("node-store")


@asynccontextmanager
async def open_store(host: Host) -> AsyncIterator[NodeStore]:
    async with AsyncExitStack() as cleanups:
        store = NodeStore(path := host.paths.data / FILE, cleanups)
        if await asyncio.to_thread(path.exists):
            await store._open()
        yield store


async def blob_totals(host: Host) -> list[tuple[str, int, float]]:
    """Return each blob store's name, files and bytes. It only reads, and needs no started host."""

    def read() -> list[tuple[str, int, float]]:
        totals = "SELECT store, count(*), total(size) FROM blobs WHERE is_stored GROUP BY store"
        address = f"{(host.paths.data / FILE).as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute(totals).fetchall()

    try:
        return await asyncio.to_thread(read)
    except sqlite3.Error:  # There is no file yet, or the check of the stores reports its damage.
        return []


def _save_placement(db: sqlite3.Connection, placement: Placement) -> None:
    session, record = placement.session, placement.model_dump_json(exclude_none=True)
    db.execute(
        "REPLACE INTO placements VALUES (?,?,?,?,?)",
        (placement.caller.account, session.key, placement.conversation, session.updated_at, record),
    )
