"""Adapts discord.py's client to one account, and its failures to `ChannelError`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import discord
from discord.http import INTERNAL_API_VERSION, Route

from openclaw import ChannelError
from openclaw_channel_discord.settings import DiscordSettings
from openclaw_messaging.api import http_error

log = logging.getLogger(__name__)

BAD_TOKEN = "Discord refused the token; reset it under Bot in the Developer Portal, and set `token`"
_BASIC_FIELDS = (
    *("id", "type", "channel_id", "guild_id"),
    *("author", "member", "webhook_id", "mentions", "mention_roles"),
)
_ADVICE = {
    50001: "the bot cannot see that channel",
    50007: "that person must share a server with the bot, and allow direct messages from it",
    50013: "give the bot's role the permissions to send messages and attach files there",
}


class DiscordClient(discord.Client):
    """A client with an API root of its own, which passes each event to `on_event` in order."""

    def __init__(self, settings: DiscordSettings, on_event: Callable[..., None]) -> None:
        # Otherwise it warns of libraries that only voice channels need.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            max_ratelimit_timeout=30,
            guild_ready_timeout=5,
            proxy=settings.proxy.get_secret_value() if settings.proxy else None,
        )
        self._on_event = on_event
        root = f"{settings.api_root.rstrip('/')}/v{INTERNAL_API_VERSION}"
        request = self.http.request

        async def request_at_root(route: Route, **options: Any) -> Any:
            route.url = root + route.url.removeprefix(Route.BASE)
            return await request(route, **options)

        # The library's own setting, `Route.BASE`, would move every account in the process.
        self.http.request = request_at_root  # type: ignore[method-assign]
        state: Any = self._connection
        parse, create = state.parsers["MESSAGE_CREATE"], state.create_message
        state.parsers["MESSAGE_CREATE"] = partial(_parse_leniently, parse)
        state.create_message = lambda channel, data: _parse_leniently(
            lambda each: create(channel=channel, data=each), data
        )

    def dispatch(self, event: str, /, *arguments: Any, **_: Any) -> None:
        self._on_event(event, *arguments)


def _parse_leniently(parse: Callable[[dict[str, Any]], Any], data: dict[str, Any]) -> Any:
    """Parse a message, or only its basic fields if the library cannot read some part."""
    try:
        return parse(data)
    except (KeyError, TypeError, ValueError) as error:
        log.warning("discord.py cannot read all of message %s: %r", data.get("id"), error)
        text = f"{data.get('content', '')}\n[A part of this message could not be read]"
        return parse(
            {name: data[name] for name in _BASIC_FIELDS if name in data} | {"content": text}
        )


@contextmanager
def as_channel_errors() -> Iterator[None]:
    try:
        yield
    except discord.LoginFailure:
        raise ChannelError("permanent", BAD_TOKEN) from None
    except discord.RateLimited as limit:
        raise ChannelError(
            "temporary", "Discord's rate limit was reached", retry_after=limit.retry_after
        ) from None
    except discord.HTTPException as error:
        if error.status == 429 or error.status >= 500:
            wait = error.response.headers.get("Retry-After", "")
            raise http_error("Discord", error.status, wait) from None
        why = f"Discord refused: {error.text[:200]} ({error.code or error.status})"
        if advice := _ADVICE.get(error.code):
            why += f"; {advice}"
        raise ChannelError("permanent", BAD_TOKEN if error.status == 401 else why) from None
