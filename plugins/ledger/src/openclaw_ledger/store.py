"""The tables of `ledger.sqlite`, and writing to them. All of it runs in the database's thread."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from math import isfinite
from typing import Any

from pydantic_core import to_json

from openclaw import Paths
from openclaw_commons.database import Database
from openclaw_commons.text import one_line
from openclaw_ledger.notes import OWNER, Amount, Heading, Item, Note
from openclaw_ledger.settings import Keeping

EXCERPT_CHARS = 120
STEP_CHARS = 600
FIELD_CHARS = 300
MAX_FIELDS = 16
MAX_STEPS = 200
"""The trigger `without_its_middle` holds this limit."""
STEPS_A_MESSAGE = 12
"""On average. Past that, the oldest stories go before there are `maxMessages` of them."""
MAX_ITEMS_A_DAY = 500
SPEND_DAYS = 400
OTHER = "(other)"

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
    {", ".join(f"{name} = coalesce({name}, excluded.{name})" for name in Heading._fields)},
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
_TAKEN = ("accepted", "started")
_LONG_WORD = re.compile(r"[!-~]{20,}")

Redact = Callable[[str], str]


@dataclass
class Batch:
    notes: list[Note] = field(default_factory=list)
    spend: defaultdict[Item, Amount] = field(default_factory=lambda: defaultdict(Amount))
    notices: set[tuple[str, str]] = field(default_factory=set)
    deleted: dict[str, int] = field(default_factory=dict)
    """When each session was deleted, by its key."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def followed_by(self, later: Batch, max_notes: int) -> Batch:
        for item, amount in later.spend.items():
            self.spend[item].add(amount)
        notes = (self.notes + later.notes)[-max_notes:]
        return Batch(notes, self.spend, self.notices | later.notices, self.deleted | later.deleted)


def database(paths: Paths) -> Database:
    return Database(paths.data / "ledger.sqlite", MIGRATIONS)


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def write(connection: sqlite3.Connection, batch: Batch, keeping: Keeping, redact: Redact) -> None:
    _write_notes(connection, batch.notes, keeping, redact)
    for item, amount in batch.spend.items():
        if item.node:  # It names its own models, and could name a new one each time.
            count = "SELECT count(*) FROM spend WHERE day = ? AND account = ?"
            if connection.execute(count, item[:2]).fetchone()[0] >= MAX_ITEMS_A_DAY:
                item = item._replace(model=OTHER, node=OTHER)
        fields = (encodable(each) if isinstance(each, str) else each for each in item)
        connection.execute(_UPSERT_SPEND, (*fields, *vars(amount).values()))
    connection.executemany("INSERT OR IGNORE INTO notices VALUES (?,?)", batch.notices)
    forget = "UPDATE stories SET text = '' WHERE account = ? AND session = ? AND at < ?"
    for key, at in batch.deleted.items():
        connection.execute(forget, (OWNER, encodable(key), at))


def prune(connection: sqlite3.Connection, keeping: Keeping, now: int) -> None:
    """Messages that were turned away have a quota of their own, so a flood pushes out no other."""
    connection.execute("DELETE FROM stories WHERE at < ?", (now - keeping.keep_days * 86_400_000,))
    for is_taken, most in ((True, keeping.max_messages), (False, keeping.max_messages // 5)):
        connection.execute(
            "DELETE FROM stories WHERE seq IN (SELECT seq FROM (SELECT seq, count(*) OVER newer"
            " AS place, sum(min(steps, ?)) OVER newer AS steps FROM stories WHERE is_taken = ?"
            " WINDOW newer AS (ORDER BY seq DESC)) WHERE place > ? OR steps > ?)",
            (MAX_STEPS, is_taken, most, max(most * STEPS_A_MESSAGE, MAX_STEPS)),
        )
    connection.execute("DELETE FROM spend WHERE day < ?", (_day_before(now, SPEND_DAYS),))
    connection.execute("DELETE FROM notices WHERE day < ?", (_day_before(now, 2),))


def spend_since(connection: sqlite3.Connection, day: str) -> list[tuple[Item, Amount]]:
    rows = connection.execute("SELECT * FROM spend WHERE day >= ?", (day,))
    return [(Item(*row[:9]), Amount(*row[9:])) for row in rows]


def latest_spend(
    connection: sqlite3.Connection, now: int
) -> tuple[list[tuple[Item, Amount]], list[tuple[str, str]]]:
    """Return the spend and the notices of whatever day it is in any time zone."""
    notices = connection.execute("SELECT * FROM notices")
    return spend_since(connection, _day_before(now, 2)), [(day, about) for day, about in notices]


def _day_before(now: int, days: int) -> str:
    return (datetime.fromtimestamp(now / 1000, UTC).date() - timedelta(days=days)).isoformat()


def _write_notes(
    connection: sqlite3.Connection, notes: list[Note], keeping: Keeping, redact: Redact
) -> None:
    """In few statements, since each takes the interpreter from the event loop for a moment."""

    @cache  # Most names and sentences recur.
    def clean(text: str, limit: int = FIELD_CHARS) -> str:
        return encodable(one_line(redact(text), limit))

    by_message: defaultdict[tuple[str, str], list[Note]] = defaultdict(list)
    for note in notes:
        by_message[encodable(note.account), encodable(note.message_id[:256])].append(note)
    stories, steps = [], []
    for key, its in by_message.items():
        *names, text, from_system = _heading(its)
        excerpt = None
        if text is not None and keeping.keep_text:
            excerpt = clean(_LONG_WORD.sub(_hide_if_like_a_key, redact(text)), EXCERPT_CHARS)
        about = (*(each and clean(each) for each in names), excerpt, from_system)
        is_taken = any(each.stage in _TAKEN for each in its)
        amounts = [(a.tokens, a.cost, a.unpriced) for each in its if (a := each.amount)]
        totals = map(sum, zip((0, 0, 0), *amounts, strict=True))
        stories.append((*key, its[0].at, *about, is_taken, len(its), *totals))
        steps += [(len(its) - n, *_step(each, clean), *key) for n, each in enumerate(its, 1)]
    connection.executemany(_UPSERT_STORY, stories)
    connection.executemany(_INSERT_STEP, steps)


def _heading(notes: list[Note]) -> list[Any]:
    """Each field as it was first known."""
    known: list[Any] = list(Heading())
    for heading in (each.heading for each in notes if each.heading):
        known = [new if old is None else old for old, new in zip(known, heading, strict=True)]
    return known


def _step(note: Note, clean: Callable[..., str]) -> tuple[int, str, str, str]:
    fields = {**note.data, **(_figures(note.amount) if note.amount else {})}
    data = {
        clean(name, 40): clean(value) if isinstance(value, str) else value
        for name, value in islice(fields.items(), MAX_FIELDS)
        if isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))
    }
    return note.at, clean(note.stage, 40), clean(note.text, STEP_CHARS), to_json(data).decode()


def _figures(amount: Amount) -> dict[str, float | None]:
    return {
        "input": amount.input,
        "output": amount.output,
        "cacheRead": amount.cache_read,
        "cacheWrite": amount.cache_write,
        "cost": None if amount.unpriced else amount.cost,
    }


def _hide_if_like_a_key(word: re.Match[str]) -> str:
    """People paste keys that the config does not know."""
    return "[hidden]" if any(each.isdigit() for each in word[0]) else word[0]
