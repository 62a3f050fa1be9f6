"""Judging a sender again, for work that runs long after the message that asked for it."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from openclaw import Address, Caller, ChannelMessage
from openclaw_messaging.inbound.admission import judge
from openclaw_messaging.inbound.bindings import route

if TYPE_CHECKING:
    from openclaw_messaging.hub import Hub

# What admission reads of a message, apart from its words and its place.
_FACTS = ("sender_id", "sender_aliases", "kind", "guild_id", "is_self", "chat_aliases")


async def note(hub: Hub, caller: Caller, chat: Address, message: ChannelMessage) -> None:
    """For all but an owner in a direct chat, who is in `owner_chats`."""
    await hub.database.execute(
        "INSERT INTO senders VALUES (?,?,?,?,?5)"
        " ON CONFLICT (channel, account, chat, user_id) DO UPDATE SET facts = ?5 WHERE facts != ?5",
        *(chat.channel, chat.account_id, chat.to, caller.user_id),
        json.dumps({name: getattr(message, name) for name in _FACTS}),
    )


async def keeps_rights(hub: Hub, caller: Caller, chat: Address, agent_id: str) -> bool:
    owners = () if caller.in_group else await hub.prompts.owner_chats(agent_id)
    if chat.replace(thread_id=None) in owners:
        return True
    rows = await hub.database.query(
        "SELECT facts FROM senders WHERE channel = ? AND account = ? AND chat = ? AND user_id = ?",
        *(chat.channel, chat.account_id, chat.to, caller.user_id),
    )
    if not (rows and (account := hub.supervisor.account(chat))):
        return False
    facts = json.loads(rows[0][0])
    message = ChannelMessage(id="", chat_id=chat.to, thread_id=chat.thread_id, text="", **facts)
    paired = await hub.pairings.standing(account, (message.sender_id, *message.sender_aliases))
    routing = replace(route(hub.host, account, message), agent_id=agent_id)
    verdict = judge(hub.host, account, message, routing, paired)
    return (
        verdict.action in ("run", "overhear")
        and (verdict.caller.is_owner or not caller.is_owner)
        and (caller.is_guest or not verdict.caller.is_guest)
    )
