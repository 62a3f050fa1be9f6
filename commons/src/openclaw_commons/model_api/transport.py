"""HTTP to a model server. Whatever goes wrong comes out as a `ModelError` without secrets."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit, urlunsplit

import aiohttp

from openclaw import AssistantMessage, Endpoint, Host, ModelError, TextDelta, ThinkingDelta
from openclaw_commons.model_api.codec import decode, encode, mend
from openclaw_commons.model_api.faults import http_error
from openclaw_commons.model_api.framing import WholeBody
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_commons.model_api.reply import ReplyReader, broke_off

T = TypeVar("T")

CONNECT_SECONDS = 30.0
LINGER_SECONDS = 0.1
LARGEST_REPLY = 128 * 2**20
LARGEST_ERROR = 64 * 2**10
LONGEST_REASON = 1000

_HUNG_UP = (
    aiohttp.ClientOSError,
    aiohttp.ClientConnectionResetError,
    aiohttp.ServerDisconnectedError,
)
# What reading JSON of the wrong shape raises.
_MISSHAPEN = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Target:
    """Where a request goes, and with which headers."""

    endpoint: Endpoint
    path: str
    headers: Mapping[str, str]
    """The API's own, the credential among them. The endpoint's are laid over these."""


def bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.credential}"} if endpoint.credential else {}


class HttpPool:
    """One pool of connections."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._session = aiohttp.ClientSession(
            # Runs are limited elsewhere. A wait for a connection would pass for a silent server.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=55, ttl_dns_cache=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )

    async def close(self) -> None:
        await self._session.close()

    async def stream(
        self, target: Target, body: Mapping[str, Any], reader: ReplyReader
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
        async with self._request(target, body) as response:
            if response.content_type == "text/html":
                raise ModelError("invalid", "the answer is a web page. Check baseUrl")
            framer = reader.framer(response.content_type)
            while not reader.ended:
                chunk = await self._read(response, target.endpoint)
                fault = None
                try:
                    for data in framer.feed(chunk):
                        if reader.ended or not (chunk or _is_json(data)):
                            break  # Without a chunk, the stream has ended inside this event.
                        reader.read(data)
                except Exception as error:
                    fault = error
                for delta in reader.take_deltas():
                    yield delta
                if fault:
                    raise fault
                if not chunk:
                    break
                reader.cut_endless_calls()
            message = reader.finish()
            if not reader.is_cut:
                await _linger(response)
        yield message

    async def fetch(
        self, target: Target, parse: Callable[[Any], T], body: Mapping[str, Any] | None = None
    ) -> T:
        """GET a JSON document, or POST `body` for one, and return what `parse` makes of it."""
        async with self._request(target, body) as response:
            whole = WholeBody()
            while not (documents := whole.feed(await self._read(response, target.endpoint))):
                pass
            return parse(decode(documents[0]))

    @asynccontextmanager
    async def _request(
        self, target: Target, body: Mapping[str, Any] | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        endpoint = target.endpoint
        try:
            async with self._host.clock.timeout(endpoint.idle_seconds):
                response = await self._send(target, body)
            async with response:
                if response.status >= 300:
                    raise await self._refusal(response, endpoint)
                yield response
        except (ModelError, aiohttp.ClientError, OSError, *_MISSHAPEN) as error:
            fault = _as_model_error(error, endpoint)
            reason = self._presentable(str(fault), endpoint)
            raise ModelError(fault.kind, reason, retry_after=fault.retry_after) from None

    async def _send(self, target: Target, body: Mapping[str, Any] | None) -> aiohttp.ClientResponse:
        url = _url(target)
        send = partial(
            self._session.request,
            "GET" if body is None else "POST",
            url,
            data=None if body is None else encode(body),
            headers=_headers(target),
            proxy=proxy_for(url, self._host.env),
            allow_redirects=False,  # The credential is for this address alone.
        )
        try:
            return await send()
        except aiohttp.ClientConnectorError:
            raise
        except _HUNG_UP:
            # The pooled connection was being closed. llama-server does that after every stream.
            return await send()

    async def _read(self, response: aiohttp.ClientResponse, endpoint: Endpoint) -> bytes:
        content = response.content
        if content.total_bytes > LARGEST_REPLY:
            raise ModelError("invalid", f"the reply is over {LARGEST_REPLY >> 20} MB")
        if (chunk := content.read_nowait()) or content.at_eof():
            return chunk
        async with self._host.clock.timeout(endpoint.idle_seconds):
            while not (chunk := await content.readany()) and not content.at_eof():
                pass
            return chunk

    async def _refusal(self, response: aiohttp.ClientResponse, endpoint: Endpoint) -> ModelError:
        if response.status < 400:
            place = response.headers.get("Location", "").partition("?")[0]
            return ModelError("invalid", f"the server redirects to {place}. Correct baseUrl")
        body = b""
        with suppress(aiohttp.ClientError, OSError):  # The status alone says much.
            while len(body) < LARGEST_ERROR and (chunk := await self._read(response, endpoint)):
                body += chunk
        now = self._host.clock.now()
        return http_error(response.status, body[:LARGEST_ERROR], response.headers, now)

    def _presentable(self, text: str, endpoint: Endpoint) -> str:
        values = (value.removeprefix("Bearer ") for value in endpoint.headers.values())
        text = self._host.secrets.redact(text, endpoint.credential or "", *values)
        text = " ".join(mend(text).split())[:LONGEST_REASON]
        return "".join(filter(str.isprintable, text))


def _url(target: Target) -> str:
    try:
        base = urlsplit(target.endpoint.base_url)
        if base.scheme not in ("http", "https") or not base.hostname or base.port == 0:
            raise ValueError
    except ValueError:
        raise ModelError("invalid", "baseUrl must be an http:// or https:// address") from None
    path, _, query = target.path.partition("?")
    query = "&".join(filter(None, (base.query, query)))
    return urlunsplit((base.scheme, base.netloc, base.path.rstrip("/") + path, query, ""))


def _headers(target: Target) -> dict[str, str]:
    given = (*target.headers.items(), *target.endpoint.headers.items())
    headers = {"content-type": "application/json", "user-agent": "openclaw"}
    for name, value in given:
        if not (value.isascii() and value.isprintable()):
            reason = f"the {name} header has a line break or a character that is not ASCII"
            raise ModelError("auth", f"{reason}. Copy the key or the value again")
        headers[name.lower()] = value
    return headers


def _is_json(data: bytes) -> bool:
    try:
        decode(data)
    except ValueError:
        return data == b"[DONE]"
    return True


async def _linger(response: aiohttp.ClientResponse) -> None:
    """The connection is reused only if the body's end, which follows the last event, is seen."""
    if not response.content.is_eof():
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(LINGER_SECONDS):
                await response.content.wait_eof()


def _as_model_error(error: BaseException, endpoint: Endpoint) -> ModelError:
    if isinstance(error, ModelError):
        return error
    server = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return ModelError("network", f"cannot connect to {server}: no answer")
    if isinstance(error, TimeoutError):
        return ModelError("timeout", f"{server} sent nothing for {endpoint.idle_seconds:g} seconds")
    if isinstance(error, aiohttp.ClientPayloadError):
        return broke_off()
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return ModelError("network", f"the proxy refused to reach {server}: HTTP {error.status}")
    if isinstance(error, aiohttp.ClientConnectorError):
        what = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        cause = error.os_error
        reason = "connection refused" if isinstance(cause, ConnectionRefusedError) else cause
        return ModelError("network", f"cannot connect to {what}{error.host}:{error.port}: {reason}")
    # The text of the next three may hold a whole URL, with a password or a key in it.
    if isinstance(error, aiohttp.InvalidURL):
        return ModelError("invalid", "baseUrl or the proxy's address is not a valid URL")
    if isinstance(error, aiohttp.ClientResponseError):
        return ModelError("network", f"{server} did not answer in HTTP: {error.message}")
    if isinstance(error, aiohttp.ClientError | OSError):
        return ModelError("network", f"lost the connection to {server} ({type(error).__name__})")
    return ModelError(
        "invalid", f"{server} does not speak this API ({error}). Check api and baseUrl"
    )
