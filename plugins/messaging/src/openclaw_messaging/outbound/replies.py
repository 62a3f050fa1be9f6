"""Follows the runs that answer a chat, and puts their outcomes in the outbox."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw import (
    Caller,
    ClawError,
    Outbound,
    Outcome,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
    Upload,
)
from openclaw_messaging.accounts import Account
from openclaw_messaging.outbound.addressing import read_allowed
from openclaw_messaging.outbound.letters import Letter
from openclaw_messaging.outbound.live import LiveReply
from openclaw_messaging.outbound.quoting import Quote
from openclaw_messaging.text.blocks import unsaid
from openclaw_router.api import GuardedReply, guard_reply_until_final, has_reply_guards

if TYPE_CHECKING:
    from openclaw_messaging.hub import Hub

APOLOGY = "Sorry, that could not be answered. Please try again later."


class Replies:
    def __init__(self, hub: Hub) -> None:
        self.callers: dict[str, Caller] = {}
        """Of the runs under way that began in a chat, their sub-agents' included."""
        self._hub = hub
        self._live: dict[str, LiveReply] = {}
        self._resumed: set[str] = set()

    async def start(self) -> None:
        query = "SELECT run_id FROM shown UNION SELECT run_id FROM drafts"
        self._resumed = {run_id for (run_id,) in await self._hub.database.query(query)}

    async def stop(self) -> None:
        for live in list(self._live.values()):
            await live.close()

    def follow(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        if isinstance(step, RunStarted):
            if run.reply_to or run.caller.source_channel in self._hub.host.registry.channels:
                self.callers[run.id] = run.caller
            if run.reply_to and (account := self._hub.supervisor.account(run.reply_to)):
                self._live[run.id] = LiveReply(self._hub, account, run, run.reply_to)
                if run.id in self._resumed:  # What it writes anew, the chat may have seen.
                    self.mute(run)
        elif isinstance(step, RunEnded):
            self.callers.pop(run.id, None)
            self._resumed.discard(run.id)
            if live := self._live.pop(run.id, None):
                live.cancel()
        elif live := self._live.get(run.id):
            live.take(step)

    def mute(self, run: Run) -> None:
        """Leave the rest of a run's text to its final reply."""
        if live := self._live.get(run.id):
            live.mute()

    async def note_said(self, run: Run, text: str) -> None:
        self.mute(run)
        note = "INSERT INTO shown VALUES (?, 'tool', ?, ?)"
        await self._hub.database.execute(note, run.id, text, self._hub.host.clock.now())

    async def hand_over(self, run: Run, outcome: Outcome) -> Outcome | None:
        """Guards are asked now, and not at delivery, so that the history can follow them."""
        to = run.reply_to
        assert to
        if live := self._live.get(run.id):
            await live.close()
        account = self._hub.supervisor.account(to)
        quote = Quote(run.id, account, outcome.reply_to_id)
        files, troubles = await _uploads(account, outcome.files)
        passed = None
        if has_reply_guards(self._hub.host):
            compose = partial(_compose, run=run, outcome=outcome, troubles=troubles)
            text, names = await self._hub.database.read(compose), tuple(each.name for each in files)
            if text.strip() or files:
                passed = await self._judge(run, text, names)
                files = [each for each in files if each.name in passed.files]
                if (passed.text, passed.files) != (text, names) and (outcome.texts or names):
                    kept = [each for each in outcome.files if each.name in passed.files]
                    texts = [passed.text] if passed.text else []
                    outcome = outcome.replace(texts=texts, files=kept)

        def settle(connection: sqlite3.Connection) -> None:
            draft = next(iter(_rows(connection, "drafts", run)), None)
            quoted = quote.message_id(connection)
            is_buried = draft and _has_letters_after(connection, draft["last_seq"], run)
            # No edit can make a preview quote a message.
            is_misplaced = quote.asked is not None and quoted != (live and live.quoted_by_preview)
            letter = Letter(
                text=passed.text if passed else _compose(connection, run, outcome, troubles),
                reply_to_id=quoted,
                draft_id=draft["message_id"] if draft else None,
                is_draft_buried=bool(is_buried or is_misplaced),
                session_key=run.session_key,
                run_id=run.id,
                is_judged=passed is not None,
                refusal=passed.refusal if passed else None,
            )
            for table in ("shown", "drafts", "answering"):
                connection.execute(f"DELETE FROM {table} WHERE run_id = ?", (run.id,))
            # Silence gets a letter too: its key is what makes a second handover harmless.
            self._hub.outbox.insert(connection, f"reply:{run.id}", to, letter, files)

        await self._hub.outbox.write(to, settle)
        return outcome if passed else None

    async def _judge(self, run: Run, text: str, files: tuple[str, ...]) -> GuardedReply:
        message = Outbound(
            text=self._hub.host.secrets.redact(text),
            files=files,
            to=run.reply_to,
            session_key=run.session_key,
            run_id=run.id,
        )
        return await guard_reply_until_final(self._hub.host, message)


async def _uploads(
    account: Account | None, paths: Sequence[Path]
) -> tuple[list[Upload], list[str]]:
    """Return the files that the chat can take, and what to say of the others."""
    files, troubles = [], []
    for path in paths:
        try:
            if account is None:
                raise ClawError("the channel is not set up")
            files.append(await asyncio.to_thread(read_allowed, account, path))
        except ClawError as error:
            troubles.append(f"Note: a file was not sent: {error}.")
    return files, troubles


def _compose(
    connection: sqlite3.Connection, run: Run, outcome: Outcome, troubles: Sequence[str]
) -> str:
    """Return all that the chat has yet to be told of a run."""
    has_draft = bool(_rows(connection, "drafts", run))
    texts = [*_unshown(outcome, _rows(connection, "shown", run), has_draft=has_draft), *troubles]
    # A job that fails each time that it is due would say so all day.
    if outcome.is_refused and not run.is_unattended:
        may_know = run.caller.is_guest or _is_owners_chat(connection, run)
        texts.append(f"Not answered: {outcome.error}" if may_know else APOLOGY)
    elif outcome.status == "error" and not run.is_unattended:
        may_know = _is_owners_chat(connection, run)
        texts.append(f"That failed: {outcome.error}" if may_know else APOLOGY)
    return "\n\n".join(filter(None, texts))


def _unshown(outcome: Outcome, shown: Sequence[sqlite3.Row], *, has_draft: bool) -> list[str]:
    if outcome.status == "aborted" and not has_draft:
        return []
    texts = unsaid(outcome.texts, [row["text"] for row in shown if row["kind"] == "block"])
    for sent in (row["text"].strip() for row in shown if row["kind"] == "tool"):
        texts = [_without(sent, text) for text in texts]
    return texts


def _is_owners_chat(connection: sqlite3.Connection, run: Run) -> bool:
    """A trusted group counts. An owner's run may also be delivering to somebody else's chat."""
    to = run.reply_to
    assert to
    query = "SELECT 1 FROM owner_chats WHERE channel = ? AND account = ? AND chat = ?"
    is_known = connection.execute(query, (to.channel, to.account_id, to.to)).fetchone()
    return not run.caller.is_guest and bool(run.caller.in_group or is_known)


def _without(sent: str, text: str) -> str:
    """Only whole paragraphs are taken out, so that a short message cannot maim a sentence."""
    if text.casefold().split() == sent.casefold().split():
        return ""
    return f"\n\n{text}\n\n".replace(f"\n\n{sent}\n\n", "\n\n").strip("\n")


def _rows(connection: sqlite3.Connection, table: str, run: Run) -> list[sqlite3.Row]:
    query = f"SELECT * FROM {table} WHERE run_id = ? ORDER BY rowid"
    return connection.execute(query, (run.id,)).fetchall()


def _has_letters_after(connection: sqlite3.Connection, seq: int, run: Run) -> bool:
    to = run.reply_to
    assert to
    query = (
        "SELECT 1 FROM outbox WHERE seq > ? AND channel = ? AND account = ? AND chat = ?"
        " AND thread IS ? AND state != 'cancelled'"
    )
    values = (seq, to.channel, to.account_id, to.to, to.thread_id)
    return connection.execute(query, values).fetchone() is not None
