"""Check an account's credentials, through the plugin that offers `ACCOUNTS`."""

from openclaw import Host, RpcError
from openclaw_client.api import Role
from openclaw_gateway.extension_points import ACCOUNTS, SignIn
from openclaw_gateway.server.connections import ConnectionRegistry
from openclaw_gateway.server.credentials import digest_of, unauthorized
from openclaw_gateway.server.device_store import RoleGrant


async def check_account(host: Host, jwt: str | None, grant: RoleGrant | None) -> tuple[str, SignIn]:
    """Return the method and the sign-in, from a JWT or the grant whose device token was given."""
    if (accounts := host.services.optional(ACCOUNTS, "accounts")) is None:
        raise unauthorized("AUTH_JWT_NOT_CONFIGURED", "this gateway's accounts plugin is off")
    await accounts.refresh()
    if jwt:
        try:
            return "jwt", await accounts.verify(jwt.strip())
        except RpcError:
            # A node may go on sending the token that it joined with, long after its expiry.
            if not grant or grant.jwt_digest != digest_of(jwt):
                raise
    assert grant and grant.sign_in
    if error := sign_in_error(host, grant.sign_in, grant.role):
        raise error
    return "device-token", grant.sign_in


def sign_in_error(host: Host, sign_in: SignIn, role: Role) -> RpcError | None:
    """Return why a sign-in is not valid any more. A node's outlives its token's expiry."""
    accounts = host.services.get(ACCOUNTS)
    if not accounts or not accounts.stands(sign_in):
        return unauthorized("AUTH_JWT_REVOKED", "the account's token was revoked")
    if role == "operator" and sign_in.expires_at_ms <= host.clock.now_ms():
        return unauthorized("AUTH_JWT_EXPIRED", "the account's token has expired")
    return None


def owner_org(host: Host) -> str | None:
    accounts = host.services.get(ACCOUNTS)
    return accounts.owner_org if accounts else None


def recheck_accounts(host: Host, connections: ConnectionRegistry) -> None:
    """Close the connections that would not be admitted as they are."""
    org = owner_org(host)
    for each in connections.all:
        if not each.sign_in:
            if each.caller.org_id != org:
                each.dismiss("the owner's organisation changed")
        elif error := sign_in_error(host, each.sign_in, each.role):
            each.dismiss(str(error))
