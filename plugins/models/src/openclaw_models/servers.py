"""Resolving each provider id from the config, the presets and the environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from openclaw import ClawError, Endpoint, Host, ModelInfo, Preset, Prices, did_you_mean
from openclaw_commons.model_api.address import preset_url
from openclaw_models.settings import Cost, ModelEntry, ProviderEntry

DEFAULT_API = "openai-completions"
NO_KEY = "none"

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class ModelServer:
    """A provider's address, API, configured key and models."""

    id: str
    label: str
    api: str
    base_url: str
    entry: ProviderEntry
    is_configured: bool
    models: tuple[ModelInfo, ...] = ()
    """With none, the server is asked."""
    known: Mapping[str, ModelInfo] = field(default_factory=dict)
    """The preset's models, whose details hold even where the config lists others."""
    compat: Mapping[str, Any] = field(default_factory=dict)
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None
    """The variable that `key` was found in, unless the config gave it."""
    env_keys: tuple[str, ...] = ()
    needs_key: bool = False
    withheld_variable: str | None = None
    """A variable that holds the preset's key, which is not sent since the URL is another."""
    problem: str | None = None
    is_last_resort: bool = False
    needs_listing: bool = True
    """Whether to ask it for its models, or for details that the config leaves out."""

    @property
    def origin(self) -> str:
        return origin_of(self.base_url)

    @property
    def how_to_sign_in(self) -> str:
        verb = "login" if self.entry.oauth else "add"
        variable = f", or set {self.env_keys[0]}" if self.env_keys else ""
        return f"Run `claw auth {verb} {self.id}`{variable}."

    def endpoint(self, credential: str | None, *, is_token: bool = False) -> Endpoint:
        return Endpoint(
            self.base_url,
            credential,
            is_bearer=is_token or self.entry.auth_header,
            headers={name: value.get_secret_value() for name, value in self.entry.headers.items()},
            idle_seconds=self.entry.timeout_seconds,
        )

    def with_defaults(self, model: ModelInfo) -> ModelInfo:
        """Give a preset's model, or a listed one, this provider's id and `compat` defaults."""
        compat = {**self.compat, **model.compat}
        return replace(model, provider=self.id, name=model.name or model.id, compat=compat)


def find_presets(host: Host) -> dict[str, tuple[str, Preset]]:
    """Return each preset, with the API that it speaks, by its id."""
    apis = host.registry.providers.items()
    return {preset.id: (api, preset) for api, provider in apis for preset in provider.presets}


def find_servers(host: Host, entries: Mapping[str, ProviderEntry]) -> dict[str, ModelServer]:
    """Return the configured providers, then the presets that need a key, then the local ones."""
    presets = find_presets(host)
    ranks = {name: (each.is_last_resort, not each.env_keys) for name, (_, each) in presets.items()}
    names = dict.fromkeys([*entries, *sorted(presets, key=ranks.__getitem__)])
    return {
        name: _server(host, name, entries.get(name), *presets.get(name, (DEFAULT_API, None)))
        for name in names
    }


def _server(
    host: Host, name: str, given: ProviderEntry | None, preset_api: str, preset: Preset | None
) -> ModelServer:
    entry = given or ProviderEntry()
    preset = preset or Preset(name, name, "")
    api = entry.api or preset_api
    usual_url, problem = _preset_url(preset, host.env)
    if entry.base_url:
        problem = None
    if api not in host.registry.providers:
        apis = host.registry.providers
        hint = did_you_mean(api, apis) or f" The installed ones are: {', '.join(apis) or 'none'}."
        problem = f"models.providers.{name}.api: no plugin speaks {api!r}.{hint}"
    base_url = (entry.base_url or usual_url).rstrip("/")
    is_usual_origin = origin_of(base_url) in (origin_of(usual_url), origin_of(preset.base_url))

    found = [each for each in preset.env_keys if host.env.get(each, "").strip()]
    for each in found:
        host.secrets.add(host.env[each].strip())
    variable = found[0] if found and entry.api_key is None else None
    key = entry.api_key.get_secret_value().strip() if entry.api_key else ""
    if variable and is_usual_origin:
        key = host.env[variable].strip()
    host.secrets.add(key)
    is_keyless = key.lower() == NO_KEY

    server = ModelServer(
        name,
        preset.label,
        api,
        base_url,
        entry,
        is_configured=given is not None,
        known={model.id: model for model in preset.models},
        compat=preset.compat if api == preset_api else {},
        key=None if is_keyless else key or None,
        key_variable=variable if is_usual_origin else None,
        env_keys=preset.env_keys if is_usual_origin and entry.api_key is None else (),
        needs_key=not is_keyless and bool(entry.oauth or (preset.env_keys and is_usual_origin)),
        withheld_variable=None if is_usual_origin else variable,
        problem=problem,
        needs_listing=not (entry.models or preset.models) or _describes_models(host, api),
        is_last_resort=preset.is_last_resort and given is None,
    )
    listed = [_configured(each, server.known.get(each.id)) for each in entry.models]
    return replace(server, models=tuple(map(server.with_defaults, listed or preset.models)))


def _describes_models(host: Host, api: str) -> bool:
    provider = host.registry.providers.get(api)
    return provider is not None and any(each.describes_models for each in provider.presets)


def _preset_url(preset: Preset, env: Mapping[str, str]) -> tuple[str, str | None]:
    """Return the URL, or else why there is none."""
    if not preset.base_url:
        return "", f"models.providers.{preset.id} needs a baseUrl."
    try:
        return preset_url(preset, env), None
    except ClawError as error:
        return "", str(error)


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    name = parts.hostname or ""
    port = f":{parts.port}" if parts.port not in (None, _DEFAULT_PORTS.get(parts.scheme)) else ""
    return f"{parts.scheme}://{f'[{name}]' if ':' in name else name}{port}"


def _configured(entry: ModelEntry, known: ModelInfo | None) -> ModelInfo:
    base = known or ModelInfo(entry.id)
    return replace(
        base,
        name=entry.name or base.name,
        context_window=entry.context_window or base.context_window,
        max_tokens=entry.max_tokens or base.max_tokens,
        reasoning=base.reasoning if entry.reasoning is None else entry.reasoning,
        small=base.small if entry.small is None else entry.small,
        images=base.images if entry.input is None else "image" in entry.input,
        prices=_prices(entry.cost) if entry.cost else base.prices,
        compat={**base.compat, **entry.compat},
    )


def _prices(cost: Cost) -> Prices:
    cache = (cost.input if each is None else each for each in (cost.cache_read, cost.cache_write))
    return Prices(cost.input, cost.output, *cache)
