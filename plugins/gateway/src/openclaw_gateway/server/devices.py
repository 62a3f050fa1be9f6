"""Paired devices, their tokens, and the requests that wait for approval.

Each change takes effect in memory at once, so no handshake can slip in between a decision and
its effect. It returns the write to the store, which must be the next thing awaited.
"""

import asyncio
import hashlib
import hmac
import secrets
from collections.abc import Awaitable, Iterable
from uuid import uuid4

from openclaw import ClawError, Clock, RpcError
from openclaw_client.api import DeviceDetails, PairingRequest, Role, identity, missing_scopes
from openclaw_gateway.extension_points import SignIn
from openclaw_gateway.server.device_store import DeviceRecord, DeviceStore, KeyCheck, RoleGrant

PENDING_MS = 300_000
MAX_PENDING = 100
PASSWORD_ROUNDS = 200_000


class DeviceRegistry:
    """Knows the paired devices and issues their tokens.

    A token is a keyed hash of its grant's random seed, and the key comes from the shared secret.
    So the store holds no token, a new secret voids them all, and a device that comes with
    the secret can be told its token again, which a stored digest would not allow.
    An account's token was not issued under the secret, and rests on its sign-in instead.
    """

    def __init__(self, store: DeviceStore, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._key = b""
        self._pending: dict[tuple[str, str], PairingRequest] = {}
        self.paired: dict[str, DeviceRecord] = {}

    async def load(self) -> None:
        self.paired = {device.device_id: device for device in await self._store.devices()}

    async def use_secret(self, secret: str, *, is_guessable: bool) -> None:
        """Issue tokens under this secret. Going back to an earlier one revives none."""
        await self._derive_key(secret, is_guessable)
        for device_id in list(self.paired):
            for grant in list(self.grants(device_id)):
                if grant.former_token and not grant.former_key:
                    await self.save_grant(device_id, grant.replace(former_key=self._key_mark))

    @property
    def _key_mark(self) -> str:
        return hashlib.sha256(self._key).hexdigest()

    async def _derive_key(self, secret: str, is_guessable: bool) -> None:
        def derive(salt: bytes) -> bytes:
            rounds = PASSWORD_ROUNDS if is_guessable else 1
            return hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), salt, rounds)

        self._key = secrets.token_bytes()  # No old token holds meanwhile, or if the disk fails.
        if known := await self._store.key_check():
            key = await asyncio.to_thread(derive, known.salt)
        if not known or hashlib.sha256(key).digest() != known.digest:
            key = await asyncio.to_thread(derive, salt := secrets.token_bytes())
            await self._store.save_key_check(KeyCheck(salt, hashlib.sha256(key).digest()))
        self._key = key

    def grant(self, device_id: str | None, role: Role, user: str | None = None) -> RoleGrant | None:
        device = self.paired.get(device_id or "")
        return device.grants.get(_grant_key(role, user)) if device else None

    def grants(self, device_id: str | None) -> Iterable[RoleGrant]:
        device = self.paired.get(device_id or "")
        return device.grants.values() if device else ()

    def token(self, grant: RoleGrant) -> str:
        key = grant.jwt_digest.encode() if grant.jwt_digest else self._key
        return identity.encode(hmac.digest(key, grant.seed.encode(), "sha256"))

    def expected_token(self, grant: RoleGrant, shown: Iterable[str | None]) -> str:
        """Return its token, or its former one if that is shown and still holds."""
        if grant.former_key == self._key_mark:
            for each in filter(None, shown):
                if token_digest(each) == grant.former_token:
                    return each
        return self.token(grant)

    def why_unpaired(
        self, details: DeviceDetails, role: Role, scopes: Iterable[str], user: str | None
    ) -> str | None:
        if (device := self.paired.get(details.device_id)) is None:
            return "not-paired"
        if _platform(device) != _platform(details):
            return "metadata-upgrade"
        if grant := device.grants.get(_grant_key(role, user)):
            return "scope-upgrade" if missing_scopes(grant.scopes, scopes) else None
        is_known = not user or any(each.user_id == user for each in device.grants.values())
        return "role-upgrade" if is_known else "not-paired"

    def pending(self) -> list[PairingRequest]:
        oldest = self._clock.now_ms() - PENDING_MS
        self._pending = {key: each for key, each in self._pending.items() if each.ts > oldest}
        return list(self._pending.values())

    def request_pairing(
        self, details: DeviceDetails, role: Role, scopes: tuple[str, ...], sign_in: SignIn | None
    ) -> tuple[PairingRequest, bool]:
        """Return the device's request, and whether it is new.

        A retry keeps its id. Asking for more gets a new one: an approval covers what was shown.
        """
        user = sign_in.user_id if sign_in else None
        key, now = (details.device_id, _grant_key(role, user)), self._clock.now_ms()
        # Counted for each account, so that none can keep out another's devices.
        is_full = sum(each.user_id == user for each in self.pending()) >= MAX_PENDING
        known = self._pending.get(key)
        is_retry = known and _platform(known) == _platform(details)
        if known and is_retry and not missing_scopes(known.scopes, scopes):
            self._pending[key] = known.replace(ts=now)
            return self._pending[key], False
        if is_full and not known:
            message = f"{MAX_PENDING} devices already wait for approval"
            raise RpcError(message, code="UNAVAILABLE", retry_after_ms=60_000)
        roles, shown = [role], {*scopes, *(known.scopes if known else ())}
        device = self.paired.get(details.device_id)
        if device and _platform(device) != _platform(details):  # All that it holds moves with it.
            roles += (other for other in device.describe().roles if other != role)
            shown.update(device.describe().scopes)
        self._pending[key] = PairingRequest(
            **vars(details),
            request_id=str(uuid4()),
            role=role,
            roles=tuple(roles),
            scopes=tuple(sorted(shown)),
            user_id=user,
            org_id=sign_in.org_id if sign_in else None,
            is_repair=details.device_id in self.paired,
            ts=now,
        )
        return self._pending[key], True

    def find_request(self, request_id: str) -> PairingRequest:
        for request in self.pending():
            if request.request_id == request_id:
                return request
        raise ClawError(
            "unknown requestId: it has expired or been replaced. `claw devices list` shows the rest"
        )

    def reject(self, request: PairingRequest) -> None:
        self._pending.pop((request.device_id, _grant_key(request.role, request.user_id)), None)

    def pair(
        self, details: DeviceDetails, role: Role, scopes: Iterable[str], user: str | None
    ) -> Awaitable[None]:
        now, name = self._clock.now_ms(), _grant_key(role, user)
        known = self.paired.get(details.device_id)
        grants = dict(known.grants) if known else {}
        grant = grants.get(name) or RoleGrant(role=role, user_id=user, scopes=(), created_at_ms=now)
        held = {*grant.scopes, *scopes} if role == "operator" else set()
        grants[name] = grant.replace(scopes=tuple(sorted(held)))
        # A request from another platform did not show what the device holds from now on.
        for key, other in list(self._pending.items()):
            is_outdated = key[1] == name or _platform(other) != _platform(details)
            if key[0] == details.device_id and is_outdated:
                del self._pending[key]
        created = known.created_at_ms if known else now
        return self._save(
            DeviceRecord(**vars(details), created_at_ms=created, approved_at_ms=now, grants=grants)
        )

    def rotate(self, device_id: str, grant: RoleGrant, scopes: Iterable[str]) -> Awaitable[None]:
        fresh = grant.replace(
            scopes=tuple(scopes), seed=secrets.token_hex(), rotated_at_ms=self._clock.now_ms()
        )
        return self.save_grant(device_id, fresh.replace(former_token=None, former_key=None))

    def save_grant(self, device_id: str, grant: RoleGrant) -> Awaitable[None]:
        device, name = self.paired[device_id], _grant_key(grant.role, grant.user_id)
        return self._save(device.replace(grants={**device.grants, name: grant}))

    def rename(self, device_id: str, name: str | None) -> Awaitable[None]:
        return self._save(self.paired[device_id].replace(display_name=name))

    def revoke(self, device_id: str, grant: RoleGrant) -> Awaitable[None]:
        device = self.paired[device_id]
        others = {name: each for name, each in device.grants.items() if each is not grant}
        return self._save(device.replace(grants=others))

    def remove(self, device_id: str) -> Awaitable[None]:
        del self.paired[device_id]
        self._pending = {key: each for key, each in self._pending.items() if key[0] != device_id}
        return self._store.delete(device_id)

    def _save(self, device: DeviceRecord) -> Awaitable[None]:
        self.paired[device.device_id] = device
        return self._store.save(device)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _grant_key(role: Role, user: str | None) -> str:
    return f"{role}/{user}" if user else role


def _platform(details: DeviceDetails) -> tuple[str, str]:
    return identity.fold_ascii(details.platform), identity.fold_ascii(details.device_family)
