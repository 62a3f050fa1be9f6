"""What a message holds. It has one field for each kind of content."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any

MEDIA = {
    "imageMessage": "photo",
    "audioMessage": "audio",
    "videoMessage": "video",
    "ptvMessage": "video",
    "documentMessage": "file",
}
# Keys, and what changes or answers an earlier message without being one. An album's pictures
# each come as a message of their own.
_NOT_SPOKEN = (
    *("messageContextInfo", "senderKeyDistributionMessage", "groupRootKeyShare", "albumMessage"),
    *("fastRatchetKeySenderKeyDistributionMessage", "rootSecretDistributeMessage"),
    *("protocolMessage", "editedMessage", "secretEncryptedMessage", "stickerSyncRmrMessage"),
    *("reactionMessage", "encReactionMessage", "pollUpdateMessage", "encEventResponseMessage"),
    *("pollAddOptionMessage", "pollCreationOptionImageMessage", "eventCoverImage"),
    *("pinInChatMessage", "keepInChatMessage", "scheduledCallEditMessage", "callLogMesssage"),
    *("messageHistoryBundle", "messageHistoryNotice", "limitSharingMessage", "acp2SettingMessage"),
    *("groupStatusMessage", "groupStatusMessageV2", "statusNotificationMessage"),
)
# The fields that hold what a reader sees, in the kinds that have no layout of their own here.
_TEXTS = (
    *("text", "caption", "title", "description", "contentText", "hydratedContentText"),
    *("selectedDisplayText", "body", "hydratedTemplate"),
)
_SECOND_COPY = re.compile("DUAL_UPLOAD|MOTION_PHOTO")


def unwrapped(message: Any) -> Any:
    """whatsmeow takes off only the commonest wrappers, and none of a quoted message's."""
    for field, part in _parts(message):
        if field.message_type and field.message_type.name == "FutureProofMessage":
            return unwrapped(part.message) if part.HasField("message") else message
    return message


def is_second_copy(message: Any) -> bool:
    """A picture in high quality, or one that moves, comes as two messages."""
    link = message.messageContextInfo.messageAssociation
    return bool(_SECOND_COPY.search(link.AssociationType.Name(link.associationType)))


def words(message: Any) -> str:
    return "\n".join(filter(None, (_words(part) for _, part in _parts(message))))


def unread(message: Any) -> list[str]:
    """Name what gives neither words nor a file."""
    parts = _parts(message)
    kinds = [field.name for field, part in parts if field.name not in MEDIA and not _words(part)]
    if "placeholderMessage" in kinds:
        return ["a message that WhatsApp shows only on the phone, such as a view-once one"]
    if not parts:
        known = type(message)(**{field.name: part for field, part in message.ListFields()})
        if known.ByteSize() < message.ByteSize():
            return ["a kind of message that is newer than this WhatsApp client"]
    return [re.sub("(?=[A-Z])", " ", each).lower() for each in kinds]


def context(message: Any) -> Any:
    parts = (part for _, part in _parts(message) if hasattr(part, "contextInfo"))
    return next((part.contextInfo for part in parts if part.HasField("contextInfo")), None)


def text(field: str | bytes) -> str:
    """Protobuf gives a text field as bytes if the sender put something other than UTF-8 in it."""
    return field.decode(errors="replace") if isinstance(field, bytes) else field


def _parts(message: Any) -> list[tuple[Any, Any]]:
    return [(field, part) for field, part in message.ListFields() if field.name not in _NOT_SPOKEN]


def _words(part: Any) -> str:
    if isinstance(part, str | bytes):
        return text(part)
    match part.DESCRIPTOR.name:
        case "LocationMessage":
            return _lines(f"[Location: {_place(part)}]", part.comment)
        case "LiveLocationMessage":
            return _lines(f"[Live location: {_place(part)}]", part.caption)
        case "ContactMessage":
            return _lines("[Contact]", part.vcard or part.displayName)
        case "ContactsArrayMessage":
            return _lines(*map(_words, part.contacts))
        case "StickerMessage":
            return "[Sticker]"
        case "PollCreationMessage":
            options = " / ".join(text(each.optionName) for each in part.options)
            return f"[Poll: {text(part.name)} {options}]"
        case "EventMessage":
            return _lines(
                f"[{'Cancelled event' if part.isCanceled else 'Event'}: {text(part.name)}]",
                _time("Starts", part.startTime),
                _time("Ends", part.endTime),
                _place(part.location),
                part.description,
                part.joinLink,
            )
        case "GroupInviteMessage":
            return _lines(f"[Invitation to the group {text(part.groupName)}]", part.caption)
    return _lines(*(_words(value) for field, value in part.ListFields() if field.name in _TEXTS))


def _place(place: Any) -> str:
    names = [text(getattr(place, name, "")) for name in ("name", "address")]
    degrees = (place.degreesLatitude, place.degreesLongitude)
    return ", ".join([*filter(None, names), *map(str, degrees if any(degrees) else ())])


def _time(label: str, seconds: int) -> str:
    if not 0 < seconds < 10**10:
        return ""
    return f"{label} {datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _lines(*lines: str | bytes) -> str:
    return "\n".join(map(text, filter(None, lines)))
