"""`ledger.sqlite`: each message's steps, each day's spend, and the notices that were sent."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from sqlite3 import Connection, Row

from pydantic_core import to_json

from openclaw import Paths
from openclaw_commons.database import Database
from openclaw_commons.text import well_formed
from openclaw_ledger.days import earliest_current_day, utc_day_before
from openclaw_ledger.records import OWNER, Amount, MessageInfo, SpendKey, StoredMessage, StoredStep
from openclaw_ledger.settings import Retention

MAX_STEPS = 200
"""The trigger `without_its_middle` holds this limit."""
STEPS_PER_MESSAGE = 12
"""On average. Past that, the oldest messages go before there are `maxMessages` of them."""
MAX_SPEND_KEYS_PER_DAY = 500
SPEND_DAYS = 400
OTHER = "(other)"

_FILE = "ledger.sqlite"

MIGRATIONS = (
    """
    CREATE TABLE stories (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT NOT NULL, id TEXT NOT NULL,
        at INTEGER NOT NULL, channel TEXT, sender TEXT, agent TEXT, session TEXT, text TEXT,
        from_system INTEGER, is_taken INTEGER NOT NULL, steps INTEGER NOT NULL,
        tokens INTEGER NOT NULL, cost REAL NOT NULL, unpriced INTEGER NOT NULL,
        UNIQUE (account, id)
    );
    CREATE INDEX stories_by_account ON stories (account, seq);
    CREATE TABLE steps (
        story INTEGER NOT NULL, number INTEGER NOT NULL, at INTEGER NOT NULL,
        stage TEXT NOT NULL, text TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (story, number)
    ) WITHOUT ROWID;
    CREATE TRIGGER with_its_steps AFTER DELETE ON stories
        BEGIN DELETE FROM steps WHERE story = old.seq; END;
    -- How a long story began and how it ended tell the most.
    CREATE TRIGGER without_its_middle AFTER INSERT ON steps WHEN new.number > 200
        BEGIN DELETE FROM steps WHERE story = new.story AND number = new.number - 100; END;

    CREATE TABLE spend (
        day TEXT, account TEXT, agent TEXT, channel TEXT, model TEXT, node TEXT, unattended INTEGER,
        calls INTEGER, input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER,
        cost REAL, unpriced INTEGER,
        PRIMARY KEY (day, account, agent, channel, model, node, unattended)
    ) WITHOUT ROWID;
    CREATE TABLE notices (day TEXT, about TEXT, PRIMARY KEY (day, about)) WITHOUT ROWID;
    """,
    # Only of the latest day can a time be recovered: that of the last call that a story has.
    """
    ALTER TABLE spend RENAME TO by_name;
    CREATE TABLE spend (
        day TEXT, account TEXT, agent TEXT, channel TEXT, model TEXT, node TEXT, unattended INTEGER,
        until INTEGER, at INTEGER,
        calls INTEGER, input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER,
        cost REAL, unpriced INTEGER,
        PRIMARY KEY (day, account, agent, channel, model, node, unattended, until)
    ) WITHOUT ROWID;
    INSERT INTO spend SELECT
        day, account, agent, channel, model, node, unattended,
        coalesce(day < last_day, 0), coalesce(iif(day = last_day, last_call / 1000, 0), 0),
        calls, input, output, cache_read, cache_write, cost, unpriced
    FROM by_name,
        (SELECT max(day) AS last_day FROM by_name WHERE agent != '' OR node != ''),
        (SELECT max(at) AS last_call FROM steps WHERE stage = 'model' AND data LIKE '%"input":%');
    DROP TABLE by_name;
    """,
)

_UPSERT_STORY = f"""
    INSERT INTO stories VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT DO UPDATE SET
    {", ".join(f"{name} = coalesce({name}, excluded.{name})" for name in MessageInfo._fields)},
    is_taken = is_taken OR excluded.is_taken, steps = steps + excluded.steps,
    tokens = tokens + excluded.tokens, cost = cost + excluded.cost,
    unpriced = unpriced + excluded.unpriced
"""
_INSERT_STEP = """
    INSERT INTO steps SELECT seq, steps - ?, ?, ?, ?, ? FROM stories WHERE account = ? AND id = ?
"""
_UPSERT_SPEND = f"""
    INSERT INTO spend VALUES ({",".join("?" * 16)}) ON CONFLICT DO UPDATE SET
    at = max(at, excluded.at),
    {", ".join(f"{name} = {name} + excluded.{name}" for name in vars(Amount()))}
"""
_MATCHES = """
    account = :account AND (:search = '' OR :search IN (id, sender, session)
    OR substr(id, -length(:search) - 1) = ':' || :search OR instr(id, :search) = 1
    OR substr(id, -length(:search) - 1) = '-' || :search
    OR substr(sender, -length(:search) - 1) = ':' || :search
    OR instr(folded(text), folded(:search)))
