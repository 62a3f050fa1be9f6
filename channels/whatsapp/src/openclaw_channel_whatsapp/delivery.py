"""Moves received messages from the store to messaging."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

from openclaw import ChannelError, ChannelLink, describe_error
from openclaw_channel_whatsapp import outbound
from openclaw_channel_whatsapp.client import NeonizeClient
from openclaw_channel_whatsapp.inbound import WhatsAppMessageParser
from openclaw_channel_whatsapp.library import events
from openclaw_channel_whatsapp.store import WhatsAppStore
from openclaw_commons.database import StorageError

log = logging.getLogger(__name__)

MAX_QUOTES = 200
MAX_QUOTE_CHARS = 500


class InboundDelivery:
    """Delivers stored messages in order, and remembers the latest for replies to quote."""

    def __init__(self, link: ChannelLink, store: WhatsAppStore) -> None:
        self._link, self._store = link, store
        self.quotes: dict[tuple[str, str], Any] = {}
        """By chat id and message id."""

    async def run(self, client: NeonizeClient) -> None:
        me = await client.call(lambda it: it.get_me())
        parser = WhatsAppMessageParser(client, me, self._store.was_sent)
        while True:
            stored = await self._store.oldest()
            try:
                event = events.MessageEv.FromString(stored.event)
                incoming = await parser.parse(event, is_backlog=stored.is_backlog)
            except (ChannelError, StorageError):
                raise
            except Exception as error:  # It names no sender, and all the rest wait behind it.
                log.error("a WhatsApp message cannot be read: %s", describe_error(error))
                incoming = None
            read_id = incoming.id if incoming else None
            if incoming and stored.awaits:  # If it does come later, it must not pass for a repeat.
                await self._link.receive(replace(incoming, id=f"{incoming.id}-undecrypted"))
            elif incoming:
                quote = outbound.quote_of(event, incoming.text[:MAX_QUOTE_CHARS])
                self.quotes[incoming.chat_id, incoming.id] = quote
                if len(self.quotes) > MAX_QUOTES:
                    del self.quotes[next(iter(self.quotes))]
                await self._link.receive(incoming)
            await self._store.remove(stored, read_id)
