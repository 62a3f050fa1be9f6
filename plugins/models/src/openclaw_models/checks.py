"""What `claw doctor` looks at. No model is called."""

import re
from collections.abc import Iterator
from contextlib import suppress

from openclaw import Finding, Host, did_you_mean
from openclaw_models.agents import AgentProviders
from openclaw_models.contract import NoModel
from openclaw_models.service import ModelService, open_models
from openclaw_models.settings import ModelSettings, chosen_models
from openclaw_models.status import credential_statuses

_REF_FIX = "Write it as provider/model (`claw models list` shows them), or run `claw setup`."


async def check_models(host: Host) -> list[Finding]:
    async with open_models(host) as service:
        agents = service.agents
        findings = [*_providers(host, agents), *_other_names(host, service)]
        for name, home in agents.homes.items():
            prefix = f"Agent {name}: " if len(agents.homes) > 1 else ""
            for found in (*_references(host, service, name), *_credentials(host, agents, name)):
                fix = found.fix
                if not home.is_default:
                    fix = re.sub(r"(`claw [^`]+)`", rf"\1 --agent {name}`", fix)
                findings.append(Finding(found.level, prefix + found.message, fix))
    return findings


def _providers(host: Host, agents: AgentProviders) -> Iterator[Finding]:
    for server in agents.shared_servers.values():
        key = f"models.providers.{server.id}"
        if server.is_configured and server.problem:
            yield Finding("error", server.problem, f"Mend or remove {key}.")
        elif (variable := server.withheld_variable) and not agents.credentials().usable_for(server):
            yield Finding(
                "warning",
                f"{variable} is not sent to {server.origin}, which is not {server.label}.",
                f'If it is meant to be, set {key}.apiKey to "${{{variable}}}". '
                "If that server needs no key, set it to none.",
            )
    for ref in host.config.get(ModelSettings).agents.defaults.models:
        provider = ref.partition("/")[0].lower()
        if "/" not in ref or all(provider not in agents.servers(n) for n in agents.homes):
            yield Finding("warning", f"agents.defaults.models: {ref!r} names no model.", _REF_FIX)


def _other_names(host: Host, service: ModelService) -> Iterator[Finding]:
    """Check the keys, other than an agent's own `model`, that name a model or a provider."""
    agents = service.agents
    auth = host.config.get(ModelSettings).auth
    providers = {name for agent in agents.homes for name in agents.servers(agent)}
    named = {*auth.order, *auth.cooldowns.billing_backoff_hours_by_provider}
    for name in sorted(named - providers):
        message = f"auth names the provider {name!r}, which does not exist."
        yield Finding("warning", message + did_you_mean(name, providers), "Correct or remove it.")
    sections = ["agents.defaults", *(f"agents.list[{n}]" for n in range(len(agents.homes)))]
    keys = [f"{each}.{part}.model" for each in sections for part in ("heartbeat", "subagents")]
    for key in (*keys, "nodes.routing.model"):
        if ref := host.config.value(key):
            for agent in agents.homes:
                with suppress(NoModel):
                    if service.catalogue_of(agent).lookup(str(ref)):
                        break
            else:
                yield Finding("warning", f"{key}: {ref!r} names no model.", _REF_FIX)


def _references(host: Host, service: ModelService, agent_id: str) -> Iterator[Finding]:
    agents = service.agents
    if (registry := agents.registry(agent_id)) and registry.problem:
        yield Finding("error", registry.problem, "Mend or remove that file.")
        return
    catalogue, credentials = service.catalogue_of(agent_id), agents.credentials(agent_id)
    key, primary, fallbacks = chosen_models(host.config, agent_id)
    for position, ref in enumerate([primary, *fallbacks]):
        try:
            named = catalogue.lookup(ref) if ref else None
            model = named or catalogue.resolve(None)
        except NoModel as error:
            if ref:
                yield Finding("error", f"{key}: {error}", _REF_FIX)
            else:
                yield Finding("error", str(error), "Run `claw setup`.")
            continue
        server = agents.servers(agent_id)[model.provider]
        if ref and not named:
            message = f"{key}: {ref!r} names no one model, so {model.ref} is used instead."
            yield Finding("warning", message, _REF_FIX)
        elif not credentials.candidates(server):
            reason, fix = credentials.why_no_candidates(server)
            message = f"{model.ref}: {reason}"
            yield Finding("warning" if position else "error", message, fix or "Mend that file.")
        elif not position:
            yield Finding("ok", f"The model is {model.ref}.")


def _credentials(host: Host, agents: AgentProviders, agent_id: str) -> Iterator[Finding]:
    credentials = agents.credentials(agent_id)
    if problem := credentials.store.problem:
        yield Finding("error", problem, f"Mend or move {credentials.store.file}.")
    for each in credential_statuses(host, credentials, agents.servers(agent_id)):
        if each.state != "ready":
            yield Finding("warning", f"{each.id} is {each.state}: {each.detail}.", each.fix)
