"""The config keys of this plugin."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from openclaw import Config, Settings
from openclaw_commons.names import Names
from openclaw_commons.per_agent import PerAgent

_Input = Annotated[str, Names("kind of input", lambda _: ("text", "image", "audio", "video"))]


def http_url(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("expected a URL such as http://127.0.0.1:8080/v1")
    if parts.password:
        raise ValueError("a URL may not hold a password; use apiKey or headers")
    return text.strip()


def provider_id(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", text):
        raise ValueError("a provider id has up to 64 letters, digits, _, . and -, such as `local`")
    return text.lower()


ProviderId = Annotated[str, AfterValidator(provider_id)]
HttpUrl = Annotated[str, AfterValidator(http_url)]


class Cost(Settings):
    """A model's prices, for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class ModelEntry(Settings):
    """An entry of a provider's `models`."""

    id: str = Field(min_length=1)
    name: str | None = None
    context_window: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    reasoning: bool | None = None
    small: bool | None = None
    input: tuple[_Input, ...] | None = None
    cost: Cost | None = None
    compat: dict[str, Any] = Field(default_factory=dict)


class OAuthClient(Settings):
    """The OAuth client with which `claw auth login` signs in to a provider."""

    authorize_url: HttpUrl
    token_url: HttpUrl
    client_id: str
    scopes: tuple[str, ...] = ()
    redirect_uri: HttpUrl | None = None


class ProviderEntry(Settings):
    """An entry of `models.providers`, or of an agent's model registry."""

    api: str | None = None
    base_url: HttpUrl | None = None
    api_key: SecretStr | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    auth_header: bool = False
    timeout_seconds: PositiveFloat = 300.0
    models: tuple[ModelEntry, ...] = ()
    oauth: OAuthClient | None = None


class _Models(Settings):
    providers: dict[ProviderId, ProviderEntry] = Field(default_factory=dict)


class ModelOverrides(Settings):
    """An entry of `agents.defaults.models`."""

    alias: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)


class _Defaults(Settings):
    models: dict[str, ModelOverrides] = Field(default_factory=dict)


class CooldownRules(Settings):
    """`auth.cooldowns`."""

    billing_backoff_hours: PositiveFloat = 5
    billing_backoff_hours_by_provider: dict[str, PositiveFloat] = Field(default_factory=dict)
    billing_max_hours: PositiveFloat = 24
    failure_window_hours: PositiveFloat = 24


class _Auth(Settings):
    order: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    cooldowns: CooldownRules = Field(default_factory=CooldownRules)


class ModelSettings(Settings):
    """All of this plugin's keys."""

    models: _Models = Field(default_factory=_Models)
    agents: PerAgent[_Defaults, Settings] = Field(default_factory=PerAgent[_Defaults, Settings])
    auth: _Auth = Field(default_factory=_Auth)


def own_model_key(config: Config, agent_id: str) -> str | None:
    """Return the `model` key of the agent's entry in `agents.list`, if it has an entry."""
    ids = list(config.get(ModelSettings).agents.entries)
    return f"agents.list[{ids.index(agent_id)}].model" if agent_id in ids else None


def chosen_models(config: Config, agent_id: str) -> tuple[str, str | None, list[str]]:
    """Return the key that chooses the agent's model, and its primary and fallback references.

    The agent plugin validates that key and may be absent, so any value is tolerated here.
    """
    key = own_model_key(config, agent_id)
    if not (key and config.value(key)):
        key = "agents.defaults.model"
    choice: Any = config.value(key)
    if not isinstance(choice, dict):
        return key, str(choice) if choice else None, []
    primary, fallbacks = choice.get("primary"), choice.get("fallbacks")
    others = [str(each) for each in fallbacks] if isinstance(fallbacks, list) else []
    return key, str(primary) if primary else None, others
