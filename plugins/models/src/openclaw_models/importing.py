"""Taking over a key or token from another program."""

from __future__ import annotations

import re
from typing import Literal

from openclaw import ClawError, Host
from openclaw_commons.roster import Roster
from openclaw_models.profiles import Profile, ProfileStore
from openclaw_models.servers import find_servers
from openclaw_models.settings import ModelSettings
from openclaw_models.subscriptions import require_usable


async def add_credential(
    host: Host,
    agent_id: str,
    name: str,
    *,
    provider: str,
    kind: Literal["api_key", "token"],
    secret: str,
    expires_at: int | None = None,
    dry_run: bool = False,
) -> bool:
    """Store it for the provider's present server, unless the agent has one of that name."""
    host.secrets.add(secret)
    servers = find_servers(host, host.config.get(ModelSettings).models.providers)
    if (server := servers.get(provider.lower())) is None:
        raise ClawError(f"there is no provider {provider!r}; declare it under models.providers")
    if server.problem:
        raise ClawError(server.problem)
    if not re.fullmatch(r"[!-~]+", secret):
        raise ClawError("a key or token is one word of ASCII, and this is not")
    require_usable(server, kind, secret)
    store = ProfileStore(host, host.config.get(Roster).home(host.paths, agent_id).agent_dir)
    if dry_run:
        await store.sync()
        return name not in store.profiles
    profile = Profile(
        type=kind,
        provider=server.id,
        origin=server.origin,
        secret=secret,
        added_at=host.clock.now_ms(),
        expires_at=expires_at,
    )
    async with store.editing() as profiles:
        return profiles.setdefault(name, profile) is profile
