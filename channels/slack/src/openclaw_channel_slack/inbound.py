"""Converts Socket Mode's envelopes to `ChannelMessage`."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from slack_sdk.socket_mode.request import SocketModeRequest

from openclaw import ChannelError, ChannelLink, ChannelMessage, RemoteFile
from openclaw_channel_slack.content import SlackContent
from openclaw_channel_slack.lookups import SlackLookups
from openclaw_channel_slack.web_api import Json, SlackApi
from openclaw_messaging.api import join_lines

BACKLOG_SECONDS = 600
MAX_NAMES = 10
# Slack sends a text of over 4,000 characters as several messages, cut at a break where it can.
SHORTEST_PIECE = 2000
# Subtypes, by how they start, that Slack itself writes when a chat or a message changes.
_SERVICE_SUBTYPES = (
    *("message_", "channel_", "group_", "bot_add", "bot_remove", "bot_enable", "bot_disable"),
    *("app_conversation_", "assistant_app_thread", "pinned_item", "unpinned_item", "reminder_"),
    *("huddle_thread", "sh_room_", "tabbed_canvas_", "joiner_notification", "slackbot_response"),
    *("ekm_access_denied", "tombstone", "file_mention"),
)
_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


class SlackEventHandler:
    """Parses messages, slash commands and button presses, and passes them to messaging."""

    def __init__(
        self, link: ChannelLink, api: SlackApi, lookups: SlackLookups, identity: Json
    ) -> None:
        self._link, self._api, self._lookups = link, api, lookups
        self._me = identity["user_id"]
        self._my_bot = identity["bot_id"]
        self._mention = re.compile(rf"<@{self._me}(?:\|[^<>]*)?>[:,]?\s*")

    async def handle_envelope(self, request: SocketModeRequest) -> None:
        payload = request.payload
        if request.type == "events_api":
            await self.handle_event(payload.get("event", {}), payload.get("team_id"))
        elif request.type == "slash_commands":
            await self._handle_command(payload)
        elif request.type == "interactive" and payload.get("type") == "block_actions":
            await self._handle_button(payload)

    async def handle_event(self, event: Json, team: str | None, *, is_missed: bool = False) -> None:
        """Handle a message. A mention comes twice under one id, so messaging drops the second."""
        if event.get("type") not in ("message", "app_mention"):
            return
        sender = event.get("user") or event.get("bot_id")
        if (
            (event.get("subtype") or "").startswith(_SERVICE_SUBTYPES)
            or event.get("hidden")
            or not sender
        ):
            return
        if sender == self._me or event.get("bot_id") == self._my_bot:
            return
        if (event.get("bot_id") or sender == "USLACKBOT") and not self._link.settings.allow_bots:
            return
        channel, thread, content = event["channel"], _thread_of(event), SlackContent(event)
        text = content.text
        is_mention = bool(self._mention.search(text)) or event.get("parent_user_id") == self._me
        if leading := self._mention.match(text.lstrip()):
            text = text.lstrip()[leading.end() :]
        is_direct = channel.startswith("D")
        if is_direct:
            self._lookups.remember_direct_chat(sender, channel)
        root: Json = {}
        if thread and (is_mention or is_direct):
            root = await self._lookups.thread_root_once(channel, thread)
        root_content = SlackContent(root)
        quoted_files = [*root.get("files", ()), *content.quoted_files]
        text, quoted, origin, chat_name = await asyncio.gather(
            self._decode(text),
            self._decode(join_lines(root_content.text, root_content.quoted, content.quoted)),
            self._origin(sender, channel),
            self._lookups.channel_name(channel),
        )
        age = self._link.host.clock.now() - float(event["ts"])
        message = ChannelMessage(
            id=event["ts"],
            text=text,
            chat_name=chat_name,
            thread_id=thread,
            team_id=team,
            is_mention=is_mention,
            quoted=quoted,
            files=tuple([await self._file(each) for each in event.get("files", ())]),
            is_backlog=is_missed or age > BACKLOG_SECONDS,
            quoted_files=tuple([await self._file(each) for each in quoted_files]),
            unread=tuple(content.unread),
            continues_with="\n" if len(event.get("text") or "") >= SHORTEST_PIECE else None,
            **origin,
        )
        await self._link.receive(message)

    async def _handle_command(self, payload: Json) -> None:
        """Slack keeps a message that starts with a slash, so `/claw new` stands for `/new`."""
        words = (await self._decode(payload.get("text", ""))).lstrip("/")
        message = ChannelMessage(
            id=f"command-{payload['trigger_id']}",
            text=f"/{words or 'help'}",
            team_id=payload.get("team_id"),
            is_mention=True,
            # A command typed in a direct chat with someone else is answered in the bot's own.
            **await self._origin(payload["user_id"], payload["channel_id"]),
        )
        await self._link.receive(message)

    async def _handle_button(self, payload: Json) -> None:
        for action in payload.get("actions", ()):
            if action.get("value") and payload.get("channel"):
                message = ChannelMessage(
                    id=f"press-{action['action_ts']}",
                    text=action["value"],
                    thread_id=_thread_of(payload.get("message", {})),
                    team_id=(payload.get("team") or {}).get("id"),
                    is_mention=True,
                    **await self._origin(payload["user"]["id"], payload["channel"]["id"]),
                )
                await self._link.receive(message)

    async def _origin(self, user: str, channel: str) -> Json:
        is_direct = channel.startswith("D")
        return {
            "kind": "direct" if is_direct else "channel",
            "chat_id": user if is_direct else channel,
            "sender_id": user,
            "sender_name": await self._lookups.user_name(user),
        }

    async def _decode(self, text: str) -> str:
        """Undo Slack's encoding of mentions, links and its three escaped characters."""
        people = list(dict.fromkeys(re.findall(r"<@(\w+)>", text)))[:MAX_NAMES]
        found = await asyncio.gather(*map(self._lookups.user_name, people))
        names = dict(zip(people, found, strict=True))

        def decode_token(token: re.Match[str]) -> str:
            target, label = token[1], token[2]
            if target[0] in "@#":
                return target[0] + (label or names.get(target[1:]) or target[1:])
            if target[0] == "!":
                return label or f"@{target[1:]}"
            if label and target not in (f"{s}{label}" for s in ("", "http://", "mailto:", "tel:")):
                return f"{label} ({target})"
            return label or target

        decoded = _TOKEN.sub(decode_token, text)
        return decoded.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    async def _file(self, file: Json) -> RemoteFile:
        if file.get("file_access") == "check_file_info":  # From another organisation: a stub.
            with suppress(ChannelError):
                file = (await self._api.call("files.info", file=file["id"]))["file"]
        mime_type = file.get("mimetype") or "application/octet-stream"
        is_voice = file.get("subtype") == "slack_audio"
        return RemoteFile(
            name=file.get("name") or file["id"],
            mime_type=mime_type.replace("video/", "audio/") if is_voice else mime_type,
            fetch=partial(self._api.download, file),
            size=file.get("size"),
            is_voice=is_voice,
        )


def _thread_of(message: Json) -> str | None:
    """Return a reply's thread. A thread's first message names itself, and is not in it."""
    thread: str | None = message.get("thread_ts")
    return None if thread == message.get("ts") else thread
