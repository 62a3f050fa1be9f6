"""Converts stored WhatsApp messages to `ChannelMessage`, and passes them to messaging."""

import logging
import mimetypes
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from openclaw import ChannelError, ChannelLink, ChannelMessage, RemoteFile, describe_error
from openclaw_channel_whatsapp import content, outbound
from openclaw_channel_whatsapp.client import NeonizeClient
from openclaw_channel_whatsapp.ids import GROUPS, LIDS, PHONES, id_of, normalise
from openclaw_channel_whatsapp.library import NeonizeError, build_jid, events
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


class WhatsAppMessageParser:
    """Parses what one linked device receives."""

    def __init__(
        self, client: NeonizeClient, me: Any, was_sent: Callable[[str], Awaitable[bool]]
    ) -> None:
        self._client, self._was_sent = client, was_sent
        self._device = me.JID.Device
        self._own_ids = [_id(each) for each in (me.JID, me.LID) if each.User]
        users = "|".join(re.escape(each.User) for each in (me.JID, me.LID) if each.User)
        self._leading_mention = re.compile(rf"^\s*@({users})\b[\s,:]*")

    async def parse(self, event: Any, *, is_backlog: bool) -> ChannelMessage | None:
        """Return None for echoes, status updates, reactions, edits and the holder's other chats."""
        try:
            return await self._parse(event, is_backlog=is_backlog)
        except (ChannelError, StorageError):
            raise
        except Exception as error:
            log.error("the content of a WhatsApp message cannot be read: %s", describe_error(error))
        bare = type(event)(Info=event.Info, Message={"placeholderMessage": {}})
        base = await self._parse(bare, is_backlog=is_backlog)
        return base and replace(base, unread=("a message in an unknown form",))

    async def _parse(self, event: Any, *, is_backlog: bool) -> ChannelMessage | None:
        info, source = event.Info, event.Info.MessageSource
        chat, message = source.Chat, content.unwrapped(event.Message)
        text, unread = content.text_of(message), content.unreadable_kinds(message)
        files = tuple(self._files(message))
        is_known_kind = chat.Server in (PHONES, LIDS, GROUPS, "broadcast") and chat.User != "status"
        if event.IsEdit or not (text or files or unread) or not is_known_kind:
            return None
        if content.is_second_copy(event.Message) or content.is_second_copy(message):
            return None
        in_group = chat.Server == GROUPS
        if source.IsFromMe:
            # The device's number also tells an echo whose id a crash kept from being noted.
            if source.Sender.Device == self._device or await self._was_sent(info.ID):
                return None
            if not in_group and _id(chat) not in self._own_ids:
                return None
        sender, *aliases = self._own_ids if source.IsFromMe else await self._sender_ids(source)
        context = content.context_info(message)
        quoted = content.unwrapped(context.quotedMessage if context else type(message)())
        if context and context.isForwarded:  # Somebody else's words are never a command.
            text = f"[Forwarded] {text}".strip()
        return ChannelMessage(
            id=content.decode(info.ID),
            chat_id=_id(chat) if in_group else sender,
            sender_id=sender,
            text=self._leading_mention.sub("", text),
            kind="group" if in_group else "direct",
            sender_name=content.decode(info.Pushname),
            sender_aliases=tuple(aliases),
            is_mention=bool(context) and await self._is_for_bot(context),
            quoted=content.text_of(quoted),
            files=files,
            is_self=source.IsFromMe,
            is_backlog=is_backlog,
            quoted_files=tuple(self._files(quoted)),
            unread=tuple(unread),
        )

    async def _sender_ids(self, source: Any) -> list[str]:
        """Return the sender's ids, their phone number first if it is known."""
        jids = [each for each in (source.Sender, source.SenderAlt) if each.User]
        if len(jids) == 1:
            # An allow-list or a pairing may hold either one.
            known = build_jid(jids[0].User, jids[0].Server)
            method = "get_pn_from_lid" if known.Server == LIDS else "get_lid_from_pn"
            with suppress(NeonizeError):
                jids.append(await self._client.call(lambda it: getattr(it, method)(known)))
        jids.sort(key=lambda each: each.Server != PHONES)
        return [_id(each) for each in jids if each.User]

    async def _is_for_bot(self, context: Any) -> bool:
        # By id, since on a personal number most replies to the account are for its holder.
        is_named = any(normalise(each) in self._own_ids for each in context.mentionedJID)
        return is_named or await self._was_sent(context.stanzaID)

    def _files(self, message: Any) -> Iterator[RemoteFile]:
        for field, stem in content.MEDIA.items():
            if message.HasField(field):
                media = getattr(message, field)
                mime_type = (
                    content.decode(media.mimetype).partition(";")[0] or "application/octet-stream"
                )
                suffix = (
                    ".ogg" if mime_type == "audio/ogg" else mimetypes.guess_extension(mime_type)
                )
                # A round video note is downloaded as a video.
                alone = type(message)(**{field.replace("ptv", "video"): media})
                yield RemoteFile(
                    content.decode(getattr(media, "fileName", "")) or stem + (suffix or ""),
                    mime_type,
                    partial(self._download, alone),
                    media.fileLength,
                    is_voice=getattr(media, "PTT", False),
                )

    async def _download(self, message: Any, limit: int) -> bytes:
        """Download it whole, as neonize cannot stop part-way. The stated size was within limits."""
        data: bytes = await self._client.call(lambda it: it.download_any(message))
        if len(data) > limit:
            raise ChannelError("permanent", "it is too big")
        return data


def _id(jid: Any) -> str:
    return id_of(jid.User, jid.Server)
