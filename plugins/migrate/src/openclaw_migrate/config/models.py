"""Providers, and the keys that name a model."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from openclaw import Host, Preset
from openclaw_migrate.config.agents import with_defaults
from openclaw_migrate.config.builtin_providers import BUILTIN, PROVIDER_RENAMES
from openclaw_migrate.config.section import ConfigSection, value_at
from openclaw_migrate.config.variables import SecretResolver, literal
from openclaw_migrate.upstream.files import Json, as_dict, as_list

_GOOGLE = "https://generativelanguage.googleapis.com"
_SINGLE = ("model", "model.primary", "heartbeat.model", "subagents.model")
_LISTS = ("model.fallbacks", "modelPolicy.allow")
_PRIVATE_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


def presets(host: Host) -> dict[str, Preset]:
    return {each.id: each for api in host.registry.providers.values() for each in api.presets}


def provider_of(ref: object) -> str | None:
    return ref.partition("/")[0].strip().lower() if isinstance(ref, str) and "/" in ref else None


def our_provider(name: str, config: Json) -> str:
    """Return our id for a provider. One that is declared under its old id keeps that id."""
    is_declared = value_at(config, "models", "providers", name) is not None
    return name if is_declared else PROVIDER_RENAMES.get(name.lower(), name)


def our_ref(ref: Any, config: Json) -> Any:
    if not (provider := provider_of(ref)) or (ours := our_provider(provider, config)) == provider:
        return ref
    return f"{ours}/{ref.partition('/')[2]}"


def translate(config: ConfigSection, host: Host, resolver: SecretResolver) -> None:
    profiles = as_dict(config.pop("auth.profiles"))  # They say nothing that the stores do not.
    _adopt_google(config)
    _qualify_model_names(config)
    _translate_model_policy(config)
    _rename(config)
    for provider in config.each("models.providers"):
        key = provider.get("apiKey")
        if isinstance(key, str) and key in profiles:
            provider.pop("apiKey")
        elif isinstance(key, str) and re.fullmatch(r"[A-Z][A-Z0-9_]*_(KEY|TOKEN)", key):
            provider.put("apiKey", resolver.translate(f"${{{key}}}"))
    signed_in = (str(as_dict(each).get("provider")) for each in profiles.values())
    named = {
        *(provider_of(ref) for ref in _references(config)),
        *(our_provider(each, config.root) for each in signed_in),
        *as_dict(config.get("models.providers")),
    }
    for each in sorted(BUILTIN.keys() & named - presets(host).keys()):
        _declare(config.child("models", "providers", each), resolver)
    for preset in presets(host).values():
        provider = config.child("models", "providers", preset.id)
        name = next((each for each in preset.env_keys if each in resolver.upstream_only), None)
        if name and not provider.get("apiKey"):
            provider.put("apiKey", literal(resolver.secret(f"${{{name}}}")), f"upstream's {name}")
            resolver.used.add(name)
    for provider in config.each("models.providers"):
        _drop_unknown_prices(provider, presets(host).get(str(provider.key[-1]).lower()))
        _check_usable(provider, host)


def _adopt_google(config: ConfigSection) -> None:
    """Replace `google` by our `gemini` preset, which has another API and address."""
    google = config / "models.providers.google"
    is_googles = str(google.get("baseUrl") or _GOOGLE).removeprefix(_GOOGLE)[:1] in ("", "/")
    if google.data and is_googles and not config.get("models.providers.gemini"):
        for name in ("api", "baseUrl"):
            google.pop(name)
        config.move("models.providers.google", "models.providers.gemini")


def _aliases(config: ConfigSection, agent: ConfigSection) -> dict[str, str]:
    entries = as_dict(config.get("agents.defaults.models")) | as_dict(agent.get("models"))
    return {str(as_dict(entry).get("alias")).lower(): ref for ref, entry in entries.items()}


def _qualify_model_names(config: ConfigSection) -> None:
    """Add the provider to aliases and bare ids, which might else mean the default model."""
    declared = [
        f"{provider.key[-1]}/{model.get('id')}"
        for provider in config.each("models.providers")
        for model in provider.each("models")
    ]

    def whole(agent: ConfigSection, name: Any) -> Any:
        if not isinstance(name, str) or "/" in name:
            return name
        matches = [ref for ref in declared if ref.partition("/")[2] == name]
        return _aliases(config, agent).get(name.lower(), matches[0] if len(matches) == 1 else name)

    for agent in with_defaults(config):
        for key in _SINGLE:
            if isinstance(name := agent.get(key), str):
                agent.put(key, whole(agent, name))
        if names := as_list(agent.get("model.fallbacks")):
            agent.put("model.fallbacks", [whole(agent, name) for name in names])


def _translate_model_policy(config: ConfigSection) -> None:
    defaults = config / "agents.defaults"
    listed = as_dict(defaults.get("models"))
    has_own_key = config.get("meta.migrations.modelPolicyAllowlist")
    if listed and defaults.get("modelPolicy") is None and not has_own_key:
        why = "the keys of agents.defaults.models, the only models that upstream let one choose"
        defaults.put("modelPolicy.allow", list(listed), why)
    for agent in with_defaults(config):
        aliases = _aliases(config, agent)
        if allowed := agent.items("modelPolicy.allow"):
            agent.put("modelPolicy.allow", [aliases.get(str(e).lower(), e) for e in allowed])
    for ref in [each for each in listed if each.endswith("*")]:
        del listed[ref]


def _rename(config: ConfigSection) -> None:
    for agent in with_defaults(config):
        if isinstance(agent.get("subagents.model"), dict):
            agent.discard("subagents.model.fallbacks", "a sub-agent has one model here")
            agent.put("subagents.model", agent.get("subagents.model.primary"))
        for key in _SINGLE:
            if isinstance(ref := agent.get(key), str):
                agent.put(key, our_ref(ref, config.root), "its provider has another name here")
        for key in _LISTS:
            if refs := as_list(agent.get(key)):
                ours = [our_ref(ref, config.root) for ref in refs]
                agent.put(key, ours, "a provider has another name here")
    for key, rename in (("agents.defaults.models", our_ref), ("auth.order", our_provider)):
        if table := as_dict(config.get(key)):
            config.put(key, {rename(name, config.root): each for name, each in table.items()})


def _references(config: ConfigSection) -> Iterator[object]:
    yield from as_dict(config.get("agents.defaults.models"))
    for agent in with_defaults(config):
        yield from map(agent.get, _SINGLE)
        for key in _LISTS:
            yield from as_list(agent.get(key))


def _declare(provider: ConfigSection, resolver: SecretResolver) -> None:
    builtin = BUILTIN[str(provider.key[-1])]
    if not provider.get("baseUrl"):
        provider.put("baseUrl", builtin.base_url, "upstream has this provider built in")
    if not provider.get("api") and provider.get("baseUrl") == builtin.base_url:
        provider.put("api", builtin.api)
    name = next(filter(resolver.has, builtin.variables.split()), None)
    if name and not provider.get("apiKey"):
        provider.put("apiKey", resolver.translate(f"${{{name}}}"), f"{name}, as upstream assumes")


def _check_usable(provider: ConfigSection, host: Host) -> None:
    api, name = provider.get("api"), str(provider.key[-1])
    is_preset = name.lower() in presets(host)
    if isinstance(api, str) and api not in host.registry.providers:
        why = f"no installed plugin speaks {api}, so its models will not work"
        if is_preset:  # Without its entry, chats would go to the preset's server instead.
            provider.note_skip("api", why)
        else:
            provider.drop(why)
    elif not (is_preset or provider.get("baseUrl")):
        provider.drop("it has no baseUrl, and there is no such provider here")


def _drop_unknown_prices(provider: ConfigSection, preset: Preset | None) -> None:
    """Drop a `cost` of all zeros, which means unknown to upstream and free to us."""
    if _is_private(str(provider.get("baseUrl") or (preset.base_url if preset else ""))):
        return
    for model in provider.each("models"):
        if model.get("cost") is not None and not any(as_dict(model.get("cost")).values()):
            model.pop("cost")
            model.note_change("cost", "unknown, since zeros would mean here that the model is free")


def _is_private(url: str) -> bool:
    """Whether it names this machine or a private network. Nothing is looked up."""
    name = ""
    try:
        name = urlsplit(url).hostname or ""
        return not ip_address(name).is_global
    except ValueError:
        is_local = "." not in name or name.endswith(_PRIVATE_ENDINGS)
        return bool(name) and "${" not in name and is_local
