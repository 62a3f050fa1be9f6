"""Providers, and the keys that name a model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from openclaw import Host, Preset
from openclaw_migrate.config import prices
from openclaw_migrate.config.agents import with_defaults
from openclaw_migrate.config.builtin_providers import BUILTIN, OTHER_NAMES
from openclaw_migrate.config.draft import Section, at
from openclaw_migrate.config.values import Values, literal
from openclaw_migrate.upstream.files import Json, mapping, sequence

_GOOGLE = "https://generativelanguage.googleapis.com"
_SINGLE = ("model", "model.primary", "heartbeat.model", "subagents.model")
_LISTS = ("model.fallbacks", "modelPolicy.allow")


def presets(host: Host) -> dict[str, Preset]:
    return {each.id: each for api in host.registry.providers.values() for each in api.presets}


def provider_of(ref: object) -> str | None:
    return ref.partition("/")[0].strip().lower() if isinstance(ref, str) and "/" in ref else None


def our_provider(name: str, config: Json) -> str:
    """One that is declared under its old name is a server of its own, and keeps that name."""
    is_declared = at(config, ("models", "providers", name)) is not None
    return name if is_declared else OTHER_NAMES.get(name.lower(), name)


def our_ref(ref: Any, config: Json) -> Any:
    if not (provider := provider_of(ref)) or (ours := our_provider(provider, config)) == provider:
        return ref
    return f"{ours}/{ref.partition('/')[2]}"


def translate(config: Section, host: Host, values: Values) -> None:
    profiles = mapping(config.take("auth.profiles"))  # They say nothing that the stores do not.
    _adopt_google(config)
    _spell_out_short_names(config)
    _spell_out_policy(config)
    _rename(config)
    for provider in config.each("models.providers"):
        key = provider.get("apiKey")
        if isinstance(key, str) and key in profiles:
            provider.take("apiKey")
        elif isinstance(key, str) and re.fullmatch(r"[A-Z][A-Z0-9_]*_(KEY|TOKEN)", key):
            provider.put("apiKey", values.translate(f"${{{key}}}"))
    signed_in = (str(mapping(each).get("provider")) for each in profiles.values())
    named = {
        *(provider_of(ref) for ref in _references(config)),
        *(our_provider(each, config.root) for each in signed_in),
        *mapping(config.get("models.providers")),
    }
    for each in sorted(BUILTIN.keys() & named - presets(host).keys()):
        _declare(config.child("models", "providers", each), values)
    for preset in presets(host).values():
        provider = config.child("models", "providers", preset.id)
        name = next((each for each in preset.env_keys if each in values.upstreams_own), None)
        if name and not provider.get("apiKey"):
            provider.put("apiKey", literal(values.secret(f"${{{name}}}")), f"upstream's {name}")
            values.used.add(name)
    for provider in config.each("models.providers"):
        prices.drop_unknown(provider, presets(host).get(str(provider.key[-1]).lower()))
        _check_usable(provider, host)


def _adopt_google(config: Section) -> None:
    """Our preset speaks another of Google's APIs, at an address of its own."""
    google = config / "models.providers.google"
    is_googles = str(google.get("baseUrl") or _GOOGLE).removeprefix(_GOOGLE)[:1] in ("", "/")
    if google.data and is_googles and not config.get("models.providers.gemini"):
        for name in ("api", "baseUrl"):
            google.take(name)
        config.move("models.providers.google", "models.providers.gemini")


def _aliases(config: Section, agent: Section) -> dict[str, str]:
    entries = mapping(config.get("agents.defaults.models")) | mapping(agent.get("models"))
    return {str(mapping(entry).get("alias")).lower(): ref for ref, entry in entries.items()}


def _spell_out_short_names(config: Section) -> None:
    """If its provider is left out, an alias or a bare id would mean the default model."""
    declared = [
        f"{provider.key[-1]}/{model.get('id')}"
        for provider in config.each("models.providers")
        for model in provider.each("models")
    ]

    def whole(agent: Section, name: Any) -> Any:
        if not isinstance(name, str) or "/" in name:
            return name
        matches = [ref for ref in declared if ref.partition("/")[2] == name]
        return _aliases(config, agent).get(name.lower(), matches[0] if len(matches) == 1 else name)

    for agent in with_defaults(config):
        for key in _SINGLE:
            if isinstance(name := agent.get(key), str):
                agent.put(key, whole(agent, name))
        if names := sequence(agent.get("model.fallbacks")):
            agent.put("model.fallbacks", [whole(agent, name) for name in names])


def _spell_out_policy(config: Section) -> None:
    defaults = config / "agents.defaults"
    listed = mapping(defaults.get("models"))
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


def _rename(config: Section) -> None:
    for agent in with_defaults(config):
        if isinstance(agent.get("subagents.model"), dict):
            agent.leave("subagents.model.fallbacks", "a sub-agent has one model here")
            agent.put("subagents.model", agent.get("subagents.model.primary"))
        for key in _SINGLE:
            if isinstance(ref := agent.get(key), str):
                agent.put(key, our_ref(ref, config.root), "its provider has another name here")
        for key in _LISTS:
            if refs := sequence(agent.get(key)):
                ours = [our_ref(ref, config.root) for ref in refs]
                agent.put(key, ours, "a provider has another name here")
    for key, rename in (("agents.defaults.models", our_ref), ("auth.order", our_provider)):
        if table := mapping(config.get(key)):
            config.put(key, {rename(name, config.root): each for name, each in table.items()})


def _references(config: Section) -> Iterator[object]:
    yield from mapping(config.get("agents.defaults.models"))
    for agent in with_defaults(config):
        yield from map(agent.get, _SINGLE)
        for key in _LISTS:
            yield from sequence(agent.get(key))


def _declare(provider: Section, values: Values) -> None:
    builtin = BUILTIN[str(provider.key[-1])]
    if not provider.get("baseUrl"):
        provider.put("baseUrl", builtin.base_url, "upstream has this provider built in")
    if not provider.get("api") and provider.get("baseUrl") == builtin.base_url:
        provider.put("api", builtin.api)
    name = next(filter(values.has, builtin.variables.split()), None)
    if name and not provider.get("apiKey"):
        provider.put("apiKey", values.translate(f"${{{name}}}"), f"{name}, as upstream assumes")


def _check_usable(provider: Section, host: Host) -> None:
    api, name = provider.get("api"), str(provider.key[-1])
    is_preset = name.lower() in presets(host)
    if isinstance(api, str) and api not in host.registry.providers:
        why = f"no installed plugin speaks {api}, so its models will not work"
        if is_preset:  # Without its entry, chats would go to the preset's server instead.
            provider.warn("api", why)
        else:
            provider.drop(why)
    elif not (is_preset or provider.get("baseUrl")):
        provider.drop("it has no baseUrl, and there is no such provider here")
