"""Takes one letter past the hooks and to its chat, a piece at a time."""

from __future__ import annotations

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from openclaw import Address, ChannelError, Outbound, Post, Transport, Upload, describe_error
from openclaw_commons.database import StorageError
from openclaw_messaging import traces
from openclaw_messaging.accounts import Account
from openclaw_messaging.outbound.letters import Letter, Piece, Pieces, as_plain, cut
from openclaw_messaging.settings import MessagingSettings
from openclaw_messaging.store import digest
from openclaw_router.api import GuardedReply, guard_reply

if TYPE_CHECKING:
    from openclaw_messaging.hub import Hub

log = logging.getLogger(__name__)

T = TypeVar("T")

SEND_SECONDS = 120
LONGEST_PAUSE_SECONDS = 300
MAX_FAILURES = 20
DISK_RETRY_SECONDS = 10


class _Ended(Exception):
    """The letter goes no further, for now if its state is `waiting`."""

    def __init__(self, state: str, reason: str | None = None) -> None:
        self.state, self.reason = state, reason


class Courier:
    def __init__(self, hub: Hub, row: sqlite3.Row, to: Address) -> None:
        self.to = to
        self.is_sending = False
        """A piece is on the wire, or has arrived and is not yet noted."""
        self.is_last_call = False
        self.is_withdrawn = False
        self._hub, self._host, self._row = hub, hub.host, row
        self._letter = Letter.model_validate_json(row["letter"])
        self._pieces = Pieces.model_validate_json(row["pieces"]) if row["pieces"] else None
        self._done: int = row["done"]
        self._message_id: str | None = row["message_id"]
        self._trouble = self._traced = ""

    async def deliver(self) -> None:
        try:
            await self._deliver()
        except _Ended as end:
            if end.state != "waiting":
                await self._finish(end.state, end.reason)
        except StorageError:
            raise
        except Exception as error:
            await self._finish("failed", self._host.secrets.redact(describe_error(error)))

    async def _deliver(self) -> None:
        query = "SELECT rowid, name FROM files WHERE seq = ? ORDER BY rowid"
        files = await self._hub.database.query(query, self._row["seq"])
        if not (self._letter.text.strip() or files):
            await self._drop_draft()
            raise _Ended("cancelled", self._letter.refusal)
        account = (await self._connection())[0]
        if self._pieces is None:
            passed = await self._past_hooks([name for _, name in files])
            items = await asyncio.to_thread(cut, account, passed.text)
            self._pieces = Pieces(text=passed.text, items=items, files=passed.files)
        items = self._pieces.items
        files = [each for each in files if each["name"] in self._pieces.files]
        if not items:
            await self._drop_draft()
        while self._done < len(items) + len(files):
            sent: str | None
            if self._done >= len(items):
                sent = await self._send_file(files[self._done - len(items)][0])
            elif (sent := await self._send_text(account, items)) is None:
                continue
            self._message_id, self._done = self._message_id or sent, self._done + 1
            if self._done < len(items) + len(files):
                await self._note_progress()
        await self._finish("sent")
        if self._done:
            message = self._outbound(self._pieces.text, [name for _, name in files])
            self._host.hooks.notify("message_sent", message=message)

    async def _past_hooks(self, file_names: list[str]) -> GuardedReply:
        if self._letter.is_judged:
            return GuardedReply(self._letter.text, tuple(file_names))
        text = self._host.secrets.redact(self._letter.text)
        passed = await guard_reply(self._host, self._outbound(text, file_names))
        if not passed.is_final:
            raise _Ended("waiting")
        if passed.refusal is not None:
            await self._drop_draft()
            raise _Ended("cancelled", passed.refusal)
        return passed

    async def _send_text(self, account: Account, items: list[Piece]) -> str | None:
        """Return the message's id, or None if the piece has been replaced by plain text."""
        piece, is_first = items[self._done], self._done == 0
        quotes = is_first or account.settings.reply_to_mode == "all"
        has_buttons = self._done == len(items) - 1 and account.channel.has_buttons
        post = replace(
            post_of(piece, self.to, f"{self._row['key']}:{self._done}"),
            buttons=self._letter.buttons if has_buttons else (),
            reply_to_id=self._letter.reply_to_id if quotes else None,
        )
        try:
            if is_first and (draft_id := await self._edit_draft(post)):
                return draft_id
            return await self._persist(lambda transport: transport.send(post))
        except ChannelError as error:
            if error.kind != "markup" or not post.is_markup:
                raise
            items[self._done : self._done + 1] = as_plain(account, piece)
            return None

    async def _send_file(self, rowid: int) -> str:
        query = "SELECT name, mime_type, data FROM files WHERE rowid = ?"
        [row] = await self._hub.database.query(query, rowid)
        post = Post(to=self.to, key=digest(f"{self._row['key']}:{self._done}"), file=Upload(*row))
        return await self._persist(lambda transport: transport.send(post))

    async def _edit_draft(self, post: Post) -> str | None:
        if (draft_id := self._letter.draft_id) and not self._letter.is_draft_buried:
            try:
                await self._persist(lambda transport: transport.edit(draft_id, post))
                return draft_id
            except ChannelError as error:  # Someone may have deleted it.
                if error.kind == "markup" and post.is_markup:
                    raise
        await self._drop_draft()
        return None

    async def _drop_draft(self) -> None:
        if draft_id := self._letter.draft_id:
            with suppress(ChannelError):
                await self._persist(lambda transport: transport.delete(draft_id, self.to))
            self._letter = self._letter.replace(draft_id=None)

    async def _persist(self, attempt: Callable[[Transport], Awaitable[T]]) -> T:
        """Try until it works, fails for good or expires. A rate limit is no failure."""
        clock, failures = self._host.clock, 0
        while True:
            self.is_sending = False
            account, transport = await self._connection()
            self.is_sending = True
            try:
                async with self._hub.supervisor.sending(self.to), clock.timeout(SEND_SECONDS):
                    result = await attempt(transport)
            except Exception as error:
                self.is_sending = False
                if isinstance(error, ChannelError) and error.kind != "temporary":
                    raise
                self._trouble = self._host.secrets.redact(describe_error(error))
                asked = error.retry_after if isinstance(error, ChannelError) else None
                failures += not asked
                if failures == MAX_FAILURES:
                    raise _Ended("failed", self._trouble) from None
                pause = asked or min(2 ** (failures - 1), LONGEST_PAUSE_SECONDS)
                self._trace("waiting", self._trouble)
                log.warning("%s: a send waits %g s: %s", account.name, pause, self._trouble)
                await clock.sleep(min(pause, self._seconds_left()))
            else:
                self._hub.supervisor.note_sent(self.to)
                return result

    async def _connection(self) -> tuple[Account, Transport]:
        supervisor = self._hub.supervisor
        while (seconds := self._seconds_left()) > 0:
            if self.is_withdrawn or self.is_last_call:
                raise _Ended("cancelled" if self.is_withdrawn else "waiting")
            if found := supervisor.connection(self.to):
                return found
            self._trouble = supervisor.why_not(self.to)
            self._trace("waiting", self._trouble)
            with suppress(TimeoutError):
                async with self._host.clock.timeout(seconds):
                    await supervisor.changed()
        raise _Ended("expired", self._trouble or "it was too old when its turn came")

    def _seconds_left(self) -> float:
        minutes = self._host.config.get(MessagingSettings).messages.expire_after_minutes
        return float(self._row["at"] + minutes * 60 - self._host.clock.now())

    def _outbound(self, text: str, file_names: list[str]) -> Outbound:
        return Outbound(
            text=text,
            files=tuple(file_names),
            to=self.to,
            session_key=self._letter.session_key,
            run_id=self._letter.run_id,
        )

    async def _note_progress(self) -> None:
        assert self._pieces
        values = (self._pieces.model_dump_json(), self._done, self._message_id, self._row["seq"])
        note = "UPDATE outbox SET pieces = ?, done = ?, message_id = ? WHERE seq = ?"
        await self._record(lambda connection: connection.execute(note, values))

    async def _finish(self, state: str, reason: str | None = None) -> None:
        if self.is_withdrawn and state != "sent":
            state, reason = "cancelled", None
        seq, is_kept = self._row["seq"], state in ("failed", "expired")
        if is_kept:
            log.warning(
                "a message to %s %r is undelivered: %s", self.to.channel, self.to.to, reason
            )

        def finish(connection: sqlite3.Connection) -> None:
            end = (
                "UPDATE outbox SET state = ?, error = ?, message_id = ?"
                " WHERE seq = ? AND state = 'waiting'"  # Or it has been withdrawn meanwhile.
            )
            connection.execute(end, (state, reason, self._message_id, seq))
            if not is_kept:
                clear = "UPDATE outbox SET letter = NULL, pieces = NULL WHERE seq = ?"
                connection.execute(clear, (seq,))
                connection.execute("DELETE FROM files WHERE seq = ?", (seq,))

        await self._record(finish)
        self._trace(state, reason)

    def _trace(self, state: str, reason: str | None) -> None:
        if self._traced != (news := f"{state}: {reason}"):
            self._traced = news
            key, run_id = self._row["key"], self._letter.run_id
            traces.delivery(self._host, key, run_id, self.to, state, reason)

    async def _record(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Wait for the disk here: starting over from what it holds would repeat a message."""
        while True:
            try:
                await self._hub.database.write(work)
                return
            except StorageError as error:
                log.error("the outbox waits for the disk: %s", error)
                await self._host.clock.sleep(DISK_RETRY_SECONDS)


def post_of(piece: Piece, to: Address, key: str) -> Post:
    post = Post(to=to, key=digest(key), text=piece.markup or "", plain=piece.plain)
    if piece.markup is None:
        return replace(post, key=digest(f"{key}:plain"), text=piece.plain, is_markup=False)
    return post
