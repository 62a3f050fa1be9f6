"""Messages to WhatsApp. They are built here, since neonize makes mentions of `@digits`."""

import re
from contextlib import suppress
from typing import Any

from openclaw import Address, ChannelError, Post, Upload
from openclaw_channel_whatsapp.ids import split_id
from openclaw_channel_whatsapp.library import build_jid, content

# whatsmeow's errors arrive as text.
_REFUSED = re.compile(r"not participating|does not exist|unknown server|no LID found|error 40[0-5]")


def jid_of(to: Address) -> Any:
    if not (parts := split_id(to.to)):
        wanted = "a number with its country code, such as +15550100123, or a group's id"
        raise ChannelError("permanent", f"{to.to!r} is not a WhatsApp chat; give {wanted}")
    return build_jid(*parts)


def text_message(post: Post, quote: Any = None) -> Any:
    if quote is None:
        return content.Message(conversation=post.text)
    return content.Message(extendedTextMessage={"text": post.text, "contextInfo": quote})


def file_message(client: Any, file: Upload) -> Any:
    """Upload it, which blocks. It goes as bytes: neonize would open or fetch a string."""
    if file.mime_type in ("image/jpeg", "image/png"):
        with suppress(OSError, ValueError):  # No thumbnail can be made of it.
            return client.build_image_message(file.data)
    return client.build_document_message(
        file.data, title=file.name, filename=file.name, mimetype=file.mime_type
    )


def quote_of(event: Any, text: str) -> Any:
    sender = event.Info.MessageSource.Sender
    return content.ContextInfo(
        stanzaID=event.Info.ID,
        participant=f"{sender.User}@{sender.Server}",
        quotedMessage={"conversation": text},
    )


def deletion(chat: Any, message_id: str) -> Any:
    key = {"fromMe": True, "ID": message_id, "remoteJID": f"{chat.User}@{chat.Server}"}
    return content.Message(protocolMessage={"key": key, "type": content.ProtocolMessage.REVOKE})


def to_channel_error(error: Exception) -> ChannelError:
    message = f"WhatsApp: {error}"
    return ChannelError("permanent" if _REFUSED.search(message) else "temporary", message)
