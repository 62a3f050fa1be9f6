"""How each of an agent's credentials stands, for `claw auth list` and `claw doctor`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal

from openclaw import Host, Value
from openclaw_models.keyring import Credential, Keyring, Kind, how_to_replace, stored
from openclaw_models.servers import Server
from openclaw_models.subscriptions import why_unusable


class Standing(Value):
    id: str
    provider: str
    type: Kind
    state: Literal["ready", "cooling", "expired", "unused", "unusable"] = "ready"
    detail: str = ""
    fix: str = ""
    expires_at: int | None = None
    cooldown_until: int | None = None


def standings(host: Host, keyring: Keyring, servers: Mapping[str, Server]) -> Iterator[Standing]:
    for name, profile in keyring.store.profiles.items():
        server = servers.get(profile.provider)
        base = Standing(
            id=name, provider=profile.provider, type=profile.type, expires_at=profile.expires_at
        )
        if server is None or server.origin != profile.origin:
            yield base.replace(
                state="unused",
                detail=f"it was given for {profile.origin}, where {profile.provider} no longer is",
                fix=f"Add it again for the new address, or run `claw auth remove {name}`.",
            )
        elif unusable := why_unusable(server, profile.type, profile.secret):
            yield base.replace(state="unusable", detail=unusable.reason, fix=unusable.fix)
        elif not profile.refresh and (end := profile.expires_at) and end <= host.clock.now_ms():
            detail = f"since {_local_time(end)}"
            yield base.replace(state="expired", detail=detail, fix=how_to_replace(name, profile))
        else:
            yield _in_use(base, keyring, server, stored(name, profile))
    for server in servers.values():
        for credential in keyring.given(server):
            if credential.kind in ("config", "env"):
                source = server.key_variable or f"models.providers.{server.id}.apiKey"
                base = Standing(
                    id=credential.id,
                    provider=server.id,
                    type=credential.kind,
                    detail=f"from {source}",
                )
                if unusable := why_unusable(server, credential.kind, credential.secret or ""):
                    yield base.replace(state="unusable", detail=unusable.reason, fix=unusable.fix)
                else:
                    yield _in_use(base, keyring, server, credential)


def _in_use(base: Standing, keyring: Keyring, server: Server, credential: Credential) -> Standing:
    if credential not in keyring.candidates(server):
        return base.replace(
            state="unused",
            detail=f"auth.order.{server.id} leaves it out",
            fix=f"Add {credential.id} to auth.order.{server.id} to use it.",
        )
    if not (rest := keyring.cooldowns.longest(credential.identity)):
        return base
    fix = "It recovers by itself. A fallback model bridges such gaps."
    if rest.reason == "billing":
        fix = f"Add credit to the account with {server.label}, or use another key."
    elif rest.reason == "auth":
        profile = keyring.store.profiles.get(credential.id)
        source = base.detail.removeprefix("from ")
        fix = how_to_replace(credential.id, profile) if profile else f"Put a new key in {source}."
    scope = f" on {rest.model}" if rest.model else ""
    return base.replace(
        state="cooling",
        detail=f"until {_local_time(rest.until)} ({rest.reason.replace('_', ' ')}{scope})",
        fix=fix,
        cooldown_until=rest.until,
    )


def _local_time(epoch_ms: int) -> str:
    return f"{datetime.fromtimestamp(epoch_ms / 1000, UTC).astimezone():%Y-%m-%d %H:%M:%S}"
