"""Fetch a URL that a model or a stranger gave, through the address guard at every redirect."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import aiohttp
from yarl import URL

from openclaw import ClawError, describe_error
from openclaw_commons.address_guard import AddressGuard, AddressPolicy, AddressRefused
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_commons.text import one_line

MAX_URL_CHARS = 8000

_REDIRECTS = (301, 302, 303, 307, 308)


class DownloadError(ClawError):
    """A URL was refused or could not be fetched. The message is fit to show to a model."""


@asynccontextmanager
async def guarded_get(
    address: str,
    policy: AddressPolicy,
    policy_key: str,
    *,
    headers: Mapping[str, str] = {},
    max_redirects: int = 5,
    proxy_env: Mapping[str, str] = {},
) -> AsyncIterator[tuple[URL, aiohttp.ClientResponse]]:
    """Yield the last URL and its successful response, or raise `DownloadError`. Set a deadline.

    `headers` go to every host on the way, so they must hold no secret. A proxy is used only if
    the variables in `proxy_env` name one.
    """
    url = _web_url(address.strip())
    try:
        for _ in range(max_redirects + 1):
            guard = AddressGuard(url.raw_host or "", policy, policy_key)
            if proxy := proxy_for(str(url), proxy_env):
                await guard.check_for_proxy(url.port)
            # A session for each hop, so that no connection or cookie is shared between hosts.
            connector = aiohttp.TCPConnector(
                resolver=aiohttp.ThreadedResolver(),
                socket_factory=None if proxy else guard.open_socket,
            )
            session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
            request = session.get(url, headers=headers, proxy=proxy, allow_redirects=False)
            async with session, request as response:
                if response.status < 300:
                    yield url, response
                    return
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    raise DownloadError(f"The server answered with HTTP {response.status}.")
                url = _web_url(response.headers["Location"], url)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        cause = getattr(error, "os_error", error)
        if isinstance(cause, AddressRefused):
            raise DownloadError(f"Refused: {cause}") from None
        reason = one_line(describe_error(cause), 300)
        raise DownloadError(f"It could not be fetched. {reason}") from None
    raise DownloadError(f"It redirects more than {max_redirects} times.")


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> tuple[bytes, bool]:
    """Return up to `limit` bytes, counted after decompression, and whether there were more."""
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
    raise DownloadError(
        f"{subject} an http:// or https:// URL of up to {MAX_URL_CHARS} characters."
    )
