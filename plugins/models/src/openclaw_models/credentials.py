"""One agent's credentials from every source, and the order in which they are tried."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Literal

from openclaw import ClawError, Endpoint, Host, ModelError, lazy_imports
from openclaw_models.cooldowns import Cooldowns
from openclaw_models.profiles import AuthProfile, ProfileStore
from openclaw_models.servers import ModelServer
from openclaw_models.settings import ModelSettings
from openclaw_models.subscriptions import UnusableReason, why_unusable

with lazy_imports():
    from openclaw_models import oauth  # It imports aiohttp.

MAX_SESSIONS = 10_000
RENEW_EARLY_MS = 60_000
CLOSE_SECONDS = 5.0

CredentialKind = Literal["oauth", "token", "api_key", "config", "env", "none"]

_RANKS: dict[str, int] = {"oauth": 0, "token": 1, "api_key": 1, "config": 2, "env": 2, "none": 2}


@dataclass(frozen=True)
class Credential:
    """A secret from a stored profile, the config or the environment, or the lack of one."""

    id: str
    kind: CredentialKind
    identity: str
    """Changes when the secret is replaced, so that a new key inherits no cooldown."""
    secret: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, name: str, profile: AuthProfile) -> Credential:
        return cls(name, profile.type, f"{name}#{profile.added_at}", profile.secret)

    def why_unusable(self, server: ModelServer) -> UnusableReason | None:
        return why_unusable(server, self.kind, self.secret or "")


class AgentCredentials:
    """Chooses among one agent's credentials, and renews its OAuth tokens."""

    def __init__(self, host: Host, folder: Path) -> None:
        self.store = ProfileStore(host, folder)
        self.cooldowns = Cooldowns(host, folder)
        self._host = host
        self._pins: OrderedDict[tuple[str, str], str] = OrderedDict()
        self._last_use: dict[str, int] = {}
        self._renewals: dict[str, asyncio.Task[AuthProfile | ModelError]] = {}

    def usable_for(self, server: ModelServer) -> list[Credential]:
        """Return the credentials for this server that it would accept."""
        return [each for each in self.all_for(server) if not each.why_unusable(server)]

    def all_for(self, server: ModelServer) -> list[Credential]:
        """Return the credentials for this server, also those that it would not accept."""
        found = [
            Credential.of(name, profile)
            for name, profile in self.store.profiles.items()
            if profile.provider == server.id and profile.origin == server.origin
        ]
        if server.key:
            kind: CredentialKind = "env" if server.key_variable else "config"
            name = f"{server.id}:{kind}"
            digest = sha256(server.key.encode(errors="replace")).hexdigest()[:8]
            found.append(Credential(name, kind, f"{name}#{digest}", server.key))
        return found

    def candidates(self, server: ModelServer, session: str | None = None) -> list[Credential]:
        """Return the credentials to try, best first, whether or not they are cooling down."""
        found = self.usable_for(server)
        if not found and not server.needs_key:
            return [Credential(f"{server.id}:none", "none", f"{server.id}:none")]
        if order := self._host.config.get(ModelSettings).auth.order.get(server.id):
            found = sorted((c for c in found if c.id in order), key=lambda c: order.index(c.id))
        else:
            found.sort(key=lambda c: (_RANKS[c.kind], self._last_use.get(c.id, 0)))
        pinned = self._pins.get((session or "", server.id))
        return sorted(found, key=lambda each: each.id != pinned)

    def why_no_candidates(self, server: ModelServer) -> tuple[str, str]:
        """Return why there are no candidates, and what to do about it."""
        if usable := self.usable_for(server):
            names = ", ".join(each.id for each in usable)
            fix = f"Put one of these in it: {names}."
            return f"auth.order.{server.id} names no credential.", fix
        if self.store.problem:
            return self.store.problem, ""
        for each in self.all_for(server):
            if unusable := each.why_unusable(server):
                return f"{each.id} is unusable: {unusable.reason}.", unusable.fix
        return f"{server.id} has no credential.", server.how_to_sign_in

    def require_candidates(
        self, server: ModelServer, session: str | None = None
    ) -> list[Credential]:
        if found := self.candidates(server, session):
            return found
        raise ModelError("auth", " ".join(self.why_no_candidates(server)).strip())

    def record_use(self, credential: Credential) -> None:
        self._last_use[credential.id] = max(self._last_use.values(), default=0) + 1

    def pin(self, session: str, provider: str, credential: Credential | None) -> None:
        """Keep a session on one credential, since prompt caches belong to an account."""
        self._pins.pop((session, provider), None)
        if credential:
            self._pins[session, provider] = credential.id
        if len(self._pins) > MAX_SESSIONS:
            self._pins.popitem(last=False)

    async def endpoint(
        self, server: ModelServer, credential: Credential | None = None, refused: str | None = None
    ) -> Endpoint:
        """Return the server's address with a credential, by default the best one.

        An OAuth token that is about to expire, or that was `refused`, is renewed first.
        """
        credential = credential or self.require_candidates(server)[0]
        profile = self.store.profiles.get(credential.id)
        if profile is None or credential.kind not in ("oauth", "token"):
            return server.endpoint(credential.secret)
        was_refused = profile.secret == refused
        if profile.refresh and (was_refused or self._expires_within(profile, RENEW_EARLY_MS)):
            renewed = await asyncio.shield(self._renewal(credential.id, profile))
            if isinstance(renewed, AuthProfile):
                profile = renewed
            elif was_refused or self._expires_within(profile, 0):
                raise ModelError(renewed.kind, str(renewed))
        elif self._expires_within(profile, 0):
            raise ModelError(
                "auth", f"{credential.id} has expired. {profile.how_to_replace(credential.id)}"
            )
        return server.endpoint(profile.secret, is_token=True)

    async def aclose(self) -> None:
        if self._renewals:
            await asyncio.wait(self._renewals.values(), timeout=CLOSE_SECONDS)
        for renewal in self._renewals.values():
            renewal.cancel()

    def _expires_within(self, profile: AuthProfile, margin_ms: int) -> bool:
        expiry = profile.expires_at
        return expiry is not None and expiry <= self._host.clock.now_ms() + margin_ms

    def _renewal(self, name: str, stale: AuthProfile) -> asyncio.Task[AuthProfile | ModelError]:
        # A refresh token works once, so its exchange is shared, and outlives an aborted run.
        if name not in self._renewals:
            task = self._renewals[name] = self._host.tasks.spawn(name, self._renew(name, stale))
            task.add_done_callback(lambda _: self._renewals.pop(name))
        return self._renewals[name]

    async def _renew(self, name: str, stale: AuthProfile) -> AuthProfile | ModelError:
        try:
            async with self.store.editing() as profiles:
                profile = profiles.get(name)
                if profile is None or profile.origin != stale.origin:
                    raise ModelError("auth", "it was removed.")
                if profile == stale:  # Otherwise another process has renewed it meanwhile.
                    profile = profiles[name] = await oauth.refresh(self._host, profile)
        except ClawError as error:
            kind = error.kind if isinstance(error, ModelError) else "invalid"
            fix = f" {stale.how_to_replace(name)}" if kind == "auth" else ""
            return ModelError(kind, f"{name} could not be renewed: {error}{fix}")
        return profile
