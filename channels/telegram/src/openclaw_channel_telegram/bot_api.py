"""HTTP for python-telegram-bot, which is never told the token.

The token is part of every address, and both that library and httpx's client put addresses in
logs and errors. So the library gets a placeholder, which is replaced here, below httpx's client.
"""

import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import quote

import httpx
from telegram import Bot, error
from telegram.request import BaseRequest, RequestData

from openclaw import ChannelError, ClawError, Host, describe_error
from openclaw_channel_telegram.settings import TelegramSettings
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_messaging.api import read_limited

TOKEN_PLACEHOLDER = "TOKEN"
CONNECT_SECONDS = 15
READ_SECONDS = 60
MAX_ANSWER_BYTES = 32 * 2**20


class _RateLimit(error.TelegramError):
    def __init__(self, seconds: float | None) -> None:
        super().__init__("too many requests")
        self.seconds = seconds


class BotApiConnection(BaseRequest):
    """Makes the library's HTTP requests. The constructor blocks, to read certificates."""

    def __init__(self, host: Host, settings: TelegramSettings) -> None:
        self._token, self._root = settings.bot_token.get_secret_value(), settings.api_root
        try:
            proxy = settings.proxy.get_secret_value() or proxy_for(self._root, host.env)
        except ClawError as failure:
            raise ChannelError("permanent", f"{failure}, or set channels.telegram.proxy") from None
        self._route = " through the proxy" if proxy else ""
        self._http = httpx.AsyncHTTPTransport(proxy=proxy, verify=ssl.create_default_context())
        self.bot = Bot(
            TOKEN_PLACEHOLDER, "/bot", "/file/bot", request=self, get_updates_request=self
        )

    @property
    def read_timeout(self) -> float:
        return READ_SECONDS

    async def initialize(self) -> None:
        """The pool connects by itself."""

    async def shutdown(self) -> None:
        await self._http.aclose()

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        form = request_data.json_parameters if request_data else None
        files = request_data.multipart_data if request_data else None
        async with self._open(method, url, data=form, files=files) as response:
            body = await read_limited(response.aiter_bytes(), MAX_ANSWER_BYTES)
        if not body.lstrip().startswith(b"{"):  # A proxy's page, which may quote the address.
            status = f"{response.status_code} {response.reason_phrase}"
            raise error.NetworkError(f"the answer ({status}) is not the Bot API's; check apiRoot")
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            # The library's own error for this writes a deprecation warning to the log.
            raise _RateLimit(self.parse_json_payload(body).get("parameters", {}).get("retry_after"))
        for spelling in (self._token, quote(self._token)):
            body = body.replace(spelling.encode(), b"[redacted]")
        return response.status_code, body

    async def download(self, file_id: str, limit: int) -> bytes:
        with as_channel_errors():
            path = (await self.bot.get_file(file_id)).file_path or ""
            if not path.startswith(self.bot.base_file_url):
                raise ChannelError("permanent", "the Bot API server offers no download of it")
            async with self._open("GET", path) as response:
                if not response.is_success:
                    raise error.NetworkError(f"the download failed with {response.status_code}")
                return await read_limited(response.aiter_bytes(), limit)

    @asynccontextmanager
    async def _open(self, method: str, path: str, **body: Any) -> AsyncIterator[httpx.Response]:
        url = self._root + path.replace(TOKEN_PLACEHOLDER, self._token, 1)
        timeout = httpx.Timeout(READ_SECONDS, connect=CONNECT_SECONDS).as_dict()
        try:
            request = httpx.Request(method, url, extensions={"timeout": timeout}, **body)
            async with aclosing(await self._http.handle_async_request(request)) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as failure:
            cause = describe_error(failure).replace(self._token, "[redacted]")
            raise error.NetworkError(f"the connection{self._route} failed: {cause}") from None


@contextmanager
def as_channel_errors() -> Iterator[None]:
    try:
        yield
    except error.TelegramError as failure:
        raise _to_channel_error(failure) from None


def _to_channel_error(failure: error.TelegramError) -> ChannelError:
    message = f"Telegram: {failure.message}"
    match failure:
        case _RateLimit(seconds=seconds):
            return ChannelError("temporary", "Telegram's rate limit", retry_after=seconds)
        case error.InvalidToken():
            advice = "copy botToken from @BotFather again"
            return ChannelError("permanent", f"Telegram does not know this token; {advice}")
        case error.Conflict():
            return ChannelError(
                "temporary", f"another program uses this bot's token (409). {message}"
            )
        case error.ChatMigrated(new_chat_id=new):
            return ChannelError("temporary", f"the group has become the supergroup {new}")
        case error.BadRequest() if "entit" in failure.message.lower():
            return ChannelError("markup", message)
        case error.BadRequest() | error.Forbidden():
            return ChannelError("permanent", message)
    return ChannelError("temporary", message)
