"""The config keys of this plugin."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from openclaw import Settings
from openclaw_commons.names import Names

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


Url = Annotated[str, AfterValidator(http_url)]


class Cost(Settings):
    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class ModelEntry(Settings):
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
    authorize_url: Url
    token_url: Url
    client_id: str
    scopes: tuple[str, ...] = ()
    redirect_uri: Url | None = None


class ProviderEntry(Settings):
    api: str | None = None
    base_url: Url | None = None
    api_key: SecretStr | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    auth_header: bool = False
    timeout_seconds: PositiveFloat = 300.0
    models: tuple[ModelEntry, ...] = ()
    oauth: OAuthClient | None = None


class _Models(Settings):
    providers: dict[Annotated[str, AfterValidator(provider_id)], ProviderEntry] = Field(
        default_factory=dict
    )


class Tuning(Settings):
    alias: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)


class _Defaults(Settings):
    models: dict[str, Tuning] = Field(default_factory=dict)


class _Agents(Settings):
    defaults: _Defaults = Field(default_factory=_Defaults)


class CooldownRules(Settings):
    billing_backoff_hours: PositiveFloat = 5
    billing_backoff_hours_by_provider: dict[str, PositiveFloat] = Field(default_factory=dict)
    billing_max_hours: PositiveFloat = 24
    failure_window_hours: PositiveFloat = 24


class _Auth(Settings):
    order: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    cooldowns: CooldownRules = Field(default_factory=CooldownRules)


class ModelSettings(Settings):
    models: _Models = Field(default_factory=_Models)
    agents: _Agents = Field(default_factory=_Agents)
    auth: _Auth = Field(default_factory=_Auth)
