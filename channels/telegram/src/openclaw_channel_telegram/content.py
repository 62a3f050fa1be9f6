"""Reads a message's text and files from the Bot API's JSON, which is ahead of the library."""

from collections.abc import Iterator
from typing import Any

from openclaw_messaging.api import join_lines

Json = dict[str, Any]

_MEDIA = {
    "photo": ("photo.jpg", "image/jpeg"),
    "voice": ("voice.ogg", "audio/ogg"),
    "voice_note": ("voice.ogg", "audio/ogg"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
    "animation": ("animation.mp4", "video/mp4"),
    "document": ("file", "application/octet-stream"),
}
# Fields, by how their names start, that say something about a message and are not its content.
_METADATA_FIELDS = (
    *("message_id", "message_thread_id", "date", "edit_date", "chat", "from", "origin", "via_bot"),
    *("sender_", "receiver_", "forward_", "reply_", "external_reply", "quote", "caption", "guest_"),
    *("is_", "has_", "show_", "author_", "business_", "direct_messages_topic", "effect_id"),
    *("ephemeral_", "link_preview_options", "media_group_id", "paid_star_count"),
)
# Those of service messages, which the app writes when a chat changes.
_SERVICE_FIELDS = (
    *("new_chat_", "left_chat_", "delete_chat_", "chat_owner_", "chat_background_", "community_"),
    *("group_chat_", "supergroup_chat_", "channel_chat_", "migrate_", "managed_bot_", "boost_"),
    *("forum_topic_", "general_forum_", "video_chat_", "pinned_message", "message_auto_delete_"),
    *("checklist_tasks_", "poll_option_", "giveaway_created", "giveaway_completed", "proximity_"),
    *("suggested_post_app", "suggested_post_declined", "suggested_post_paid", "paid_message_"),
    *("suggested_post_refunded", "direct_message_price_", "connected_website", "write_access_"),
)


def is_service_message(message: Json) -> bool:
    return any(field.startswith(_SERVICE_FIELDS) for field in message)


def text_of(message: Json) -> str:
    entities = [*message.get("entities", ()), *message.get("caption_entities", ())]
    hidden = [f"[Link: {each['url']}]" for each in entities if "url" in each]
    return join_lines(_body(message), message.get("caption"), *hidden)


def media(message: Json) -> Iterator[tuple[str, Json]]:
    """Yield the kind of each file, and the file with a name and a type."""
    for holder in (message, *rich_parts(message)):
        for kind, (name, mime_type) in _MEDIA.items():
            if file := holder.get(kind):
                if kind == "photo":
                    file = max(file, key=lambda size: size["width"] * size["height"])
                yield kind, {"file_name": name, "mime_type": mime_type} | file
                break  # An animation is listed as a document too.


def unreadable_kinds(message: Json) -> list[str]:
    """Name the content, if it is of a kind that `text_of` and `media` do not know."""
    if _body(message) or any(media(message)):
        return []
    return [field.replace("_", " ") for field in message if not field.startswith(_METADATA_FIELDS)]


def rich_parts(message: Json) -> Iterator[Json]:
    """Yield every block and styled run of a rich message, in order."""
    waiting: list[Any] = [message.get("rich_message")]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            yield part
            part = list(part.values())
        if isinstance(part, list):
            waiting += reversed(part)


def _body(message: Json) -> str:
    match message:
        case {"rich_message": {"blocks": blocks}}:
            return _blocks(blocks)
        case {"checklist": {"title": title, "tasks": tasks}}:
            lines = (_checkbox(each.get("completion_date")) + each["text"] for each in tasks)
            return join_lines(f"[Checklist: {title}]", *lines)
        case {"venue": {"title": title, "address": address, "location": place}}:
            return _location(place, f"{title}, {address}, ")
        case {"location": place}:
            return _location(place)
        case {"contact": contact}:
            name = f"{contact['first_name']} {contact.get('last_name', '')}".strip()
            return f"[Contact: {name}, {contact['phone_number']}]"
        case {"sticker": sticker}:
            return f"[Sticker: {sticker.get('emoji', 'no emoji')}]"
        case {"poll": poll}:
            options = " / ".join(each["text"] for each in poll["options"])
            return join_lines(f"[Poll: {poll['question']} {options}]", poll.get("description"))
        case {"dice": {"emoji": emoji, "value": value}}:
            return f"[Dice: {emoji} {value}]"
    return str(message.get("text", ""))


def _blocks(blocks: list[Json]) -> str:
    return join_lines(*map(_block, blocks))


def _block(block: Json) -> str:
    """Render a block much as Markdown would. An unknown kind still gives its text."""
    inner, caption = _blocks(block.get("blocks", [])), block.get("caption")
    text = join_lines(_inline(block.get("summary")), _inline(block), inner, _credit(block))
    match kind := block.get("type"):
        case "heading":
            text = f"{'#' * block['size']} {text}"
        case "pre":
            text = f"```{block.get('language', '')}\n{text}\n```"
        case "divider":
            text = "---"
        case "list":
            text = join_lines(*map(_item, block["items"]))
        case "table":
            text = join_lines(*(f"| {' | '.join(map(_inline, row))} |" for row in block["cells"]))
        case "map":
            text = _location(block["location"])
        case "buttons":
            text = " ".join(f"[{_inline(each)}]" for each in block["buttons"])
        case "blockquote" | "expandable_blockquote" | "pullquote":
            text = "> " + text.replace("\n", "\n> ")
        case _ if not text and kind not in ("anchor", "paragraph"):
            text = f"[{kind}]"
    return join_lines(text, _inline(caption), _credit(caption))


def _credit(part: object) -> str:
    return _inline(part.get("credit")) if isinstance(part, dict) else ""


def _item(item: Json) -> str:
    box = _checkbox(item.get("is_checked")) if item.get("has_checkbox") else ""
    return f"{item['label']} {box}{_blocks(item['blocks'])}".replace("\n", "\n  ")


def _inline(text: Any) -> str:
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return text or ""
    shown = "".join(
        _inline(text.get(f)) for f in ("text", "alternative_text", "expression", "button")
    )
    if text.get("url", shown) != shown:
        shown += f" ({text['url']})"
    return shown


def _location(place: Json, name: str = "") -> str:
    return f"[Location: {name}{place['latitude']}, {place['longitude']}]"


def _checkbox(is_checked: object) -> str:
    return "[x] " if is_checked else "[ ] "
