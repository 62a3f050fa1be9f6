"""What other plugins may use of this one: adding a search engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from openclaw import Extension, Host

Freshness = Literal["day", "week", "month", "year"]


@dataclass(frozen=True)
class SearchQuery:
    """What the model asked for."""

    text: str
    count: int
    language: str | None = None
    country: str | None = None
    freshness: Freshness | None = None


@dataclass(frozen=True)
class SearchResult:
    """One hit, as plain text. The tool cuts it to size and marks it as untrusted."""

    title: str
    url: str
    snippet: str = ""


class SearchEngine(Extension):
    """An engine for `web_search`, which a plugin returns from `register_extensions`.

    `tools.web.search.provider` chooses it by `name`.
    """

    def is_configured(self, host: Host) -> bool:
        """`web_search` is offered only while some engine is. This must do no I/O."""
        return True

    async def search(self, host: Host, query: SearchQuery) -> Sequence[SearchResult]:
        """Return the best results first, or raise `ToolError`."""
        raise NotImplementedError
