"""Sending one outbox message: guards, rendering, then each post until it arrives."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from openclaw import Backoff, ChannelError, Clock, Host, Outbound, Post, Transport
from openclaw_commons.database import StorageError
from openclaw_messaging import traces
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.connection import AccountConnection, retry_after, safe_error
from openclaw_messaging.keys import digest
from openclaw_messaging.outbound.message import RenderedMessage, RenderedText, render_posts
from openclaw_messaging.settings import MessagingSettings
from openclaw_messaging.stores.outbox import UNDELIVERED, OutboxEntry, OutboxStore
from openclaw_messaging.supervisor import ConnectionSupervisor
from openclaw_router.api import GuardedReply, guard_reply

log = logging.getLogger(__name__)

T = TypeVar("T")

SEND_SECONDS = 120
LONGEST_PAUSE_SECONDS = 300
MAX_FAILURES = 20
DISK_RETRY_SECONDS = 10


class _Ended(Exception):
    """The delivery stops in this state. A `waiting` message is taken up at the next start."""

    def __init__(self, state: str, reason: str | None = None) -> None:
        self.state, self.reason = state, reason


class OutboxDelivery:
    """Delivers one message. Progress is saved after each post, so at most one can repeat."""

    def __init__(
        self,
        host: Host,
        store: OutboxStore,
        supervisor: ConnectionSupervisor,
        stopping: asyncio.Event,
        entry: OutboxEntry,
    ) -> None:
        self.entry = entry
        self.is_sending = False
        """A post is on the wire, or has arrived and is not yet recorded."""
        self.is_cancelled = False
        self._host, self._store, self._supervisor = host, store, supervisor
        self._stopping, self._message = stopping, entry.message
        self._last_error = self._last_trace = ""

    async def run(self) -> None:
        try:
            await self._deliver()
        except _Ended as end:
            if end.state != "waiting":
                await self._finish(end.state, end.reason)
        except StorageError:
            raise
        except Exception as error:
            await self._finish("failed", safe_error(self._host, error))

    async def _deliver(self) -> None:
        entry = self.entry
        if not (self._message.text.strip() or entry.file_names):
            await self._delete_draft()
            raise _Ended("cancelled", self._message.refusal)
        account = (await self._wait_for_connection())[0].account
        if entry.rendered is None:
            passed = await self._guard(tuple(entry.file_names.values()))
            texts = await asyncio.to_thread(render_posts, account, passed.text)
            entry.rendered = RenderedMessage(text=passed.text, items=texts, files=passed.files)
        texts = entry.rendered.items
        files = [id for id, name in entry.file_names.items() if name in entry.rendered.files]
        if not texts:
            await self._delete_draft()
        while (index := entry.posts_sent) < len(texts) + len(files):
            sent: str | None
            if index >= len(texts):
                sent = await self._send_file(files[index - len(texts)])
            elif (sent := await self._send_text(account, texts, index)) is None:
                continue
            entry.message_id, entry.posts_sent = entry.message_id or sent, index + 1
            if entry.posts_sent < len(texts) + len(files):
                await retry_storage(self._host.clock, lambda: self._store.save_progress(entry))
        await self._finish("sent")
        if entry.posts_sent:
            names = tuple(entry.file_names[id] for id in files)
            message = self._outbound(entry.rendered.text, names)
            self._host.hooks.notify("message_sent", message=message)

    async def _guard(self, file_names: tuple[str, ...]) -> GuardedReply:
        if self._message.is_judged:
            return GuardedReply(self._message.text, file_names)
        text = self._host.secrets.redact(self._message.text)
        passed = await guard_reply(self._host, self._outbound(text, file_names))
        if not passed.is_final:
            raise _Ended("waiting")
        if passed.refusal is not None:
            await self._delete_draft()
            raise _Ended("cancelled", passed.refusal)
        return passed

    async def _send_text(
        self, account: ChannelAccount, texts: list[RenderedText], index: int
    ) -> str | None:
        """Return the post's id, or None after replacing refused markup in `texts` by plain text."""
        quotes = index == 0 or account.settings.reply_to_mode == "all"
        has_buttons = index == len(texts) - 1 and account.channel.has_buttons
        post = replace(
            texts[index].post(self.entry.to, f"{self.entry.key}:{index}"),
            buttons=self._message.buttons if has_buttons else (),
            reply_to_id=self._message.reply_to_id if quotes else None,
        )
        try:
            if index == 0 and (draft_id := await self._edit_draft(post)):
                return draft_id
            return await self._with_retries(lambda transport: transport.send(post))
        except ChannelError as error:
            if error.kind != "markup" or not post.is_markup:
                raise
            texts[index : index + 1] = texts[index].as_plain(account.limit)
            return None

    async def _send_file(self, id: int) -> str:
        key = digest(f"{self.entry.key}:{self.entry.posts_sent}")
        post = Post(to=self.entry.to, key=key, file=await self._store.file(id))
        return await self._with_retries(lambda transport: transport.send(post))

    async def _edit_draft(self, post: Post) -> str | None:
        if (draft_id := self._message.draft_id) and not self._message.is_draft_buried:
            try:
                await self._with_retries(lambda transport: transport.edit(draft_id, post))
                return draft_id
            except ChannelError as error:  # Someone may have deleted it.
                if error.kind == "markup" and post.is_markup:
                    raise
        await self._delete_draft()
        return None

    async def _delete_draft(self) -> None:
        if id := self._message.draft_id:
            with suppress(ChannelError):
                await self._with_retries(lambda transport: transport.delete(id, self.entry.to))
            self._message = self._message.replace(draft_id=None)

    async def _with_retries(self, attempt: Callable[[Transport], Awaitable[T]]) -> T:
        """Try until it works, fails for good or expires. A rate limit is no failure."""
        clock, failures = self._host.clock, 0
        while True:
            self.is_sending = False
            connection, transport = await self._wait_for_connection()
            self.is_sending = True
            try:
                async with connection.sending(), clock.timeout(SEND_SECONDS):
                    result = await attempt(transport)
            except Exception as error:
                self.is_sending = False
                if isinstance(error, ChannelError) and error.kind != "temporary":
                    raise
                cause = self._last_error = safe_error(self._host, error)
                failures += not retry_after(error)
                if failures == MAX_FAILURES:
                    raise _Ended("failed", cause) from None
                pause = retry_after(error) or Backoff(1, LONGEST_PAUSE_SECONDS).delay(failures)
                self._trace("waiting", cause)
                log.warning("%s: a send waits %g s: %s", connection.account.name, pause, cause)
                await clock.sleep(min(pause, self._seconds_left()))
            else:
                connection.last_outbound_at = clock.now_ms()
                return result

    async def _wait_for_connection(self) -> tuple[AccountConnection, Transport]:
        while (seconds := self._seconds_left()) > 0:
            if self.is_cancelled or self._stopping.is_set():
                raise _Ended("cancelled" if self.is_cancelled else "waiting")
            if found := self._supervisor.connected(self.entry.to):
                return found
            self._last_error = self._supervisor.why_not_connected(self.entry.to)
            self._trace("waiting", self._last_error)
            await self._supervisor.wait_for_change(seconds)
        raise _Ended("expired", self._last_error or "it was too old when its turn came")

    def _seconds_left(self) -> float:
        minutes = self._host.config.get(MessagingSettings).messages.expire_after_minutes
        return self.entry.queued_at + minutes * 60 - self._host.clock.now()

    def _outbound(self, text: str, files: tuple[str, ...]) -> Outbound:
        to, key, run_id = self.entry.to, self._message.session_key, self._message.run_id
        return Outbound(text=text, files=files, to=to, session_key=key, run_id=run_id)

    async def _finish(self, state: str, reason: str | None = None) -> None:
        if self.is_cancelled and state != "sent":
            state, reason = "cancelled", None
        if state in UNDELIVERED:
            to = self.entry.to
            log.warning("a message to %s %r is undelivered: %s", to.channel, to.to, reason)
        # Wait for the disk here: starting over from what it holds would repeat a post.
        await retry_storage(self._host.clock, lambda: self._store.finish(self.entry, state, reason))
        self._trace(state, reason)

    def _trace(self, state: str, reason: str | None) -> None:
        if self._last_trace != (latest := f"{state}: {reason}"):
            self._last_trace = latest
            traces.delivery(self._host, self.entry, state, reason)


async def retry_storage(clock: Clock, work: Callable[[], Awaitable[None]]) -> None:
    """Repeat `work` until the database can be read and written."""
    while True:
        try:
            return await work()
        except StorageError as error:
            log.error("the outbox waits for the disk: %s", error)
            await clock.sleep(DISK_RETRY_SECONDS)
