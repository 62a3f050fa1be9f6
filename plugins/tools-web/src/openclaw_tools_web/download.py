"""Download a page or a picture for `web_fetch`, within the owner's limits."""

from collections.abc import Mapping
from dataclasses import dataclass

from openclaw import ToolError
from openclaw_commons.downloads import DownloadError, guarded_get, read_at_most
from openclaw_commons.text import one_line
from openclaw_tools_web.settings import FetchSettings

PICTURE_BYTES = 25 * 2**20  # Unlike a page, a picture that is cut is of no use.
ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.5"

_TEXTUAL = ("json", "xml", "javascript", "yaml", "toml", "x-sh", "octet-stream")


@dataclass(frozen=True)
class FetchedPage:
    """What a URL held, after its redirects."""

    url: str
    content_type: str
    body: bytes
    is_cut: bool


async def download(address: str, settings: FetchSettings, env: Mapping[str, str]) -> FetchedPage:
    try:
        async with guarded_get(
            address,
            settings.ssrf_policy,
            "tools.web.fetch.ssrfPolicy",
            headers={"User-Agent": settings.user_agent, "Accept": ACCEPT},
            max_redirects=settings.max_redirects,
            proxy_env=env if settings.use_trusted_env_proxy else {},
        ) as (url, response):
            limit = _size_limit(response.content_type, settings)
            body, is_cut = await read_at_most(response, limit)
            return FetchedPage(str(url), response.headers.get("Content-Type", ""), body, is_cut)
    except DownloadError as error:
        raise ToolError(str(error)) from None


def _size_limit(kind: str, settings: FetchSettings) -> int:
    if not (kind.startswith(("text/", "image/")) or kind.endswith(_TEXTUAL)):
        raise ToolError(f"It is {one_line(kind, 40)!r}; only text and pictures can be read.")
    if kind.startswith("image/") and "max_response_bytes" not in settings.model_fields_set:
        return PICTURE_BYTES
    return settings.max_response_bytes
