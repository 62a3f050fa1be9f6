"""One connection to WhatsApp, from dialling until it ends."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from openclaw import ChannelError, ChannelLink
from openclaw_channel_whatsapp.client import NeonizeClient, QrEvent
from openclaw_channel_whatsapp.library import events
from openclaw_channel_whatsapp.linking import DeviceLinker
from openclaw_channel_whatsapp.store import WhatsAppStore
from openclaw_commons.database import StorageError
from openclaw_commons.tasks import in_background

log = logging.getLogger(__name__)

SESSION_FILE = "session.db"
MISSED_PINGS = 3
CLOCK_SKEW_SECONDS = 5
REDIAL_SECONDS = 8
MAX_UNSAVED = 1000
SAVE_AGAIN_SECONDS = 1

_FATAL_EVENTS = {
    events.StreamReplacedEv: "another program has taken over this session; stop that one",
    events.TemporaryBanEv: "WhatsApp has banned this number for a while; the phone says how long",
    events.ClientOutdatedEv: "WhatsApp wants a newer client; upgrade neonize, then restart claw",
}
_MESSAGE_EVENTS = (events.MessageEv, events.UndecryptableMessageEv)
_EVENTS = (
    *(*_FATAL_EVENTS, events.DisconnectedEv, events.ConnectFailureEv, events.KeepAliveTimeoutEv),
    *(events.ConnectedEv, events.PairStatusEv, events.LoggedOutEv),
    *(*_MESSAGE_EVENTS, events.OfflineSyncPreviewEv, events.OfflineSyncCompletedEv),
)


class _Unlinked(Exception):
    """The session holds no device."""


class WhatsAppConnection:
    """Runs a client, stores the messages that it receives, and ends on an event that is fatal."""

    def __init__(self, link: ChannelLink, store: WhatsAppStore, linker: DeviceLinker) -> None:
        self._link, self._clock, self._store, self._linker = link, link.host.clock, store, linker
        self._path = link.folder / SESSION_FILE
        proxy = link.settings.proxy.get_secret_value()
        self.client = NeonizeClient(self._path, proxy, _EVENTS, self._handle)
        self.connected = asyncio.Event()
        self._ending: asyncio.Future[Exception] = asyncio.Future()
        self._dialled_at, self._to_replay = self._clock.now(), 0
        self._cancel_redial_timer: Callable[[], None] | None = None

    @property
    def is_open(self) -> bool:
        return not self._ending.done()

    async def run(
        self, deliver: Callable[[NeonizeClient], Awaitable[None]], *, is_new: bool
    ) -> str:
        """Run until the device is unlinked, and return why. Any other end is raised."""

        async def deliver_once_connected() -> None:
            await self.connected.wait()
            await deliver(self.client)

        try:
            # Saving is stopped last, since what Go still holds comes in while the client closes.
            async with (
                in_background(self._end_after(self._store.save_continuously)),
                in_background(self._end_after(self.client.run)),
                in_background(self._end_after(deliver_once_connected)),
            ):
                try:
                    cause = await self._ending
                finally:
                    was_linking = self._linker.requested.is_set()
                    self._linker.end()
                    self._stop_redial_timer()
        finally:
            await self._save_remaining()
        if not ((is_new and was_linking) or isinstance(cause, _Unlinked)):
            raise cause
        await asyncio.to_thread(self._delete_session)
        if was_linking:
            raise ChannelError("permanent", f"{cause}; run `claw channels login whatsapp` again")
        return str(cause)

    async def unlink(self) -> None:
        """End the connection, and delete the session."""
        self._linker.end()
        self._end(_Unlinked("it was logged out"))
        await asyncio.to_thread(self._delete_session)

    async def _save_remaining(self) -> None:
        """Stay disconnected until unsaved messages are on disk, so WhatsApp holds later ones."""
        task, has_warned = asyncio.current_task(), False
        try:
            while self._store.unsaved:
                try:
                    await self._store.save()
                except StorageError as error:
                    if task and task.cancelling():
                        return
                    if not has_warned:
                        self._link.paused(f"paused until its messages can be saved: {error}")
                    has_warned = True
                    await self._clock.sleep(SAVE_AGAIN_SECONDS)
        finally:
            with suppress(StorageError):
                await self._store.save()
            if count := len(self._store.unsaved):
                log.error("%d WhatsApp messages could not be saved, and are lost", count)

    async def _handle(self, event: Any) -> None:
        kind = type(event)
        if kind in _MESSAGE_EVENTS:
            self._enqueue(event)
            # Go's queue holds acknowledged messages, so it is emptied without waiting for the disk.
            if len(self._store.unsaved) < MAX_UNSAVED:
                return
        with suppress(StorageError):  # `save_continuously` reports it.
            await self._store.save()
        if not self.is_open:
            return
        if kind is QrEvent:
            await self._show_qr(event.text)
        elif kind is events.PairStatusEv and event.Status == event.ERROR:
            self._end(_Unlinked(f"linking failed: {event.Error}"))
        elif kind is events.PairStatusEv:
            self._linker.end()
            silence = ChannelError("temporary", "the phone is linked, but WhatsApp did not connect")
            self._linker.restart_timer(lambda: self._end(silence))
        elif kind is events.ConnectedEv:
            self._linker.end()
            self._stop_redial_timer()
            self.connected.set()
            self._link.alive()
        elif kind is events.OfflineSyncPreviewEv:
            self._to_replay = event.Message
        elif kind is events.OfflineSyncCompletedEv:
            self._to_replay = 0
        elif kind is events.LoggedOutEv:
            self._end(_Unlinked("the phone has unlinked this device"))
        elif kind is events.KeepAliveTimeoutEv and event.ErrorCount >= MISSED_PINGS:
            self._end(ChannelError("temporary", "WhatsApp has stopped answering"))
        elif kind is events.DisconnectedEv:
            self._start_redial_timer()
        elif kind is events.ConnectFailureEv:
            self._end(ChannelError("temporary", f"WhatsApp refused to connect: {event.Message}"))
        elif kind in _FATAL_EVENTS:
            self._end(ChannelError("permanent", _FATAL_EVENTS[kind]))

    def _start_redial_timer(self) -> None:
        """Give Go time to dial again by itself, since each new client leaks a handle."""
        if self._cancel_redial_timer is None:
            closed = ChannelError("temporary", "WhatsApp closed the connection")
            self._cancel_redial_timer = self._clock.call_later(
                REDIAL_SECONDS, lambda: self._end(closed)
            )
            self._dialled_at = self._clock.now()

    def _stop_redial_timer(self) -> None:
        if self._cancel_redial_timer:
            self._cancel_redial_timer()
            self._cancel_redial_timer = None

    async def _show_qr(self, qr: str) -> None:
        if not self._linker.requested.is_set():
            return self._end(_Unlinked("no phone is linked yet"))
        self._linker.restart_timer(
            lambda: self._end(_Unlinked("the code was not used in time")), qr
        )
        try:
            return await self._linker.show(self.client)
        except ChannelError as error:
            return self._end(error)

    def _enqueue(self, event: Any) -> None:
        """Queue a message for the disk. WhatsApp has already been told that it arrived."""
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

    async def _end_after(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as error:
            self._end(error)
        else:
            self._end(ChannelError("temporary", "the connection to WhatsApp ended"))

    def _end(self, cause: Exception) -> None:
        if self.is_open:
            self._ending.set_result(cause)

    def _delete_session(self) -> None:
        for file in self._path.parent.glob(f"{SESSION_FILE}*"):
            # Windows keeps the file while Go has it open, but it holds no device.
            with suppress(OSError):
                file.unlink()
