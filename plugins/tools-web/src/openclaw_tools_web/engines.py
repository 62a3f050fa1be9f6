"""The search engines that are built in. Their addresses are the owner's, so no guard applies."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from openclaw import Host, ToolError, describe_error, lazy_imports
from openclaw_tools_web.api import SearchEngine, SearchQuery, SearchResult
from openclaw_tools_web.settings import WebSettings

with lazy_imports():
    from html import unescape

    import aiohttp

    from openclaw_commons.downloads import read_at_most
    from openclaw_commons.model_api.proxies import proxy_for

LARGEST_ANSWER = 2**21


class Brave(SearchEngine):
    """The Brave Search API."""

    name = "brave"

    def is_configured(self, host: Host) -> bool:
        return bool(self._key(host))

    async def search(self, host: Host, query: SearchQuery) -> Sequence[SearchResult]:
        base = host.config.get(WebSettings).search.brave.base_url.rstrip("/")
        parameters = {
            "q": query.text,
            "count": str(query.count),
            "search_lang": query.language and _brave_language(query.language.lower()),
            "country": query.country and query.country.upper(),
            "freshness": query.freshness and f"p{query.freshness[0]}",
        }
        refused = "Check the key, and the language and country if any were given."
        hints = {401: refused, 403: refused, 422: refused}
        headers = {"X-Subscription-Token": self._key(host)}
        answer = await _get(host, f"{base}/res/v1/web/search", parameters, headers, hints)
        with _expecting("Brave"):
            return [
                SearchResult(
                    _plain(each.get("title")), each["url"], _plain(each.get("description"))
                )
                for each in (answer.get("web") or {}).get("results", ())
            ]

    def _key(self, host: Host) -> str:
        given = host.config.get(WebSettings).search.brave.api_key
        key = (given.get_secret_value() if given else host.env.get("BRAVE_API_KEY", "")).strip()
        host.secrets.add(key)
        return key


class Searxng(SearchEngine):
    """A SearXNG server."""

    name = "searxng"

    def is_configured(self, host: Host) -> bool:
        return bool(self._base(host))

    async def search(self, host: Host, query: SearchQuery) -> Sequence[SearchResult]:
        settings = host.config.get(WebSettings).search.searxng
        parameters = {
            "q": query.text,
            "format": "json",
            "categories": settings.categories,
            "language": query.language or settings.language,
            "time_range": query.freshness,
        }
        hints = {403: "Add json to search.formats in SearXNG's settings.yml."}
        answer = await _get(host, f"{self._base(host)}/search", parameters, {}, hints)
        with _expecting("SearXNG"):
            if not answer["results"] and answer.get("unresponsive_engines"):
                raise ToolError("Nothing was found, but some of SearXNG's engines did not answer.")
            return [
                SearchResult(each.get("title") or "", each["url"], each.get("content") or "")
                for each in answer["results"]
                if each.get("url")
            ]

    def _base(self, host: Host) -> str:
        given = host.config.get(WebSettings).search.searxng.base_url
        base = given or host.env.get("SEARXNG_BASE_URL", "")
        return base.strip().rstrip("/").removesuffix("/search")


@contextmanager
def _expecting(engine: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError):
        raise ToolError(f"The answer is not one of {engine}'s. Check its baseUrl.") from None


def _brave_language(code: str) -> str:
    return {"zh": "zh-hans", "ja": "jp", "pt": "pt-br", "no": "nb"}.get(code, code)


def _plain(marked: str | None) -> str:
    return unescape(re.sub(r"</?strong>", "", marked or ""))


async def _get(
    host: Host,
    url: str,
    parameters: Mapping[str, str | None],
    headers: Mapping[str, str],
    hints: Mapping[int, str],
) -> Any:
    try:
        async with aiohttp.request(
            "GET",
            url,
            params={name: value for name, value in parameters.items() if value},
            headers={"Accept": "application/json", **headers},
            proxy=proxy_for(url, host.env),
            allow_redirects=False,  # The key is for this address alone.
        ) as response:
            if response.status != 200:
                hint = {429: "Too many searches; wait a little.", **hints}.get(response.status, "")
                raise ToolError(f"The search engine answered with HTTP {response.status}. {hint}")
            body, _ = await read_at_most(response, LARGEST_ANSWER)
        return json.loads(body)
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        raise ToolError("The search engine's baseUrl is not an http:// or https:// URL.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ToolError(f"The search engine cannot be reached: {describe_error(error)}") from None
    except ValueError:
        raise ToolError("The search engine's answer is not JSON. Check its baseUrl.") from None
