"""Who a sender is now. Rights are worked out at each use, since the config and pairings change."""

from openclaw import Address, Caller, ChannelMessage, Host
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.inbound.admission import Admission, admit, configured_owners, is_owner
from openclaw_messaging.settings import MessagingSettings
from openclaw_messaging.stores.senders import SenderStore
from openclaw_messaging.supervisor import ConnectionSupervisor


class SenderDirectory:
    """Admits senders by their stored pairing, and remembers their chats and rights."""

    def __init__(self, host: Host, store: SenderStore, supervisor: ConnectionSupervisor) -> None:
        self._host, self._store, self._supervisor = host, store, supervisor
        self._saved_owners: dict[tuple[str, str], tuple[object, ...]] = {}

    async def admit(
        self, account: ChannelAccount, message: ChannelMessage, agent_id: str | None
    ) -> Admission:
        paired = await self._store.paired_role(account, message.sender_id, *message.sender_aliases)
        return admit(self._host, account, message, paired, agent_id)

    async def remember(
        self, account: ChannelAccount, message: ChannelMessage, caller: Caller
    ) -> None:
        owner = account.name, message.sender_id
        facts = message.chat_id, message.sender_aliases, message.is_self
        if not (caller.is_owner and message.kind == "direct"):
            await self._store.save_sender(account.address(message.chat_id), caller.user_id, message)
        elif self._saved_owners.get(owner) != facts:  # A direct chat's id need not be the sender's.
            await self._store.save_owner_chat(account, message)
            self._saved_owners[owner] = facts

    async def owner_chats(self, agent_id: str) -> list[Address]:
        settings, chats = self._host.config.get(MessagingSettings), []
        for account in self._supervisor.accounts():
            if not account.settings.enabled or account.settings.dm_policy == "disabled":
                continue
            unseen = set(map(account.normalise, configured_owners(settings, account, agent_id)))
            for chat, ids, is_self in await self._store.owner_chats(account):
                unseen -= set(ids)
                paired = await self._store.paired_role(account, *ids)
                if is_self or is_owner(settings, account, ids, agent_id, paired):
                    chats.append(account.address(chat))
            chats += map(account.address, sorted(unseen))
        return list(dict.fromkeys(chats))

    async def keeps_rights(self, caller: Caller, chat: Address, agent_id: str) -> bool:
        """Admit a sender again, for work that runs long after the message that asked for it."""
        if not caller.in_group and chat.replace(thread_id=None) in await self.owner_chats(agent_id):
            return True
        message = await self._store.message_from(chat, caller.user_id)
        if not (message and (account := self._supervisor.account(chat))):
            return False
        now = await self.admit(account, message, agent_id)
        return (
            now.action in ("run", "overhear")
            and (now.caller.is_owner or not caller.is_owner)
            and (caller.is_guest or not now.caller.is_guest)
        )
