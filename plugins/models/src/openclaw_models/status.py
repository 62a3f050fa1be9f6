"""The status of each of an agent's credentials, for `claw auth list` and `claw doctor`."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal

from openclaw import Host, Value
from openclaw_models.credentials import AgentCredentials, Credential, CredentialKind
from openclaw_models.servers import ModelServer


class CredentialStatus(Value):
    """Whether a credential can be used and, if not, what to do. It holds no secret."""

    id: str
    provider: str
    type: CredentialKind
    state: Literal["ready", "cooling", "expired", "unused", "unusable"] = "ready"
    detail: str = ""
    fix: str = ""
    expires_at: int | None = None
    cooldown_until: int | None = None


def credential_statuses(
    host: Host, credentials: AgentCredentials, servers: Mapping[str, ModelServer]
) -> Iterator[CredentialStatus]:
    """Yield the stored credentials, and then those from the config and the environment."""
    now = host.clock.now_ms()
    for name, profile in credentials.store.profiles.items():
        server = servers.get(profile.provider)
        base = CredentialStatus(
            id=name, provider=profile.provider, type=profile.type, expires_at=profile.expires_at
        )
        if server and server.origin == profile.origin:
            yield _status(base, credentials, server, Credential.of(name, profile), now)
        else:
            yield base.replace(
                state="unused",
                detail=f"it was given for {profile.origin}, where {profile.provider} no longer is",
                fix=f"Add it again for the new address, or run `claw auth remove {name}`.",
            )
    for server in servers.values():
        for key in (each for each in credentials.all_for(server) if each.kind in ("config", "env")):
            detail = f"from {server.key_variable or f'models.providers.{server.id}.apiKey'}"
            base = CredentialStatus(id=key.id, provider=server.id, type=key.kind, detail=detail)
            yield _status(base, credentials, server, key, now)


def _status(
    base: CredentialStatus,
    credentials: AgentCredentials,
    server: ModelServer,
    credential: Credential,
    now: int,
) -> CredentialStatus:
    profile = credentials.store.profiles.get(credential.id)
    if unusable := credential.why_unusable(server):
        return base.replace(state="unusable", detail=unusable.reason, fix=unusable.fix)
    if profile and not profile.refresh and (end := base.expires_at) and end <= now:
        fix = profile.how_to_replace(credential.id)
        return base.replace(state="expired", detail=f"since {_local_time(end)}", fix=fix)
    if credential not in credentials.candidates(server):
        return base.replace(
            state="unused",
            detail=f"auth.order.{server.id} leaves it out",
            fix=f"Add {credential.id} to auth.order.{server.id} to use it.",
        )
    if not (cooldown := credentials.cooldowns.longest(credential.identity)):
        return base
    fix = "It recovers by itself. A fallback model bridges such gaps."
    if cooldown.reason == "billing":
        fix = f"Add credit to the account with {server.label}, or use another key."
    elif cooldown.reason == "auth":
        source = base.detail.removeprefix("from ")
        fix = profile.how_to_replace(credential.id) if profile else f"Put a new key in {source}."
    scope = f" on {cooldown.model}" if cooldown.model else ""
    return base.replace(
        state="cooling",
        detail=f"until {_local_time(cooldown.until)} ({cooldown.reason.replace('_', ' ')}{scope})",
        fix=fix,
        cooldown_until=cooldown.until,
    )


def _local_time(epoch_ms: int) -> str:
    return f"{datetime.fromtimestamp(epoch_ms / 1000, UTC).astimezone():%Y-%m-%d %H:%M:%S}"
