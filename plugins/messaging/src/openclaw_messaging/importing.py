"""Taking over approved senders and their chats from another program."""

from dataclasses import replace

from openclaw import Caller, ChannelMessage, Host
from openclaw_messaging.accounts import (
    ChannelAccount,
    configured_accounts,
    find_channel,
    pick_account,
)
from openclaw_messaging.inbound.admission import admit
from openclaw_messaging.stores import MessagingStores, read_senders


async def add_sender(
    host: Host, channel: str, account_id: str, sender: str, *, dry_run: bool = False
) -> bool:
    """Let a sender in as `claw pairing approve` does. Return False if they are paired already."""
    account = _account(host, channel, account_id)
    sender = account.normalise(sender)
    if await read_senders(host, lambda store: store.paired_role(account, sender)):
        return False
    if not dry_run:
        async with MessagingStores(host) as stores:
            await stores.senders.add_guest(account, sender)
    return True


async def conversation_of(
    host: Host, agent_id: str, channel: str, account_id: str | None, message: ChannelMessage
) -> tuple[str, Caller]:
    """Return the session key and the caller that a message like this has with that agent."""
    account = _account(host, channel, account_id)
    sender, chat = account.normalise(message.sender_id), account.normalise(message.chat_id)
    message = replace(message, sender_id=sender, chat_id=chat)
    paired = await read_senders(host, lambda store: store.paired_role(account, sender))
    admission = admit(host, account, message, paired, agent_id)
    return admission.session_key, admission.caller


def _account(host: Host, channel: str, account_id: str | None) -> ChannelAccount:
    return pick_account(configured_accounts(host), find_channel(host, channel).name, account_id)
