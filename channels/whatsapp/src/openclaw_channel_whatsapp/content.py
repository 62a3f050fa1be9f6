"""Reads a message's text and media from its protobuf, which has a field for each kind."""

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
_IGNORED_FIELDS = (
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
    """Remove wrappers. whatsmeow removes only the commonest, and none of a quoted message's."""
    for field, part in _parts(message):
        if field.message_type and field.message_type.name == "FutureProofMessage":
            return unwrapped(part.message) if part.HasField("message") else message
    return message


def is_second_copy(message: Any) -> bool:
    """Whether this duplicates a picture. High-quality and moving ones come as two messages."""
    association = message.messageContextInfo.messageAssociation
    return bool(_SECOND_COPY.search(association.AssociationType.Name(association.associationType)))


def text_of(message: Any) -> str:
    return _lines(*(_part_text(part) for _, part in _parts(message)))


def unreadable_kinds(message: Any) -> list[str]:
    """Name the parts that give neither text nor a file."""
    parts = _parts(message)
    kinds = [
        field.name for field, part in parts if field.name not in MEDIA and not _part_text(part)
    ]
    if "placeholderMessage" in kinds:
        return ["a message that WhatsApp shows only on the phone, such as a view-once one"]
    if not parts:
        known = type(message)(**{field.name: part for field, part in message.ListFields()})
        if known.ByteSize() < message.ByteSize():
            return ["a kind of message that is newer than this WhatsApp client"]
    return [re.sub("(?=[A-Z])", " ", each).lower() for each in kinds]


def context_info(message: Any) -> Any:
    parts = (part for _, part in _parts(message) if hasattr(part, "contextInfo"))
    return next((part.contextInfo for part in parts if part.HasField("contextInfo")), None)


def decode(field: str | bytes) -> str:
    """Return a text field as `str`. Protobuf gives bytes if the sender's was not UTF-8."""
    return field.decode(errors="replace") if isinstance(field, bytes) else field


def _parts(message: Any) -> list[tuple[Any, Any]]:
    return [
        (field, part) for field, part in message.ListFields() if field.name not in _IGNORED_FIELDS
    ]


def _part_text(part: Any) -> str:
    if isinstance(part, str | bytes):
        return decode(part)
    match part.DESCRIPTOR.name:
        case "LocationMessage":
            return _lines(f"[Location: {_place(part)}]", part.comment)
        case "LiveLocationMessage":
            return _lines(f"[Live location: {_place(part)}]", part.caption)
        case "ContactMessage":
            return _lines("[Contact]", part.vcard or part.displayName)
        case "ContactsArrayMessage":
            return _lines(*map(_part_text, part.contacts))
        case "StickerMessage":
            return "[Sticker]"
        case "PollCreationMessage":
            options = " / ".join(decode(each.optionName) for each in part.options)
            return f"[Poll: {decode(part.name)} {options}]"
        case "EventMessage":
            return _lines(
                f"[{'Cancelled event' if part.isCanceled else 'Event'}: {decode(part.name)}]",
                _time("Starts", part.startTime),
                _time("Ends", part.endTime),
                _place(part.location),
                part.description,
                part.joinLink,
            )
        case "GroupInviteMessage":
            return _lines(f"[Invitation to the group {decode(part.groupName)}]", part.caption)
    return _lines(
        *(_part_text(value) for field, value in part.ListFields() if field.name in _TEXTS)
    )


def _place(place: Any) -> str:
    names = [decode(getattr(place, name, "")) for name in ("name", "address")]
    degrees = (place.degreesLatitude, place.degreesLongitude)
    return ", ".join([*filter(None, names), *map(str, degrees if any(degrees) else ())])


def _time(label: str, seconds: int) -> str:
    if not 0 < seconds < 10**10:
        return ""
    return f"{label} {datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _lines(*lines: str | bytes) -> str:
    return "\n".join(map(decode, filter(None, lines)))
