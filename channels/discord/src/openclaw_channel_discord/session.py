"""One session on Discord's gateway, resumed for as long as Discord allows.

`Client.connect` reconnects in a loop with no pause and reports nothing, so this drives
discord.py's socket itself.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from discord.http import Route
from yarl import URL

from openclaw import ChannelError, Clock
from openclaw_channel_discord.client import BAD_TOKEN

RESUME_PAUSES = (0, 1, 3)
STEADY_SECONDS = 30
CONNECT_SECONDS = 20
# Discord resets the token of a bot that uses up its day's sessions.
SPARE_SESSIONS = 10
_FATAL = {
    4004: BAD_TOKEN,
    4011: "the bot is in so many servers that it needs sharding, which this channel lacks",
    4014: "the Message Content intent is off; turn it on under Bot in the Developer Portal",
}


async def run_session(
    client: discord.Client, clock: Clock, after_frame: Callable[[], Awaitable[None]]
) -> NoReturn:
    """Poll and resume a session. Raise once it cannot be resumed, so that a new one starts."""
    gateway = await _gateway_url(client)
    socket: DiscordWebSocket | None = None
    tries = 0
    while True:
        began = clock.monotonic()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                socket = client.ws = await DiscordWebSocket.from_client(
                    client,
                    initial=True,
                    gateway=socket.gateway if socket else gateway,
                    session=socket.session_id if socket else None,
                    sequence=socket.sequence if socket else None,
                    resume=socket is not None,
                )
            while True:
                await socket.poll_event()
                await after_frame()
        except discord.ConnectionClosed as closed:
            if closed.code != 1000:
                why = _FATAL.get(closed.code, "Discord will not accept this connection")
                raise ChannelError("permanent", f"{why} (close code {closed.code})") from None
        except (ReconnectWebSocket, aiohttp.ClientError, OSError):
            pass
        finally:
            client.dispatch("disconnect")
            # The library notes a socket here even if it fails half way. Its heartbeat is a thread.
            if client.ws:
                await client.ws.close()
        if not socket or not socket.session_id:
            raise ChannelError("temporary", "Discord ended the session")
        if clock.monotonic() - began > STEADY_SECONDS:
            tries = 0
        if tries == len(RESUME_PAUSES):
            raise ChannelError("temporary", f"the connection was lost, and {tries} resumes failed")
        await clock.sleep(RESUME_PAUSES[tries])
        tries += 1


async def _gateway_url(client: discord.Client) -> URL:
    answer = await client.http.request(Route("GET", "/gateway/bot"))
    limit = answer["session_start_limit"]
    if limit["remaining"] <= SPARE_SESSIONS:
        raise ChannelError(
            "temporary",
            "the bot has nearly used up the sessions that Discord allows it in a day",
            retry_after=limit["reset_after"] / 1000,
        )
    return URL(answer["url"])
