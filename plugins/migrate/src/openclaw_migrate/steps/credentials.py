"""Auth profiles."""

from functools import partial

from openclaw import ClawError
from openclaw_commons.roster import Roster
from openclaw_migrate.config.models import our_provider
from openclaw_migrate.config.section import value_at
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.upstream.files import Json
from openclaw_models.api import add_credential

KIND = "credential"
_SECRET_FIELDS = ("keyRef", "tokenRef", "key", "apiKey", "token", "access")
_SUBSCRIPTIONS = {
    "openai": "ChatGPT",
    "openai-codex": "ChatGPT",
    "anthropic": "Claude",
    "claude-cli": "Claude",
}


async def run(context: ImportContext) -> None:
    homes = context.host.config.get(Roster).homes(context.host.paths)
    theirs = value_at(context.config, "agents", "list") or [{"id": "main"}]
    for agent_id in (each["id"] for each in theirs if each["id"] in homes):
        with context.report.skip_on_error(KIND, f"those of agent {agent_id}"):
            for name, profile in context.directory.auth_profiles(agent_id).items():
                given = str(profile.get("provider") or name.partition(":")[0])
                provider = our_provider(given, context.config)
                add = partial(_add, context, agent_id, name, provider, profile)
                if await context.add_once(KIND, f"{name} for {agent_id}", add):
                    context.credentials.add((agent_id, provider.lower(), name))


async def _add(
    context: ImportContext, agent_id: str, name: str, provider: str, profile: Json
) -> str | None:
    kind, expires = profile.get("type") or profile.get("mode"), profile.get("expires")
    if kind not in ("api_key", "token", "oauth"):
        raise ClawError("only keys, tokens and sign-ins can be used here")
    address = ("models", "providers", provider, "baseUrl")
    base_url = value_at(context.config, *address)
    if value_at(context.host.config.value(resolved=False), *address) != base_url:
        raise ClawError(f"{provider} is another server here, which must not be sent this secret")
    if kind == "oauth" and provider in _SUBSCRIPTIONS and not base_url:
        raise ClawError(
            f"it is a sign-in to a {_SUBSCRIPTIONS[provider]} subscription, which the API does not "
            "take. Get an API key, and give it to `claw setup`."
        )
    expires_at = int(expires) if isinstance(expires, int | float) and expires > 0 else None
    if expires_at and expires_at <= context.host.clock.now_ms():
        raise ClawError("it has expired; add another with `claw auth`")
    if not await add_credential(
        context.host,
        agent_id,
        name,
        provider=provider,
        kind="api_key" if kind == "api_key" else "token",
        secret=context.resolver.secret(next(filter(None, map(profile.get, _SECRET_FIELDS)), None)),
        expires_at=expires_at,
        dry_run=context.dry_run,
    ):
        return None
    if kind == "oauth":
        why = (
            "it works once, so using it would sign upstream out; use `claw auth` before the expiry"
        )
        context.report.skip(KIND, f"the refresh token of {name}", why)
    return ""
