"""Session keys and message ids, made so that no two people or chats ever share one."""

from hashlib import sha256
from urllib.parse import quote

from openclaw import ChannelMessage
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.settings import DmScope

LONGEST_PART = 56


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def key_part(id: str) -> str:
    """Escape an id for a key, which is lower-cased and split at `:`. Capitals follow a `~`."""
    if len(id) <= LONGEST_PART:
        escaped = quote(id, safe="+@!$=", errors="surrogatepass").replace("~", "%7e").lower()
        capitals = sum(1 << place for place, each in enumerate(id) if "A" <= each <= "Z")
        if len(text := f"{escaped}~{capitals:x}" if capitals else escaped) <= LONGEST_PART:
            return text
    return f"~{digest(id)}"


def message_key(account: ChannelAccount, message: ChannelMessage) -> str:
    return f"{account.channel.name}:{account.id}:{key_part(message.chat_id)}:{key_part(message.id)}"


def room_key(account: ChannelAccount, message: ChannelMessage) -> str:
    return f"{account.name}:{key_part(message.chat_id)}:{key_part(message.thread_id or '')}"


def session_key(
    agent_id: str,
    account: ChannelAccount,
    message: ChannelMessage,
    scope: DmScope,
    *,
    is_guest: bool,
    linked_name: str | None,
) -> str:
    channel, peer = account.channel.name, key_part(message.sender_id)
    if message.kind != "direct":
        name = f"{channel}:{message.kind}:{key_part(message.chat_id)}"
    elif scope == "main" and not is_guest:
        name = "main"
    elif linked_name:
        name = f"direct:{key_part(linked_name)}{':guest' if is_guest else ''}"
    elif scope == "per-account-channel-peer":
        name = f"{channel}:{account.id}:direct:{peer}"
    elif scope == "per-peer" and not is_guest:
        name = f"direct:{peer}"
    else:
        name = f"{channel}:direct:{peer}"
    if message.thread_id is not None:
        name += f":{account.channel.thread_word}:{key_part(message.thread_id)}"
    return f"agent:{agent_id}:{name}"
