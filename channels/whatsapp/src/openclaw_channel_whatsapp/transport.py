"""One account's connection."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from openclaw import Address, ChannelError, ChannelLink, Post, Transport, describe_error
from openclaw_channel_whatsapp import writing
from openclaw_channel_whatsapp.library import NeonizeError, enums, events
from openclaw_channel_whatsapp.linking import Linking
from openclaw_channel_whatsapp.reading import Reader
from openclaw_channel_whatsapp.session import Qr, Session
from openclaw_channel_whatsapp.store import MIGRATIONS, Store
from openclaw_commons.database import Database, StorageError

log = logging.getLogger(__name__)

MAX_QUOTES = 200
MAX_QUOTE_CHARS = 500
MISSED_PINGS = 3
CLOCK_SKEW_SECONDS = 5
REDIAL_SECONDS = 8
MAX_UNSAVED = 1000
SAVE_AGAIN_SECONDS = 1

_DEAD_ENDS = {
    events.StreamReplacedEv: "another program has taken over this session; stop that one",
    events.TemporaryBanEv: "WhatsApp has banned this number for a while; the phone says how long",
    events.ClientOutdatedEv: "WhatsApp wants a newer client; upgrade neonize, then restart claw",
}
_MESSAGES = (events.MessageEv, events.UndecryptableMessageEv)
_KINDS = (
    *(*_DEAD_ENDS, events.DisconnectedEv, events.ConnectFailureEv, events.KeepAliveTimeoutEv),
    *(events.ConnectedEv, events.PairStatusEv, events.LoggedOutEv),
    *(*_MESSAGES, events.OfflineSyncPreviewEv, events.OfflineSyncCompletedEv),
)


class _Unlinked(Exception):
    """The session holds no device."""


class WhatsApp(Transport):
    _store: Store
    _ending: asyncio.Future[Exception]
    _connected: asyncio.Event

    def __init__(self, link: ChannelLink) -> None:
        super().__init__(link)
        self._path = link.folder / "session.db"
        self._linking = Linking(link)
        self._session: Session | None = None
        self._sending: set[asyncio.Event] = set()
        self._quotes: dict[tuple[str, str], Any] = {}
        self._dialled_at = 0.0
        self._to_replay = 0
        self._cancel_wait: Callable[[], None] | None = None

    async def listen(self) -> None:
        async with Database(self.link.folder / "messages.db", MIGRATIONS) as database:
            self._store = Store(database, self.link.host.clock)
            why = "no phone is linked yet"
            if await asyncio.to_thread(self._path.exists):
                why = await self._until_unlinked(is_new=False)
            while True:
                if not self._linking.is_wanted.is_set():
                    self.link.needs_login(why)
                await self._linking.is_wanted.wait()  # Until the owner asks, nothing is dialled.
                why = await self._until_unlinked(is_new=True)

    async def login(self, phone: str | None) -> None:
        self._linking.ask(phone)
        await self._linking.show(self._session)

    async def logout(self) -> None:
        if self._session is None:
            return
        if self._connected.is_set():
            await self._call(lambda client: client.logout())
        elif not self._linking.is_wanted.is_set():
            advice = "try again, or remove the device on the phone"
            raise ChannelError("temporary", f"WhatsApp is not connected; {advice}")
        self._linking.end()
        self._end(_Unlinked("it was logged out"))
        await asyncio.to_thread(self._forget_session)

    async def send(self, post: Post) -> str:
        chat = writing.jid_of(post.to)
        if file := post.file:
            message = await self._call(lambda client: writing.file_message(client, file))
        else:
            quote = self._quotes.get((post.to.to, post.reply_to_id or ""))
            message = writing.text_message(post, quote)
        self._sending.add(is_noted := asyncio.Event())
        try:
            id: str = (await self._call(lambda client: client.send_message(chat, message))).ID
            with suppress(StorageError):  # It has gone, and a failure would send it again.
                await self._store.note_sent(id)
        finally:
            is_noted.set()
            self._sending.discard(is_noted)
        return id

    async def edit(self, message_id: str, post: Post) -> None:
        chat, message = writing.jid_of(post.to), writing.text_message(post)
        await self._call(lambda client: client.edit_message(chat, message_id, message))

    async def delete(self, message_id: str, to: Address) -> None:
        chat = writing.jid_of(to)
        await self._call(
            lambda client: client.send_message(chat, writing.deletion(chat, message_id))
        )

    async def typing(self, to: Address) -> None:
        chat, state = writing.jid_of(to), enums.ChatPresence.CHAT_PRESENCE_COMPOSING
        media = enums.ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT
        await self._call(lambda client: client.send_chat_presence(chat, state, media))

    async def _until_unlinked(self, *, is_new: bool) -> str:
        """Run one session, and say why it is no longer linked. Any other end is raised."""
        self._ending, self._connected = asyncio.Future(), asyncio.Event()
        self._dialled_at, self._to_replay = self.link.host.clock.now(), 0
        proxy = self.link.settings.proxy.get_secret_value()
        session = self._session = Session(self._path, proxy, _KINDS, self._handle)
        jobs = [asyncio.create_task(self._hand_on(session)), asyncio.create_task(session.run())]
        saving = asyncio.create_task(self._store.keep_saving())
        for job in (*jobs, saving):
            job.add_done_callback(self._job_ended)
        try:
            cause = await self._ending
        finally:
            was_linking, self._session = self._linking.is_wanted.is_set(), None
            self._linking.end()
            self._stop_waiting()
            for job in jobs:
                job.cancel()
            try:
                await asyncio.wait(jobs)  # What Go still holds comes in meanwhile.
            finally:
                saving.cancel()
                await self._save_the_rest()
        if not ((is_new and was_linking) or isinstance(cause, _Unlinked)):
            raise cause
        await asyncio.to_thread(self._forget_session)
        if was_linking:
            raise ChannelError("permanent", f"{cause}; run `claw channels login whatsapp` again")
        return str(cause)

    async def _save_the_rest(self) -> None:
        """Stay disconnected until the disk takes them, so that WhatsApp holds any that follow."""
        task, has_warned = asyncio.current_task(), False
        try:
            while self._store.unsaved:
                try:
                    await self._store.save()
                except StorageError as error:
                    if task and task.cancelling():
                        return
                    if not has_warned:
                        self.link.paused(f"paused until its messages can be saved: {error}")
                    has_warned = True
                    await self.link.host.clock.sleep(SAVE_AGAIN_SECONDS)
        finally:
            with suppress(StorageError):
                await self._store.save()
            if count := len(self._store.unsaved):
                log.error("%d WhatsApp messages could not be saved, and are lost", count)

    async def _handle(self, event: Any) -> None:
        kind = type(event)
        if kind in _MESSAGES:
            self._keep(event)
            # Go's queue holds acknowledged messages, so it is emptied without waiting for the disk.
            if len(self._store.unsaved) < MAX_UNSAVED:
                return
        with suppress(StorageError):  # `keep_saving` reports it.
            await self._store.save()
        if self._ending.done():
            return
        if kind is Qr:
            await self._offer(event.text)
        elif kind is events.PairStatusEv and event.Status == event.ERROR:
            self._end(_Unlinked(f"linking failed: {event.Error}"))
        elif kind is events.PairStatusEv:
            self._linking.end()
            silence = ChannelError("temporary", "the phone is linked, but WhatsApp did not connect")
            self._linking.renew(lambda: self._end(silence))
        elif kind is events.ConnectedEv:
            self._linking.end()
            self._stop_waiting()
            self._connected.set()
            self.link.alive()
        elif kind is events.OfflineSyncPreviewEv:
            self._to_replay = event.Message
        elif kind is events.OfflineSyncCompletedEv:
            self._to_replay = 0
        elif kind is events.LoggedOutEv:
            self._end(_Unlinked("the phone has unlinked this device"))
        elif kind is events.KeepAliveTimeoutEv and event.ErrorCount >= MISSED_PINGS:
            self._end(ChannelError("temporary", "WhatsApp has stopped answering"))
        elif kind is events.DisconnectedEv:
            self._await_redial()
        elif kind is events.ConnectFailureEv:
            self._end(ChannelError("temporary", f"WhatsApp refused to connect: {event.Message}"))
        elif kind in _DEAD_ENDS:
            self._end(ChannelError("permanent", _DEAD_ENDS[kind]))

    def _await_redial(self) -> None:
        """Go dials again by itself. That is better than a new client, as each leaks a handle."""
        if self._cancel_wait is None:
            clock = self.link.host.clock
            closed = ChannelError("temporary", "WhatsApp closed the connection")
            self._cancel_wait = clock.call_later(REDIAL_SECONDS, lambda: self._end(closed))
            self._dialled_at = clock.now()

    def _stop_waiting(self) -> None:
        if self._cancel_wait:
            self._cancel_wait()
            self._cancel_wait = None

    async def _offer(self, qr: str) -> None:
        if not self._linking.is_wanted.is_set():
            return self._end(_Unlinked("no phone is linked yet"))
        self._linking.renew(lambda: self._end(_Unlinked("the code was not used in time")), qr)
        try:
            return await self._linking.show(self._session)
        except ChannelError as error:
            return self._end(error)

    def _keep(self, event: Any) -> None:
        """WhatsApp has been told that it arrived, so it goes to disk before anything else."""
        awaits = None
        if type(event) is events.UndecryptableMessageEv:
            if event.DecryptFailMode == event.DECRYPT_FAIL_HIDE:  # Such as a reaction.
                return
            awaits = str(event.Info.ID)
            event = events.MessageEv(Info=event.Info, Message={"placeholderMessage": {}})
        is_old = event.Info.Timestamp / 1000 < self._dialled_at - CLOCK_SKEW_SECONDS
        is_backlog = is_old or self._to_replay > 0 or event.HasField("SourceWebMsg")
        self._to_replay = max(self._to_replay - 1, 0)
        event.ClearField("Raw")
        self._store.add(event.SerializePartialToString(), is_backlog=is_backlog, awaits=awaits)

    async def _hand_on(self, session: Session) -> None:
        await self._connected.wait()
        reader = Reader(session, await session.call(lambda client: client.get_me()), self._was_sent)
        while True:
            arrival = await self._store.oldest()
            try:
                event = events.MessageEv.FromString(arrival.event)
                incoming = await reader.read(event, is_backlog=arrival.is_backlog)
            except (ChannelError, StorageError):
                raise
            except Exception as error:  # It names no sender, and all the rest wait behind it.
                log.error("a WhatsApp message cannot be read: %s", describe_error(error))
                incoming = None
            read_id = incoming.id if incoming else None
            if incoming and arrival.awaits:  # If it does come later, it must not pass for a repeat.
                await self.link.receive(replace(incoming, id=f"{incoming.id}-undecrypted"))
            elif incoming:
                quote = writing.quote_of(event, incoming.text[:MAX_QUOTE_CHARS])
                self._quotes[incoming.chat_id, incoming.id] = quote
                if len(self._quotes) > MAX_QUOTES:
                    del self._quotes[next(iter(self._quotes))]
                await self.link.receive(incoming)
            await self._store.remove(arrival, read_id)

    async def _was_sent(self, id: str) -> bool:
        for is_noted in list(self._sending) if id else ():  # An echo can beat the send's answer.
            await is_noted.wait()
        return await self._store.was_sent(id)

    async def _call(self, work: Callable[[Any], Any]) -> Any:
        if self._session is None:
            raise ChannelError("temporary", "WhatsApp is not connected")
        try:
            return await self._session.call(work)
        except NeonizeError as error:
            raise writing.failure(error) from None

    def _job_ended(self, job: asyncio.Task[None]) -> None:
        if not job.cancelled():
            error = job.exception()
            ended = ChannelError("temporary", "the connection to WhatsApp ended")
            self._end(error if isinstance(error, Exception) else ended)

    def _end(self, cause: Exception) -> None:
        if not self._ending.done():
            self._ending.set_result(cause)

    def _forget_session(self) -> None:
        for file in self._path.parent.glob(f"{self._path.name}*"):
            with suppress(
                OSError
            ):  # Windows keeps it while Go has it open, but it holds no device.
                file.unlink()
