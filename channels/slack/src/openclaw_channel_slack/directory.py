"""Names, direct chats and threads' first messages: looked up once, and remembered."""

from __future__ import annotations

import asyncio
import logging
from collections import OrderedDict
from typing import Any

import aiohttp

from openclaw import ChannelError
from openclaw_channel_slack.web import Json, Web

log = logging.getLogger(__name__)

MAX_REMEMBERED = 2000
# Slack wants an acknowledgement within three seconds, and a message can do without a name.
LOOKUP_SECONDS = 1.0


class Directory:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._known: OrderedDict[tuple[str, str], str] = OrderedDict()

    async def person(self, user: str) -> str:
        if (name := self._known.get(("name", user))) is not None:
            return name
        if (answer := await self._ask("users.info", user=user)) is None:
            return ""
        found = answer.get("user", {})
        name = found.get("profile", {}).get("display_name") or found.get("real_name", "")
        return self._keep("name", user, name)

    async def room(self, channel: str) -> str:
        if (name := self._known.get(("name", channel))) is not None:
            return name
        if (answer := await self._ask("conversations.info", channel=channel)) is None:
            return ""
        return self._keep("name", channel, answer.get("channel", {}).get("name", ""))

    async def opening_once(self, channel: str, thread: str) -> Json:
        """Return the message that a thread hangs from, the first time that it is asked for."""
        if (channel, thread) in self._known:
            return {}
        answer = await self._ask("conversations.replies", channel=channel, ts=thread, limit=1)
        if answer is None:
            return {}
        self._keep(channel, thread, "")
        return dict((answer.get("messages") or [{}])[0])

    def note_direct_chat(self, user: str, channel: str) -> None:
        self._keep("direct", user, channel)

    async def channel_for(self, to: str) -> str:
        """A direct chat goes by its person's id here, but Slack has an id for the chat itself."""
        if channel := self._known.get(("direct", to)):
            return channel
        if not to.startswith(("U", "W")):
            return to
        answer = await self._web.call("conversations.open", users=to)
        return self._keep("direct", to, answer["channel"]["id"])

    async def _ask(self, method: str, **arguments: Any) -> Json | None:
        """Return None if it is worth asking again, and nothing if Slack will never say."""
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                return await self._web.call(method, **arguments)
        except (ChannelError, aiohttp.ClientError, TimeoutError) as error:
            log.info("%s", str(error) or f"{method} took too long")
            return {} if isinstance(error, ChannelError) and error.kind == "permanent" else None

    def _keep(self, kind: str, key: str, value: str) -> str:
        self._known[kind, key] = value
        if len(self._known) > MAX_REMEMBERED:
            self._known.popitem(last=False)
        return value
