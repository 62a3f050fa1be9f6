"""An incoming message's way from a transport to the agent's inbox."""

import asyncio
import logging
import re
import secrets
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from openclaw import Address, ChannelMessage, Host, Inbound
from openclaw_approvals.api import APPROVALS
from openclaw_commons.database import StorageError
from openclaw_commons.text import well_formed
from openclaw_messaging import traces
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.connection import safe_error
from openclaw_messaging.inbound.admission import Admission
from openclaw_messaging.inbound.context import history_line, model_context
from openclaw_messaging.inbound.media import fetch_files
from openclaw_messaging.inbound.pastes import Paste, PasteBuffer
from openclaw_messaging.inbound.senders import SenderDirectory
from openclaw_messaging.keys import message_key, room_key
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.outbound.outbox import ChannelOutbox
from openclaw_messaging.stores import MessagingStores
from openclaw_messaging.stores.outbox import ChatKey, chat_key
from openclaw_messaging.supervisor import ConnectionSupervisor
from openclaw_router.api import submit

log = logging.getLogger(__name__)

CODE_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"

_APPROVE_COMMAND = re.compile(r"\s*/approve(?:@\w+)?:?\s+(\S+)", re.IGNORECASE)


class InboundPipeline:
    """Drops repeats, joins pastes, admits each message and acts on that, in order for each chat."""

    def __init__(
        self,
        host: Host,
        stores: MessagingStores,
        supervisor: ConnectionSupervisor,
        senders: SenderDirectory,
        outbox: ChannelOutbox,
    ) -> None:
        self._host, self._stores, self._supervisor = host, stores, supervisor
        self._senders, self._outbox = senders, outbox
        self._locks: WeakValueDictionary[ChatKey, asyncio.Lock] = WeakValueDictionary()
        self.pastes = PasteBuffer(stores.inbound, host.clock)

    async def receive(self, account: ChannelAccount, message: ChannelMessage) -> None:
        """Return once the message is on disk or refused, so that it can be acknowledged."""
        message = _well_formed(message)
        chat, key = account.chat_of(message), message_key(account, message)
        async with self._lock(chat):
            is_seen, admission = await asyncio.gather(
                self._stores.inbound.is_seen(key), self._admit(account, message)
            )
            if is_seen:
                return
            may_be_piece = admission.action in ("run", "overhear") and not message.files
            paste = self.pastes.get(chat, message.sender_id)
            if paste and not (may_be_piece and paste.is_open and not self._is_command(message)):
                await self._flush(paste)
                paste = None
            if paste or (may_be_piece and message.continues_with is not None):
                if not (paste := await self.pastes.add(key, chat, message)).is_open:
                    await self._flush(paste)
                return
            if admission.action == "run":  # It may be about what someone else has just pasted.
                for paste in self.pastes.in_chat(chat):
                    await self._flush(paste)
            await self._handle(account, message, key, admission)

    async def flush_idle_pastes(self) -> None:
        await self._host.ready.wait()
        while True:
            paste = await self.pastes.next_idle()
            async with self._lock(paste.chat):
                if self.pastes.get(paste.chat, paste.message.sender_id) is paste:
                    await self._flush(paste)

    def _lock(self, chat: Address) -> asyncio.Lock:
        return self._locks.setdefault(chat_key(chat), asyncio.Lock())

    async def _flush(self, paste: Paste) -> None:
        if account := self._supervisor.account(paste.chat):
            await self.pastes.close(paste)
            admission = await self._admit(account, paste.message)
            await self._handle(account, paste.message, paste.key, admission)
        await self.pastes.remove(paste)

    async def _admit(self, account: ChannelAccount, message: ChannelMessage) -> Admission:
        """An answer to an approval goes to the agent that asked, whose owners alone may give it."""
        agent_id = None
        if found := _APPROVE_COMMAND.match(message.text):
            pending = self._host.services[APPROVALS].pending()
            agent_id = next((a.request.agent_id for a in pending if a.id == found[1]), None)
        return await self._senders.admit(account, message, agent_id)

    async def _handle(
        self, account: ChannelAccount, message: ChannelMessage, key: str, admission: Admission
    ) -> None:
        traces.admission(self._host, key, message, admission)
        chat = account.chat_of(message)
        if admission.action == "run":
            try:
                await self._submit(account, message, key, admission)
            except (StorageError, OSError):
                raise
            except Exception as error:  # It would fail each time, and block all later messages.
                why = safe_error(self._host, error)
                log.warning("%s: the message %r was not taken: %s", account.name, key, why)
                traces.rejection(self._host, key, why)
                more = "Please try again later." if admission.caller.is_guest else f"Reason: {why}"
                notice = OutboxMessage(text=f"That message could not be taken. {more}")
                await self._outbox.put(f"refused:{key}", chat, notice)
        elif admission.action == "overhear":
            if limit := account.settings.history_limit:
                room, line = room_key(account, message), history_line(message)
                await self._stores.inbound.add_history(room, key, line, limit)
        else:
            log.info(
                "%s: refused %r in the chat %r: %s",
                *(account.name, message.sender_id, message.chat_id, admission.rule),
            )
            if admission.action == "pair" and not message.is_backlog:
                await self._offer_pairing(chat, message, key)

    async def _submit(
        self, account: ChannelAccount, message: ChannelMessage, key: str, admission: Admission
    ) -> None:
        store = self._stores.inbound
        chat, room = account.chat_of(message), room_key(account, message)
        files = await fetch_files(self._host, account, message.files)
        if files.errors:
            notice = OutboxMessage(text="\n".join(files.errors))
            await self._outbox.put(f"files:{key}", chat, notice)
        is_command = self._is_command(message)
        quoted_files = () if is_command else message.quoted_files
        quoted = await fetch_files(self._host, account, quoted_files, after=files)
        history = {} if message.kind == "direct" or is_command else await store.history(room)
        self._stores.replies.save_question(key, message.id)
        await self._senders.remember(account, message, admission.caller)
        placeholder = (
            "(a mention, with no text)" if message.is_mention else "(a message with no text)"
        )
        inbound = Inbound(
            id=key,
            caller=admission.caller,
            text=message.text if message.text.strip() or files.attachments else placeholder,
            attachments=(*files.attachments, *quoted.attachments),
            session_key=admission.session_key,
            reply_to=chat,
            context=model_context(message, admission, files, quoted, history.values()),
        )
        receipt = await submit(self._host, inbound)
        if message.files or quoted_files:  # The inbox would spot a repeat only after a new fetch.
            await store.mark_seen(key)
        if history and not receipt.is_duplicate:
            await store.delete_history(room, up_to=max(history))

    async def _offer_pairing(self, chat: Address, message: ChannelMessage, key: str) -> None:
        code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(8))
        notice = OutboxMessage(
            text=f"This assistant does not know you yet. Your pairing code is {code}, "
            "and it lasts an hour. Its owner can let you in with:\n"
            f"```\nclaw pairing approve {chat.channel} {code}\n```"
        )
        self._outbox.wake(chat)
        await self._stores.senders.request_pairing(key, chat, message, code, notice)

    def _is_command(self, message: ChannelMessage) -> bool:
        found = re.match(r"\s*/([\w-]+)", message.text)
        return bool(found and found[1].lower() in self._host.registry.slash_commands)


def _well_formed(message: ChannelMessage) -> ChannelMessage:
    """JSON can carry half a surrogate pair, which no store would take, however often it came."""
    clean: dict[str, Any] = {
        name: well_formed(value) for name, value in vars(message).items() if isinstance(value, str)
    }
    return replace(message, sender_aliases=tuple(map(well_formed, message.sender_aliases)), **clean)
