"""Whose credential a handshake shows: the owner's or an account's."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, NamedTuple

from openclaw import Host, RpcError
from openclaw_gateway.protocol.frames import Credentials, Role
from openclaw_gateway.seams import ACCOUNTS, SignIn
from openclaw_gateway.server.auth import is_same, unauthorized
from openclaw_gateway.server.grants import Grant
from openclaw_gateway.server.peer import Peer

if TYPE_CHECKING:
    from openclaw_gateway.server.gateway import Gateway

CODE = "bootstrap-token"
JWT = "jwt"

_SPENT = {
    "operator": "this sign-in link has expired or been used; `claw dashboard` prints a new one",
    "node": "this code has expired or been used; `claw devices invite` prints a new one",
}


class Shown(NamedTuple):
    method: str
    sign_in: SignIn | None = None
    """None is the owner."""


async def judge(
    gateway: Gateway, peer: Peer, shown: Credentials, device_id: str | None, role: Role
) -> Shown:
    """An account's credential is never passed over for the owner's, whatever came along."""
    devices, auth = gateway.devices, gateway.auth
    held = next(
        (
            grant
            for grant in devices.grants(device_id)
            if grant.sign_in
            and grant.role == role
            and is_same(shown.device_token or shown.token, devices.token(grant))
        ),
        None,
    )
    if shown.jwt or held:
        auth.check_passage(peer)
        return await _judge_account(gateway.host, shown.jwt, held)
    if code := shown.bootstrap_token:
        auth.check_passage(peer)
        if device_id and auth.codes.redeem(code, role):
            return Shown(CODE)
        if not (shown.token or shown.password or shown.device_token):
            raise unauthorized("AUTH_BOOTSTRAP_TOKEN_INVALID", _SPENT[role])
    grant = devices.grant(device_id, role)
    expected = devices.expected_token(grant, (shown.device_token, shown.token)) if grant else None
    return Shown(await auth.check(peer, shown, expected))


def lapse(host: Host, sign_in: SignIn, role: Role) -> RpcError | None:
    """Return why a sign-in no longer admits. A node's outlives its token's expiry."""
    accounts = host.services.get(ACCOUNTS)
    if not accounts or not accounts.stands(sign_in):
        return unauthorized("AUTH_JWT_REVOKED", "the account's token was revoked")
    if role == "operator" and sign_in.expires_at_ms <= host.clock.now_ms():
        return unauthorized("AUTH_JWT_EXPIRED", "the account's token has expired")
    return None


def owner_org(host: Host) -> str | None:
    accounts = host.services.get(ACCOUNTS)
    return accounts.owner_org if accounts else None


def digest_of(jwt: str) -> str:
    return hashlib.sha256(jwt.strip().encode()).hexdigest()


async def _judge_account(host: Host, jwt: str | None, held: Grant | None) -> Shown:
    if (accounts := host.services.optional(ACCOUNTS, "accounts")) is None:
        raise unauthorized("AUTH_JWT_NOT_CONFIGURED", "this gateway's accounts plugin is off")
    await accounts.refresh()
    if jwt:
        try:
            return Shown(JWT, await accounts.verify(jwt.strip()))
        except RpcError:
            # A node may go on sending the token that it joined with, long after its expiry.
            if not held or held.jwt_digest != digest_of(jwt):
                raise
    assert held and held.sign_in
    if refusal := lapse(host, held.sign_in, held.role):
        raise refusal
    return Shown("device-token", held.sign_in)
