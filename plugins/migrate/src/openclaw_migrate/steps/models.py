"""Reporting each agent whose model will not answer after the import."""

from openclaw_commons.roster import Roster
from openclaw_migrate.config.builtin_providers import BUILTIN, LOCAL
from openclaw_migrate.config.models import presets, provider_of
from openclaw_migrate.config.section import value_at
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.upstream.files import as_dict, as_list
from openclaw_models.api import api_keys

KIND = "model"


async def run(context: ImportContext) -> None:
    host = context.host
    agents = as_dict(host.config.value("agents"))
    own = {str(each["id"]).lower(): each.get("model") for each in as_list(agents.get("list"))}
    for agent_id in host.config.get(Roster).homes(host.paths):
        with context.report.skip_on_error(KIND, f"that of agent {agent_id}"):
            choice = own.get(agent_id) or value_at(agents, "defaults", "model")
            ref = choice.get("primary") if isinstance(choice, dict) else choice
            carried = {name: of for agent, of, name in context.credentials if agent == agent_id}
            with_key = {*carried.values(), *await api_keys(host, agent_id)}
            if why := _why_unusable(context, ref, with_key, set(carried)):
                context.report.skip(KIND, f"that of agent {agent_id}", why)


def lacks_provider(context: ImportContext, ref: object) -> bool:
    declared = map(str.lower, as_dict(context.host.config.value("models.providers")))
    return provider_of(ref) not in (None, *declared, *presets(context.host))


def _why_unusable(
    context: ImportContext, ref: object, with_key: set[str], carried: set[str]
) -> str | None:
    host = context.host
    declared = {k.lower(): v for k, v in as_dict(host.config.value("models.providers")).items()}
    tunings = as_dict(host.config.value("agents.defaults.models")).items()
    aliases = {str(as_dict(entry).get("alias")).lower(): name for name, entry in tunings}
    ref = aliases.get(str(ref).lower(), ref) if ref else None
    if not (name := provider_of(ref)):
        has_builtin = not declared and any(each.is_last_resort for each in presets(host).values())
        if ref:
            other = "another, or else the small built-in model," if has_builtin else "another"
            return f"{ref} names no provider, so {other} may answer. Write it as provider/model"
        has_key = any(host.env.get(key) for each in presets(host).values() for key in each.env_keys)
        if declared:
            return (
                "none is chosen, so a declared provider's first is used, if any. Run `claw setup`"
            )
        stand_in = ", so a local server or the small built-in model answers" * has_builtin
        return None if with_key or has_key else f"none is chosen{stand_in}. Run `claw setup`"
    if lacks_provider(context, ref):
        return (
            f"{ref} will not answer: there is no provider {name} here. Declare it under "
            "models.providers, or choose another model with `claw setup`"
        )
    entry, preset = as_dict(declared.get(name)), presets(host).get(name)
    if (api := entry.get("api")) and api not in host.registry.providers:
        return f"{ref} will not answer: no installed plugin speaks {api}"
    if not (preset or entry.get("baseUrl")):
        return f"{ref} will not answer: models.providers.{name} needs a baseUrl"
    order = as_list(value_at(context.config, "auth", "order", name))
    if order and carried.isdisjoint(order):
        return (
            f"{ref} will not answer: auth.order.{name} names no credential that was carried over. "
            f"Run `claw config unset auth.order.{name}`, and `claw auth add {name}`"
        )
    variables = preset.env_keys if preset else ()
    needs_key = variables or (name in BUILTIN and name not in LOCAL)
    has_key = entry.get("apiKey") or name in with_key or any(map(host.env.get, variables))
    if needs_key and not has_key:
        return f"{ref} will not answer: no key for it was found. Run `claw auth add {name}`"
    return None
