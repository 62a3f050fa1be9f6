"""What `claw doctor` looks at. No model is called."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from openclaw import Finding, Host, did_you_mean
from openclaw_commons.roster import Roster
from openclaw_models.api import NoModel
from openclaw_models.service import ModelService
from openclaw_models.settings import ModelSettings
from openclaw_models.standing import standings

_MEND_REF = "Write it as provider/model (`claw models list` shows them), or run `claw setup`."


async def check_models(host: Host) -> list[Finding]:
    service = ModelService(host)
    await service.catch_up()
    findings = [*_providers(host, service), *_other_names(host, service)]
    for name in service.homes:
        prefix = f"Agent {name}: " if len(service.homes) > 1 else ""
        for found in (*_references(host, service, name), *_credentials(host, service, name)):
            fix = found.fix
            if not service.homes[name].is_default:
                fix = re.sub(r"(`claw [^`]+)`", rf"\1 --agent {name}`", fix)
            findings.append(Finding(found.level, prefix + found.message, fix))
    await service.aclose()
    return findings


def _providers(host: Host, service: ModelService) -> Iterator[Finding]:
    for server in service.servers.values():
        key = f"models.providers.{server.id}"
        if server.is_configured and server.problem:
            yield Finding("error", server.problem, f"Mend or remove {key}.")
        elif server.withheld and not service.keyring().held(server):
            yield Finding(
                "warning",
                f"{server.withheld} is not sent to {server.origin}, which is not {server.label}.",
                f'If it is meant to be, set {key}.apiKey to "${{{server.withheld}}}". '
                "If that server needs no key, set it to none.",
            )
    for ref in host.config.get(ModelSettings).agents.defaults.models:
        provider = ref.partition("/")[0].lower()
        if "/" not in ref or all(provider not in service.servers_of(n) for n in service.homes):
            yield Finding("warning", f"agents.defaults.models: {ref!r} names no model.", _MEND_REF)


def _other_names(host: Host, service: ModelService) -> Iterator[Finding]:
    """The keys beside an agent's own `model` that name a model or a provider."""
    auth = host.config.get(ModelSettings).auth
    providers = {name for agent in service.homes for name in service.servers_of(agent)}
    for name in sorted(
        {*auth.order, *auth.cooldowns.billing_backoff_hours_by_provider} - providers
    ):
        message = f"auth names the provider {name!r}, which does not exist."
        yield Finding("warning", message + did_you_mean(name, providers), "Correct or remove it.")
    sections = ["agents.defaults", *(f"agents.list[{n}]" for n in range(len(service.homes)))]
    keys = [f"{each}.{part}.model" for each in sections for part in ("heartbeat", "subagents")]
    for key in (*keys, "nodes.routing.model"):
        if ref := host.config.value(key):
            for agent in service.homes:
                with suppress(NoModel):
                    if service.view(agent).lookup(str(ref)):
                        break
            else:
                yield Finding("warning", f"{key}: {ref!r} names no model.", _MEND_REF)


def _references(host: Host, service: ModelService, agent_id: str) -> Iterator[Finding]:
    if (registry := service.registry(agent_id)) and registry.problem:
        yield Finding("error", registry.problem, "Mend or remove that file.")
        return
    view, keyring = service.view(agent_id), service.keyring(agent_id)
    key, primary, fallbacks = chosen_models(host, agent_id)
    for position, ref in enumerate([primary, *fallbacks]):
        try:
            named = view.lookup(ref) if ref else None
            model = named or view.resolve(None)
        except NoModel as error:
            if ref:
                yield Finding("error", f"{key}: {error}", _MEND_REF)
            else:
                yield Finding("error", str(error), "Run `claw setup`.")
            continue
        server = service.servers_of(agent_id)[model.provider]
        if ref and not named:
            message = f"{key}: {ref!r} names no one model, so {model.ref} is used instead."
            yield Finding("warning", message, _MEND_REF)
        elif not keyring.candidates(server):
            reason, fix = keyring.why_none(server)
            yield Finding(
                "warning" if position else "error",
                f"{model.ref}: {reason}",
                fix or "Mend that file.",
            )
        elif not position:
            yield Finding("ok", f"The model is {model.ref}.")


def _credentials(host: Host, service: ModelService, agent_id: str) -> Iterator[Finding]:
    keyring = service.keyring(agent_id)
    if problem := keyring.store.problem:
        yield Finding("error", problem, f"Mend or move {keyring.store.file}.")
    for each in standings(host, keyring, service.servers_of(agent_id)):
        if each.state != "ready":
            yield Finding("warning", f"{each.id} is {each.state}: {each.detail}.", each.fix)


def chosen_models(host: Host, agent_id: str) -> tuple[str, str | None, list[str]]:
    """Return the key that chooses the agent's model, and its primary and fallback references."""
    ids = [entry.id for entry in host.config.get(Roster).list]
    key = f"agents.list[{ids.index(agent_id)}].model" if agent_id in ids else ""
    if not key or not host.config.value(key):
        key = "agents.defaults.model"
    choice: Any = host.config.value(key)
    if not isinstance(choice, dict):
        return key, str(choice) if choice else None, []
    primary, fallbacks = choice.get("primary"), choice.get("fallbacks")
    others = [str(each) for each in fallbacks] if isinstance(fallbacks, list) else []
    return key, str(primary) if primary else None, others
