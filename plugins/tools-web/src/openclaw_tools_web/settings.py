"""The settings of the web tools."""

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from openclaw import Settings
from openclaw_commons.address_guard import AddressPolicy


class FetchSettings(Settings):
    """`tools.web.fetch`."""

    enabled: bool = True
    max_chars: PositiveInt = 20_000
    max_chars_cap: PositiveInt = 50_000
    max_response_bytes: int = Field(default=2_000_000, gt=0, le=10_000_000)
    max_redirects: int = Field(default=5, ge=0, le=20)
    timeout_seconds: PositiveFloat = 30
    user_agent: str = "Mozilla/5.0 (compatible; OpenClaw)"
    use_trusted_env_proxy: bool = False
    ssrf_policy: AddressPolicy = Field(default_factory=AddressPolicy)


class BraveSettings(Settings):
    """`tools.web.search.brave`."""

    api_key: SecretStr | None = None
    base_url: str = "https://api.search.brave.com"


class SearxngSettings(Settings):
    """`tools.web.search.searxng`."""

    base_url: str | None = None
    categories: str | None = None
    language: str | None = None


class SearchSettings(Settings):
    """`tools.web.search`."""

    enabled: bool = True
    provider: str | None = None
    max_results: int = Field(default=5, ge=1, le=10)
    timeout_seconds: PositiveFloat = 30
    brave: BraveSettings = Field(default_factory=BraveSettings)
    searxng: SearxngSettings = Field(default_factory=SearxngSettings)


class WebSettings(Settings):
    """`tools.web`."""

    at = "tools.web"

    fetch: FetchSettings = Field(default_factory=FetchSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
