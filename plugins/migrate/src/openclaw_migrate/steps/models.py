"""Says why an agent's model will not answer, where it will not."""

from __future__ import annotations

from openclaw_commons.roster import Roster
from openclaw_migrate.config.builtin_providers import BUILTIN, LOCAL
from openclaw_migrate.config.draft import at
from openclaw_migrate.config.models import presets, provider_of
from openclaw_migrate.steps.move import Move
from openclaw_migrate.upstream.files import mapping, sequence
from openclaw_models.api import api_keys

KIND = "model"


async def check(move: Move) -> None:
    host = move.host
    agents = mapping(host.config.value("agents"))
    own = {str(each["id"]).lower(): each.get("model") for each in sequence(agents.get("list"))}
    for agent_id in host.config.get(Roster).homes(host.paths):
        with move.report.attempt(KIND, f"that of agent {agent_id}"):
            choice = own.get(agent_id) or at(agents, ("defaults", "model"))
            ref = choice.get("primary") if isinstance(choice, dict) else choice
            carried = {name: of for agent, of, name in move.credentials if agent == agent_id}
            with_key = {*carried.values(), *await api_keys(host, agent_id)}
            if why := _why_not(move, ref, with_key, set(carried)):
                move.report.note("leave", KIND, f"that of agent {agent_id}", why)


def lacks_provider(move: Move, ref: object) -> bool:
    declared = map(str.lower, mapping(move.host.config.value("models.providers")))
    return provider_of(ref) not in (None, *declared, *presets(move.host))


def _why_not(move: Move, ref: object, with_key: set[str], carried: set[str]) -> str | None:
    host = move.host
    declared = {k.lower(): v for k, v in mapping(host.config.value("models.providers")).items()}
    tunings = mapping(host.config.value("agents.defaults.models")).items()
    aliases = {str(mapping(entry).get("alias")).lower(): name for name, entry in tunings}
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
    if lacks_provider(move, ref):
        return (
            f"{ref} will not answer: there is no provider {name} here. Declare it under "
            "models.providers, or choose another model with `claw setup`"
        )
    entry, preset = mapping(declared.get(name)), presets(host).get(name)
    if (api := entry.get("api")) and api not in host.registry.providers:
        return f"{ref} will not answer: no installed plugin speaks {api}"
    if not (preset or entry.get("baseUrl")):
        return f"{ref} will not answer: models.providers.{name} needs a baseUrl"
    order = sequence(at(move.config, ("auth", "order", name)))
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