"""


async def has_store(paths: Paths) -> bool:
    """Whether anything has ever been recorded here. It creates nothing."""
    return await asyncio.to_thread((paths.data / _FILE).exists)


@asynccontextmanager
async def open_store(paths: Paths) -> AsyncIterator[LedgerStore]:
    async with Database(paths.data / _FILE, MIGRATIONS) as database:
        yield LedgerStore(database)


class LedgerStore:
    """The ledger's storage. Each method is one transaction, and may raise `StorageError`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def write(
        self,
        messages: Sequence[StoredMessage],
        spend: Mapping[SpendKey, Amount],
        notices: Collection[tuple[str, str]],
        deleted_sessions: Mapping[str, int],
        *,
        prune_to: Retention | None,
        now_ms: int,
    ) -> None:
        """Add steps, totals and notices to those stored, and then prune if asked to.

        `deleted_sessions` has times by session key: the owner's earlier messages lose their text.
        """

        def write(connection: Connection) -> None:
            _add_messages(connection, messages)
            for key, amount in spend.items():
                _add_spend(connection, key, amount)
            connection.executemany("INSERT OR IGNORE INTO notices VALUES (?,?)", notices)
            forget = "UPDATE stories SET text = '' WHERE account = ? AND session = ? AND at < ?"
            for session, at in deleted_sessions.items():
                connection.execute(forget, (OWNER, well_formed(session), at))
            if prune_to:
                _prune(connection, prune_to, now_ms)

        await self._database.write(write)

    async def messages(self, account: str, ids: Collection[str]) -> dict[str, StoredMessage]:
        """Return those of an account's messages that exist, by id."""

        def read(connection: Connection) -> dict[str, StoredMessage]:
            sql = "SELECT * FROM stories WHERE account = ? AND id = ?"
            return {
                id: _message(connection, row)
                for id in ids
                if (row := connection.execute(sql, (account, well_formed(id))).fetchone())
            }

        return await self._database.read(read)

    async def search(
        self, account: str, search: str, limit: int, *, people_first: bool = False
    ) -> list[StoredMessage]:
        """Return an account's newest messages that match by id, sender, session or text.

        An id also matches by its start, and an id or a sender by its last part. Text matches in
        any case. With `people_first`, the system's own messages come after all others.
        """
        order = "coalesce(from_system, 0), seq DESC" if people_first else "seq DESC"
        sql = f"SELECT * FROM stories WHERE {_MATCHES} ORDER BY {order} LIMIT :limit"
        search = well_formed(" ".join(search.split()))

        def read(connection: Connection) -> list[StoredMessage]:
            connection.create_function("folded", 1, lambda text: (text or "").casefold())
            rows = connection.execute(sql, {"account": account, "search": search, "limit": limit})
            return [_message(connection, row) for row in rows.fetchall()]

        return await self._database.read(read)

    async def spend_since(self, day: str) -> list[tuple[SpendKey, Amount]]:
        def read(connection: Connection) -> list[tuple[SpendKey, Amount]]:
            rows = connection.execute("SELECT * FROM spend WHERE day >= ?", (day,))
            return [(SpendKey(*row[:9]), Amount(*row[9:])) for row in rows]

        return await self._database.read(read)

    async def payers(self) -> set[str]:
        """Return the accounts that have spent anything."""
        return {row[0] for row in await self._database.query("SELECT DISTINCT account FROM spend")}

    async def notices(self) -> list[tuple[str, str]]:
        """Return the day and the subject of each recent notice to the owner."""
        return [(day, about) for day, about in await self._database.query("SELECT * FROM notices")]


def _message(connection: Connection, row: Row) -> StoredMessage:
    sql = "SELECT number, at, stage, text, data FROM steps WHERE story = ? ORDER BY number"
    steps = [
        StoredStep(number, at, stage, text, json.loads(data))
        for number, at, stage, text, data in connection.execute(sql, (row["seq"],))
    ]
    info = MessageInfo._make(row[name] for name in MessageInfo._fields)
    totals = row["tokens"], row["cost"], row["unpriced"]
    return StoredMessage(row["account"], row["id"], row["at"], info, *totals, steps)


def _add_messages(connection: Connection, messages: Sequence[StoredMessage]) -> None:
    """Use few statements, since each takes the interpreter from the event loop for a moment."""
    story_rows, step_rows = [], []
    for account, id, at, info, tokens, cost, unpriced, steps in messages:
        is_taken = any(step.stage in ("accepted", "started") for step in steps)
        story_rows.append((account, id, at, *info, is_taken, len(steps), tokens, cost, unpriced))
        step_rows += [
            (len(steps) - number, *fields, to_json(data).decode(), account, id)
            for number, *fields, data in steps
        ]
    connection.executemany(_UPSERT_STORY, story_rows)
    connection.executemany(_INSERT_STEP, step_rows)


def _add_spend(connection: Connection, key: SpendKey, amount: Amount) -> None:
    if key.node:  # A node names its own models, and could name a new one each time.
        count = "SELECT count(*) FROM spend WHERE day = ? AND account = ?"
        if connection.execute(count, key[:2]).fetchone()[0] >= MAX_SPEND_KEYS_PER_DAY:
            key = key._replace(model=OTHER, node=OTHER)
    fields = (well_formed(each) if isinstance(each, str) else each for each in key)
    connection.execute(_UPSERT_SPEND, (*fields, *vars(amount).values()))


def _prune(connection: Connection, retention: Retention, now_ms: int) -> None:
    """Drop what is old. Refused messages have their own quota, so a flood displaces no others."""
    oldest, limit = now_ms - retention.keep_days * 86_400_000, retention.max_messages
    connection.execute("DELETE FROM stories WHERE at < ?", (oldest,))
    for is_taken, most in ((True, limit), (False, limit // 5)):
        connection.execute(
            "DELETE FROM stories WHERE seq IN (SELECT seq FROM (SELECT seq, count(*) OVER newer"
            " AS place, sum(min(steps, ?)) OVER newer AS steps FROM stories WHERE is_taken = ?"
            " WINDOW newer AS (ORDER BY seq DESC)) WHERE place > ? OR steps > ?)",
            (MAX_STEPS, is_taken, most, max(most * STEPS_PER_MESSAGE, MAX_STEPS)),
        )
    now = now_ms / 1000
    connection.execute("DELETE FROM spend WHERE day < ?", (utc_day_before(now, SPEND_DAYS),))
    connection.execute("DELETE FROM notices WHERE day < ?", (earliest_current_day(now),))
