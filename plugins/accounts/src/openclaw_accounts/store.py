"""`accounts.sqlite`. Commands write it, and a running gateway only reads."""

from __future__ import annotations

import asyncio
import secrets
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from openclaw import ClawError, Clock, Paths, did_you_mean
from openclaw_accounts.names import local_name
from openclaw_accounts.records import (
    FOR_GOOD,
    USUAL_SECONDS,
    Account,
    AccountsSnapshot,
    Token,
    sign_token,
)
from openclaw_commons.database import Database

_FILE = "accounts.sqlite"

# Revoking a token deletes its row. Expired ones stay, for the nodes that joined with them.
MIGRATIONS = (
    """
    CREATE TABLE accounts (user TEXT PRIMARY KEY, org TEXT, added_at INTEGER NOT NULL);
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, user TEXT NOT NULL, issued_at INTEGER NOT NULL,
        expires_at INTEGER NOT NULL
    );
    CREATE INDEX tokens_by_user ON tokens (user);
    CREATE TABLE cutoffs (user TEXT PRIMARY KEY, issued_until INTEGER NOT NULL);
    CREATE TABLE signing_key (only INTEGER PRIMARY KEY, key BLOB NOT NULL)
    """,
)


async def has_book(paths: Paths) -> bool:
    """Whether accounts have ever been used here. It creates nothing."""
    return await asyncio.to_thread((paths.data / _FILE).exists)


@asynccontextmanager
async def open_book(paths: Paths, clock: Clock | None = None) -> AsyncIterator[Book]:
    """Open the store of a state directory's accounts."""
    async with Database(paths.data / _FILE, MIGRATIONS) as database:
        yield Book(database, clock or Clock())


class Book:
    """The store of accounts, tokens and revocations. Get one from `open_book`."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def add(self, user: str, org: str | None) -> None:
        try:
            values = local_name(user), None if org is None else local_name(org), self._now()
        except ValueError as error:
            raise ClawError(str(error)) from None
        if not await self._database.execute(
            "INSERT OR IGNORE INTO accounts VALUES (?, ?, ?)", *values
        ):
            raise ClawError(f"there is an account {values[0]} already. See `claw accounts list`")

    async def accounts(self) -> list[Account]:
        def read(db: sqlite3.Connection) -> list[Account]:
            rows = db.execute("SELECT * FROM accounts ORDER BY user").fetchall()
            return [
                Account(user_id=user, org_id=org, added_at_ms=at * 1000, tokens=_tokens(db, user))
                for user, org, at in rows
            ]

        return await self._database.read(read)

    async def issue(self, user: str, seconds: int = USUAL_SECONDS) -> str:
        """Return a new token for an account."""
        id, now = secrets.token_hex(6), self._now()

        def write(db: sqlite3.Connection) -> tuple[str, str | None, bytes]:
            name, org = _account(db, user)
            db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", (id, name, now, now + seconds))
            db.execute("INSERT OR IGNORE INTO signing_key VALUES (1, ?)", [secrets.token_bytes(32)])
            (key,) = db.execute("SELECT key FROM signing_key").fetchone()
            return name, org, key

        name, org, key = await self._database.write(write)
        return await asyncio.to_thread(sign_token, key, id, name, org, now, seconds)

    async def revoke(self, user: str, token_id: str | None = None) -> int:
        """Revoke one of a user's tokens, or all, and return how many that was."""

        def write(db: sqlite3.Connection) -> int:
            name, _ = _account(db, user)
            sql = "DELETE FROM tokens WHERE user = ? AND id = coalesce(?, id)"
            count = db.execute(sql, (name, token_id)).rowcount
            if token_id is not None and not count:
                raise ClawError(f"{name} has no token {token_id!r}. See `claw accounts list`")
            return count

        return await self._database.write(write)

    async def remove(self, user: str) -> None:
        def write(db: sqlite3.Connection) -> None:
            name, _ = _account(db, user)
            db.execute("DELETE FROM tokens WHERE user = ?", [name])
            db.execute("DELETE FROM accounts WHERE user = ?", [name])

        await self._database.write(write)

    async def cut_off(self, user: str, *, for_good: bool = False) -> None:
        """Revoke what an outside issuer has given this user so far, or also all that it will."""
        await self._database.execute(
            "INSERT INTO cutoffs VALUES (?1, ?2) "
            "ON CONFLICT (user) DO UPDATE SET issued_until = max(issued_until, ?2)",
            user,
            FOR_GOOD if for_good else self._now(),
        )

    async def readmit(self, user: str) -> bool:
        """Accept new tokens of a removed outside user. Return whether they had been removed."""
        sql = "UPDATE cutoffs SET issued_until = ? WHERE user = ? AND issued_until = ?"
        return bool(await self._database.execute(sql, self._now(), user, FOR_GOOD))

    async def standing(self, known: AccountsSnapshot | None = None) -> AccountsSnapshot:
        """Return the data that verifies tokens: `known` itself if nobody else has written since."""

        def read(db: sqlite3.Connection) -> AccountsSnapshot:
            (version,) = db.execute("PRAGMA data_version").fetchone()
            if known and known.version == version:
                return known
            key = db.execute("SELECT key FROM signing_key").fetchone()
            tokens = db.execute("SELECT id, user, org FROM tokens JOIN accounts USING (user)")
            holders = {id: (user, org) for id, user, org in tokens}
            cutoffs = dict(db.execute("SELECT user, issued_until FROM cutoffs").fetchall())
            return AccountsSnapshot(version, key[0] if key else None, holders, cutoffs)

        return await self._database.read(read)

    def _now(self) -> int:
        return int(self._clock.now())


def _account(db: sqlite3.Connection, user: str) -> tuple[str, str | None]:
    name = user.strip().lower()
    if row := db.execute("SELECT org FROM accounts WHERE user = ?", [name]).fetchone():
        return name, row[0]
    known = [each for (each,) in db.execute("SELECT user FROM accounts")]
    hint = did_you_mean(name, known) or " `claw accounts add` makes one"
    raise ClawError(f"there is no account {user!r}.{hint}")


def _tokens(db: sqlite3.Connection, user: str) -> tuple[Token, ...]:
    sql = "SELECT id, issued_at, expires_at FROM tokens WHERE user = ? ORDER BY rowid"
    return tuple(
        Token(id=id, issued_at_ms=issued * 1000, expires_at_ms=expires * 1000)
        for id, issued, expires in db.execute(sql, [user])
    )
