"""Whose each stored file is, and how long it stays."""

from __future__ import annotations

import logging
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from openclaw import BlobStore, Caller, ClawError, Host
from openclaw_nodes.hub.rights import OWNER, account_of
from openclaw_nodes.paths import file_name
from openclaw_nodes.records import Records
from openclaw_nodes.settings import AttachmentRules, NodeSettings
from openclaw_nodes.wire import MAX_FILE_BYTES, Parcel

log = logging.getLogger(__name__)

UPLOAD_SECONDS = 3600
LEAST_COUNTED_BYTES = 64 * 1024
"""So that the quota bounds the number of files too."""


def remote_name(caller: Caller, conversation: str) -> str:
    """Return what `note_use` calls a conversation on a node. One that runs here goes by its key."""
    return f"{conversation} of {account_of(caller)}"


class Depot:
    def __init__(self, host: Host, records: Records) -> None:
        self.uploading: Counter[str] = Counter()
        """The uploads under way, by account and by file."""
        self.uploading_bytes = 0
        self._host, self._records = host, records
        records.sweeps.append(self._sweep)

    @property
    def _rules(self) -> AttachmentRules:
        return self._host.config.get(NodeSettings).nodes.attachments

    async def reserve(self, account: str, name: str, mime_type: str, size: int) -> str:
        if size > MAX_FILE_BYTES:
            raise ClawError(f"a file may have {MAX_FILE_BYTES >> 20} MiB at most")
        rules, id, now = self._rules, secrets.token_hex(16), self._host.clock.now_ms()
        store, ends = self._store(rules.store).name, now + UPLOAD_SECONDS * 1000
        row = (id, account, file_name(name), mime_type[:255], size, store, ends)

        def work(connection: sqlite3.Connection) -> None:
            [used] = connection.execute(
                "SELECT total(max(size, ?)) FROM blobs WHERE account = ? AND expires_at > ?",
                (LEAST_COUNTED_BYTES, account, now),
            ).fetchone()
            if used + size > rules.max_total_mb << 20:
                raise ClawError(
                    f"your attachments already fill {rules.max_total_mb} MiB "
                    "(nodes.attachments.maxTotalMb); try again when some have expired"
                )
            connection.execute("INSERT INTO blobs VALUES (?,?,?,?,?,?,0,?)", row)

        await (await self._records.database()).write(work)
        return id

    async def fill(self, id: str, data: bytes) -> Parcel:
        with self._store_of(await self.record(id)) as store:
            await store.put(id, data)
        ends = self._host.clock.now_ms() + int(self._rules.expires_hours * 3_600_000)
        update = "UPDATE blobs SET is_stored = 1, expires_at = ? WHERE id = ?"
        await self._records.execute(update, ends, id)
        return await self._parcel(await self.record(id))

    async def record(self, id: str, account: str | None = None) -> sqlite3.Row:
        now = self._host.clock.now_ms()
        rows = await self._records.query(
            "SELECT * FROM blobs WHERE id = ? AND expires_at > ?", id, now
        )
        if not rows or account not in (None, rows[0]["account"]):
            raise ClawError("there is no such attachment; it may have expired")
        return rows[0]

    async def parcel(self, account: str, id: str) -> Parcel:
        if not (row := await self.record(id, account))["is_stored"]:
            raise ClawError(f"the upload of {row['name']!r} has not finished")
        return await self._parcel(row)

    async def stamp(
        self, account: str, parcels: Iterable[Parcel], *, skip_missing: bool = False
    ) -> tuple[Parcel, ...]:
        """Only addresses made here travel, so nobody can point a node at one of their choosing."""
        stamped = []
        for each in parcels:
            try:
                stamped.append(await self.parcel(account, each.blob_id))
            except ClawError as error:
                if not skip_missing:
                    raise
                log.warning("a file that a node sent back is left out: %s", error)
        return tuple(stamped)

    async def note_use(self, conversation: str, account: str, ids: Iterable[str | None]) -> None:
        """Have those of these files that are the account's deleted with the conversation."""
        rows = [(conversation, id, account) for id in ids if id]
        if rows and self._records.exist:
            add = "REPLACE INTO blob_uses SELECT ?, id FROM blobs WHERE id = ? AND account = ?"
            database = await self._records.database()
            await database.write(lambda each: each.executemany(add, rows).rowcount)

    async def transfer(self, old: str, new: str) -> None:
        """Have one conversation's files deleted with another instead."""
        if self._records.exist:
            move = "UPDATE OR REPLACE blob_uses SET conversation = ? WHERE conversation = ?"
            await self._records.execute(move, new, old)

    async def release(self, conversation: str) -> None:
        """Delete the files that only this conversation used. The sweep retries a failed store."""

        def work(connection: sqlite3.Connection) -> bool:
            ended = connection.execute(
                "UPDATE blobs SET expires_at = 0"
                " WHERE id IN (SELECT id FROM blob_uses WHERE conversation = ?1) AND NOT EXISTS"
                " (SELECT 1 FROM blob_uses WHERE id = blobs.id AND conversation != ?1)",
                (conversation,),
            )
            connection.execute("DELETE FROM blob_uses WHERE conversation = ?", (conversation,))
            return ended.rowcount > 0

        if self._records.exist and await (await self._records.database()).write(work):
            await self._sweep()

    async def read(self, id: str) -> bytes:
        with self._store_of(await self.record(id)) as store:
            return await store.get(id)

    async def _parcel(self, row: sqlite3.Row) -> Parcel:
        seconds = max(row["expires_at"] / 1000 - self._host.clock.now(), 1)
        with self._store_of(row) as store:
            url = await store.url(row["id"], row["name"], seconds)
        return Parcel(blob_id=row["id"], url=url, **row)

    @contextmanager
    def _store_of(self, row: sqlite3.Row) -> Iterator[BlobStore]:
        try:
            yield self._store(row["store"])
        except ClawError as error:
            if row["account"] == OWNER:
                raise
            # Its words may name the owner's servers.
            log.warning("the store of attachments failed for %s: %s", row["account"], error)
            raise ClawError("the store of attachments failed; the gateway's log says why") from None

    def _store(self, name: str) -> BlobStore:
        if store := self._host.registry.blob_stores.get(name):
            return store
        installed = ", ".join(self._host.registry.blob_stores)
        raise ClawError(f"no store {name!r} is installed for attachments; there is: {installed}")

    async def _sweep(self) -> None:
        expired = "SELECT id, store FROM blobs WHERE expires_at <= ?"
        failing = set()
        for id, store in await self._records.query(expired, self._host.clock.now_ms()):
            if store in failing:
                continue
            try:
                await self._store(store).delete(id)
            except ClawError as error:
                failing.add(store)
                log.warning("expired attachments stay until the next sweep: %s", error)
            else:
                await self._records.execute("DELETE FROM blob_uses WHERE id = ?", id)
                await self._records.execute("DELETE FROM blobs WHERE id = ?", id)
