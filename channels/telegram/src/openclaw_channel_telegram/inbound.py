"""Converts Telegram's updates to `ChannelMessage`."""

import logging
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from telegram import User

from openclaw import ChannelMessage, RemoteFile, describe_error
from openclaw_channel_telegram import content
from openclaw_channel_telegram.content import Json
from openclaw_channel_telegram.formatting import LIMIT
from openclaw_channel_telegram.supergroups import SupergroupIds
from openclaw_messaging.api import utf16_length

log = logging.getLogger(__name__)

_COMMAND = re.compile(r"/([\w-]+)(?:@(\w+))?(?=\s|$)")


class TelegramMessageParser:
    """Parses the messages and button presses that one bot receives."""

    def __init__(
        self,
        me: User,
        commands: Mapping[str, str],
        download: Callable[[str, int], Awaitable[bytes]],
        supergroups: SupergroupIds,
    ) -> None:
        self._me, self._commands, self._download = me, commands, download
        self._name, self._supergroups = (me.username or "").lower(), supergroups

    def parse_message(self, parts: Sequence[Json]) -> ChannelMessage | None:
        """Parse one message or an album. Return None if no person said it to this bot."""
        # An album that comes again with one more part must not pass for a repeat.
        last = parts[-1]
        # An anonymous admin's `from` is one account that all of them share.
        sender = last.get("sender_chat") or last["from"]
        if sender.get("is_bot") or content.is_service_message(last):
            return None
        base = self._base_message(last, sender)
        try:
            return self._with_content(base, parts)
        except Exception as error:
            log.error("message %s cannot be read: %s", base.id, describe_error(error))
            return replace(base, unread=("a message in an unknown form",))

    def parse_button_press(self, query: Json) -> ChannelMessage | None:
        if not (query.get("data") and query.get("message", {}).get("date")):  # 0 if it is gone.
            return None
        base = self._base_message(query["message"], query["from"])
        return replace(base, id=f"press-{query['id']}", text=query["data"], is_mention=True)

    def message_number(self, id: str) -> int | None:
        """Return Telegram's number for a message's id, or for that number as text."""
        found = re.fullmatch(rf"(?:{self._me.id}-s?)?(\d+)", id)
        return int(found[1]) if found else None

    def _base_message(self, message: Json, sender: Json) -> ChannelMessage:
        """Return a message with its id, chat and sender, and no content."""
        chat, sender_id = str(message["chat"]["id"]), str(sender["id"])
        first_id, title = self._supergroups.first_id(chat), message["chat"].get("title", "")
        has_moved = first_id != chat
        # Without `is_topic_message`, a thread id only names the start of a chain of replies.
        topic = message.get("message_thread_id") if message.get("is_topic_message") else None
        return ChannelMessage(
            # Each bot, and a new supergroup, counts from 1, so theirs would pass for repeats.
            id=f"{self._me.id}-{'s' * has_moved}{message['message_id']}",
            chat_id=first_id,
            chat_aliases=(chat,) if has_moved else (),
            sender_id=sender_id,
            sender_aliases=(first_id,) if has_moved and sender_id == chat else (),
            text="",
            kind="direct" if message["chat"]["type"] == "private" else "group",
            sender_name=" ".join(filter(None, map(sender.get, ("first_name", "last_name"))))
            or title,
            chat_name=title,
            thread_id=str(topic) if topic else None,
        )

    def _with_content(self, base: ChannelMessage, parts: Sequence[Json]) -> ChannelMessage | None:
        last, full_text = parts[-1], "\n".join(filter(None, map(content.text_of, parts)))
        if "forward_origin" in last:  # Somebody else's words are never the sender's command.
            full_text = f"[Forwarded] {full_text}".strip()
        text, addressee = self._strip_bot_name(full_text)
        if addressee not in (None, self._name):
            return None
        replied_to = next(filter(None, map(_replied_to, parts)), {})
        replies_to_bot = replied_to.get("from", {}).get("id") == self._me.id
        unread = [kind for part in parts for kind in content.unreadable_kinds(part)]
        unread += (f"quoted {kind}" for kind in content.unreadable_kinds(replied_to))
        return replace(
            base,
            text=text,
            is_mention=bool(addressee) or replies_to_bot or any(map(self._mentions_bot, parts)),
            quoted=last["quote"]["text"] if "quote" in last else content.text_of(replied_to),
            files=tuple(file for part in parts for file in self._files(part)),
            quoted_files=tuple(self._files(replied_to)),
            unread=tuple(unread),
            continues_with=_continuation_separator(last, full_text),
        )

    def _strip_bot_name(self, text: str) -> tuple[str, str | None]:
        """Return the text without the bot's name, and the bot that a command names."""
        text = re.sub(rf"^\s*@{self._name}\b[\s,:]*", "", text, flags=re.IGNORECASE | re.ASCII)
        if not (found := _COMMAND.match(text)):
            return text, None
        name, rest = found[1], text[found.end() :]
        addressee = found[2] and found[2].lower()
        if name == "start" and name not in self._commands:  # The app's button for a new chat.
            return "Hello", addressee
        return f"/{self._commands.get(name, name)}{rest}", addressee

    def _mentions_bot(self, message: Json) -> bool:
        units = (message.get("text") or message.get("caption") or "").encode("utf-16-le", "replace")
        entities = [*message.get("entities", ()), *message.get("caption_entities", ())]
        for each in (*entities, *content.rich_parts(message)):
            if each.get("type") == "mention":
                name = each.get("username") or (
                    units[2 * each["offset"] :][2 : 2 * each["length"]].decode("utf-16-le")
                )
                if name.lower() == self._name:
                    return True
            elif each.get("type") == "text_mention" and each["user"]["id"] == self._me.id:
                return True
        return False

    def _files(self, message: Json) -> list[RemoteFile]:
        photo = f"photo-{message.get('message_id', 'quoted')}.jpg"
        return [
            RemoteFile(
                photo if kind == "photo" else file["file_name"],
                file["mime_type"],
                partial(self._download, file["file_id"]),
                file.get("file_size"),
                is_voice=kind.startswith("voice"),
            )
            for kind, file in content.media(message)
        ]


def _replied_to(message: Json) -> Json:
    """Return the message that this one replies to. A topic's creation does not count."""
    if "reply_to_story" in message:
        return {"story": message["reply_to_story"]}
    other: Json = message.get("external_reply") or message.get("reply_to_message", {})
    return {} if "forum_topic_created" in other else other


def _continuation_separator(message: Json, full_text: str) -> str | None:
    """Return what joins this text to the next, if the app may have split a longer one.

    The apps cut a long text at a break past half of the limit, and drop that break.
    """
    text = message.get("text", "")
    if (length := utf16_length(text)) < LIMIT // 2:
        return None
    return "" if length >= LIMIT and full_text.endswith(text) else "\n"
