"""The WhatsApp transport: linking, logging out and sending."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from openclaw import Address, ChannelError, ChannelLink, Post, Transport
from openclaw_channel_whatsapp import outbound
from openclaw_channel_whatsapp.connection import SESSION_FILE, WhatsAppConnection
from openclaw_channel_whatsapp.inbound import InboundDelivery
from openclaw_channel_whatsapp.library import NeonizeError, enums
from openclaw_channel_whatsapp.linking import DeviceLinker
from openclaw_channel_whatsapp.store import WhatsAppStore, open_store
from openclaw_commons.database import StorageError


class WhatsAppTransport(Transport):
    """Connects one account as a linked device, and waits for a login while it has none."""

    _store: WhatsAppStore
    _delivery: InboundDelivery

    def __init__(self, link: ChannelLink) -> None:
        super().__init__(link)
        self._linker = DeviceLinker(link)
        self._connection: WhatsAppConnection | None = None

    async def listen(self) -> None:
        folder = self.link.folder
        async with open_store(folder / "messages.db", self.link.host.clock) as self._store:
            self._delivery = InboundDelivery(self.link, self._store)
            why = "no phone is linked yet"
            if await asyncio.to_thread((folder / SESSION_FILE).exists):
                why = await self._run_until_unlinked(is_new=False)
            while True:
                if not self._linker.requested.is_set():
                    self.link.needs_login(why)
                await self._linker.requested.wait()  # Until the owner asks, nothing is dialled.
                why = await self._run_until_unlinked(is_new=True)

    async def login(self, phone: str | None) -> None:
        self._linker.request(phone)
        connection = self._open_connection()
        await self._linker.show(connection.client if connection else None)

    async def logout(self) -> None:
        if not (connection := self._open_connection()):
            return
        if connection.connected.is_set():
            await self._call(lambda client: client.logout())
        elif not self._linker.requested.is_set():
            advice = "try again, or remove the device on the phone"
            raise ChannelError("temporary", f"WhatsApp is not connected; {advice}")
        await connection.unlink()

    async def send(self, post: Post) -> str:
        chat = outbound.jid_of(post.to)
        if file := post.file:
            message = await self._call(lambda client: outbound.file_message(client, file))
        else:
            quote = self._delivery.quotes.get((post.to.to, post.reply_to_id or ""))
            message = outbound.text_message(post, quote)
        with self._store.sending():
            id: str = (await self._call(lambda client: client.send_message(chat, message))).ID
            with suppress(StorageError):  # It has gone, and a failure would send it again.
                await self._store.record_sent(id)
        return id

    async def edit(self, message_id: str, post: Post) -> None:
        chat, message = outbound.jid_of(post.to), outbound.text_message(post)
        await self._call(lambda client: client.edit_message(chat, message_id, message))

    async def delete(self, message_id: str, to: Address) -> None:
        chat = outbound.jid_of(to)
        await self._call(
            lambda client: client.send_message(chat, outbound.deletion(chat, message_id))
        )

    async def typing(self, to: Address) -> None:
        chat, state = outbound.jid_of(to), enums.ChatPresence.CHAT_PRESENCE_COMPOSING
        media = enums.ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT
        await self._call(lambda client: client.send_chat_presence(chat, state, media))

    async def _run_until_unlinked(self, *, is_new: bool) -> str:
        self._connection = WhatsAppConnection(self.link, self._store, self._linker)
        try:
            return await self._connection.run(self._delivery.run, is_new=is_new)
        finally:
            self._connection = None

    def _open_connection(self) -> WhatsAppConnection | None:
        return self._connection if self._connection and self._connection.is_open else None

    async def _call(self, work: Callable[[Any], Any]) -> Any:
        if not (connection := self._open_connection()):
            raise ChannelError("temporary", "WhatsApp is not connected")
        try:
            return await connection.client.call(work)
        except NeonizeError as error:
            raise outbound.to_channel_error(error) from None
