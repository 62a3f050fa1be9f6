"""Getting a URL's bytes, within limits, through the guard at every hop."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from yarl import URL

from openclaw import ToolError, describe_error
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_commons.text import one_line
from openclaw_tools_web.guard import Guard, Refused
from openclaw_tools_web.settings import FetchSettings

MAX_URL_CHARS = 8000
PICTURE_BYTES = 25 * 2**20  # Unlike a page, a picture that is cut is of no use.
ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.5"

_REDIRECTS = (301, 302, 303, 307, 308)
_TEXTUAL = ("json", "xml", "javascript", "yaml", "toml", "x-sh", "octet-stream")


@dataclass(frozen=True)
class Download:
    url: str
    content_type: str
    body: bytes
    is_cut: bool


async def download(address: str, settings: FetchSettings, env: Mapping[str, str]) -> Download:
    url = _web_url(address.strip())
    for _ in range(settings.max_redirects + 1):
        try:
            found = await _hop(url, settings, env)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = getattr(error, "os_error", error)
            if isinstance(cause, Refused):
                raise ToolError(f"Refused: {cause}") from None
            raise ToolError(
                f"It could not be fetched. {one_line(describe_error(cause), 300)}"
            ) from None
        if isinstance(found, Download):
            return found
        url = found
    raise ToolError(f"It redirects more than {settings.max_redirects} times.")


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> tuple[bytes, bool]:
    """Count bytes as they are decompressed, and return whether there were more."""
    body = bytearray()
    while len(body) <= limit and (chunk := await response.content.read(2**16)):
        body += chunk
    return bytes(body[:limit]), len(body) > limit


def _web_url(text: str, base: URL | None = None) -> URL:
    with suppress(ValueError):
        url = URL(text) if base is None else base.join(URL(text))
        if url.scheme in ("http", "https") and url.raw_host and len(text) <= MAX_URL_CHARS:
            return url
    subject = "Give" if base is None else "It redirects to something other than"
    raise ToolError(f"{subject} an http:// or https:// URL of up to {MAX_URL_CHARS} characters.")


async def _hop(url: URL, settings: FetchSettings, env: Mapping[str, str]) -> Download | URL:
    guard = Guard(settings.ssrf_policy, url.raw_host or "")
    proxy = proxy_for(str(url), env) if settings.use_trusted_env_proxy else None
    if proxy:
        await _check_for_proxy(guard, url)
    # A session for each hop, so that no connection or cookie is shared between hosts.
    connector = aiohttp.TCPConnector(
        resolver=aiohttp.ThreadedResolver(), socket_factory=None if proxy else guard.open_socket
    )
    headers = {"User-Agent": settings.user_agent, "Accept": ACCEPT}
    async with (
        aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session,
        session.get(url, headers=headers, proxy=proxy, allow_redirects=False) as response,
    ):
        if response.status in _REDIRECTS and "Location" in response.headers:
            return _web_url(response.headers["Location"], url)
        if response.status >= 300:
            raise ToolError(f"The server answered with HTTP {response.status}.")
        kind = response.content_type
        if not (kind.startswith(("text/", "image/")) or kind.endswith(_TEXTUAL)):
            raise ToolError(f"It is {one_line(kind, 40)!r}; only text and pictures can be read.")
        limit = settings.max_response_bytes
        if kind.startswith("image/") and "max_response_bytes" not in settings.model_fields_set:
            limit = PICTURE_BYTES
        body, is_cut = await read_at_most(response, limit)
        return Download(str(url), response.headers.get("Content-Type", ""), body, is_cut)


async def _check_for_proxy(guard: Guard, url: URL) -> None:
    """The proxy makes the connection, so we can only judge what the name means here."""
    try:
        guard.check(url.raw_host or "")
    except ValueError:  # It is a name, and not an address.
        with suppress(socket.gaierror):
            for *_, address in await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port):
                guard.check(str(address[0]))
