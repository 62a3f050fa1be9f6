"""Decide on a `connect` request: protocol, origin, device, credential, then pairing."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from openclaw import Caller, Host, RpcError
from openclaw_client.api import (
    ADMIN,
    APPROVALS,
    PAIRING,
    READ,
    WRITE,
    ConnectParams,
    DeviceDetails,
    NodeProfile,
    Role,
    allows,
    frames,
    identity,
)
from openclaw_gateway.extension_points import SignIn
from openclaw_gateway.server.accounts import check_account, owner_org, sign_in_error
from openclaw_gateway.server.auth import Authenticator
from openclaw_gateway.server.client_socket import ClientSocket
from openclaw_gateway.server.connections import OWNER, ClientConnection, ConnectionRegistry
from openclaw_gateway.server.credentials import digest_of, is_same, unauthorized
from openclaw_gateway.server.devices import DeviceRegistry
from openclaw_gateway.server.request_source import RequestSource

log = logging.getLogger(__name__)

SIGNATURE_SKEW_MS = 120_000

_WEB_CLIENTS = ("webchat", "webchat-ui", "openclaw-control-ui")
_ACCOUNT_SCOPES = (READ, WRITE, APPROVALS)
# The methods that rest neither on a proxy's word nor on an earlier pairing.
_DIRECT_METHODS = ("token", "password", "none", "socket", "jwt")
_CODE_SPENT = {
    "operator": "this sign-in link has expired or been used; `claw dashboard` prints a new one",
    "node": "this code has expired or been used; `claw devices invite` prints a new one",
}
_WHY_UNPAIRED = {
    "not-paired": "device is not approved yet",
    "role-upgrade": "device asks for a new role",
    "scope-upgrade": "device asks for more scopes",
    "metadata-upgrade": "device's platform has changed",
}


class _Access(NamedTuple):
    role: Role
    scopes: tuple[str, ...]
    method: str
    sign_in: SignIn | None  # None is the owner.


@dataclass
class ClientAdmission:
    """Turns a `connect` request into a connection with its `Caller`, or refuses it."""

    host: Host
    auth: Authenticator
    devices: DeviceRegistry
    connections: ConnectionRegistry

    async def admit(
        self, source: RequestSource, params: ConnectParams, nonce: str, socket: ClientSocket
    ) -> ClientConnection:
        """Return the connection, which must be registered before the next `await`."""
        host, settings, now = self.host, self.auth.settings, self.host.clock.now_ms()
        protocol = _agree_on_protocol(params)
        is_web = params.client.id in _WEB_CLIENTS or params.client.mode == "webchat"
        if source.is_foreign_page or (is_web and source.origin is None):
            raise RpcError(
                "origin not allowed: list it in gateway.controlUi.allowedOrigins",
                details={"code": "CONTROL_UI_ORIGIN_NOT_ALLOWED", "reason": "origin not allowed"},
            )
        device = _identify(params, params.device, nonce, now, source) if params.device else None
        device_id = device.device_id if device else None
        role: Role = "node" if params.role == "node" else "operator"
        method, sign_in = await self._authenticate(source, params.auth, device_id, role)
        scopes = params.scopes if role == "operator" else ()
        if sign_in:
            scopes = tuple(each for each in _ACCOUNT_SCOPES if each in scopes or ADMIN in scopes)

        is_trusted = source.is_local and method in _DIRECT_METHODS
        is_local_program = is_trusted and source.origin is None and role == "operator"
        if device:
            access = _Access(role, scopes, method, sign_in)
            silently = is_trusted and (is_web or source.origin is None)
            await self._pair(device, access, params.auth.jwt, silently=silently)
        elif sign_in or not (is_local_program and settings.auth.allow_local_without_device):
            raise RpcError(
                "device identity required; gateway.auth.allowLocalWithoutDevice admits a local "
                "operator without one",
                code="NOT_PAIRED",
                details={"code": "DEVICE_IDENTITY_REQUIRED"},
            )

        if self.auth.settings != settings or self.connections.is_stopping:
            raise RpcError("the gateway changed meanwhile", code="UNAVAILABLE", retry_after_ms=500)
        if sign_in and (error := sign_in_error(host, sign_in, role)):
            raise error
        channel = "webchat" if is_web else "cli" if params.client.mode == "cli" else "gateway"
        return ClientConnection(
            socket=socket,
            protocol=protocol,
            client=params.client,
            role=role,
            scopes=frozenset(scopes),
            caps=frozenset(params.caps),
            commands=params.commands,
            profile=params.node or NodeProfile(),
            caller=Caller(
                user_id=sign_in.user_id if sign_in else OWNER,
                org_id=sign_in.org_id if sign_in else owner_org(host),
                is_owner=not sign_in,
                has_account=bool(sign_in),
                source_channel="node" if role == "node" else channel,
                may_approve=role == "node" or allows(scopes, APPROVALS),
                may_manage=role == "node" or bool(sign_in) or allows(scopes, ADMIN),
            ),
            sign_in=sign_in,
            auth_method=method,
            came_through_proxy=self.auth.check_proxy(source),
            device_id=device_id,
            address=source.remote_ip,
            connected_at=now,
            listed_origin=None if source.is_own_page else source.origin,
        )

    async def _authenticate(
        self, source: RequestSource, given: frames.Credentials, device_id: str | None, role: Role
    ) -> tuple[str, SignIn | None]:
        """Return the method and the account. An account's credential wins over the owner's."""
        devices, auth, token = self.devices, self.auth, given.device_token or given.token
        of_accounts = (g for g in devices.grants(device_id) if g.sign_in and g.role == role)
        held = next((each for each in of_accounts if is_same(token, devices.token(each))), None)
        if given.jwt or held:
            auth.check_proxy(source)
            return await check_account(self.host, given.jwt, held)
        if code := given.bootstrap_token:
            auth.check_proxy(source)
            if device_id and auth.codes.redeem(code, role):
                return "bootstrap-token", None
            if not (token or given.password):
                raise unauthorized("AUTH_BOOTSTRAP_TOKEN_INVALID", _CODE_SPENT[role])
        grant, tokens = devices.grant(device_id, role), (given.device_token, given.token)
        expected = devices.expected_token(grant, tokens) if grant else None
        return await auth.check(source, given, expected), None

    async def _pair(
        self, device: DeviceDetails, access: _Access, jwt: str | None, *, silently: bool
    ) -> None:
        """Return with the device paired, or raise `RpcError`."""
        devices, id, (role, scopes, method, sign_in) = self.devices, device.device_id, access
        user = sign_in.user_id if sign_in else None
        reason = devices.why_unpaired(device, role, scopes, user)
        if method == "bootstrap-token":
            await devices.pair(device, role, (ADMIN, PAIRING, *_ACCOUNT_SCOPES), None)
        elif silently and reason and reason != "metadata-upgrade":
            await devices.pair(device, role, scopes, user)
        if jwt and method == "jwt":
            grant, digest = devices.grant(id, role, user), digest_of(jwt)
            if grant and (grant.sign_in, grant.jwt_digest) != (sign_in, digest):
                await devices.save_grant(id, grant.replace(sign_in=sign_in, jwt_digest=digest))
        is_known_node = role == "node" and not devices.why_unpaired(device, role, scopes, user)
        if is_known_node and devices.paired[id].display_name != device.display_name:
            await devices.rename(id, device.display_name)
        # Asked anew, since access may have been withdrawn during a write.
        if reason := devices.why_unpaired(device, role, scopes, user):
            raise self._request_approval(device, access, reason)

    def _request_approval(self, device: DeviceDetails, access: _Access, reason: str) -> RpcError:
        role, scopes, _, sign_in = access
        request, is_new = self.devices.request_pairing(device, role, scopes, sign_in)
        command = f"claw devices approve {request.request_id}"
        if is_new:
            name = device.display_name or device.client_id
            wanted = f"{role} for {request.user_id}" if request.user_id else role
            log.warning("device %r asks to pair as %s. To let it in: %s", name, wanted, command)
            self.connections.broadcast("device.pair.requested", request, PAIRING)
        details: dict[str, object] = {
            "code": "PAIRING_REQUIRED",
            "reason": reason,
            "requestId": request.request_id,
            "remediationHint": f"On the gateway's machine, run: {command}",
            "deviceId": device.device_id,
            "requestedRole": role,
            "requestedScopes": scopes,
        }
        if reason != "not-paired":
            grants = self.devices.grants(device.device_id)
            own = [grant for grant in grants if grant.user_id == request.user_id]
            details["approvedRoles"] = [grant.role for grant in own]
            details["approvedScopes"] = sorted({scope for grant in own for scope in grant.scopes})
        # Clients parse this form out of the close reason.
        message = f"pairing required: {_WHY_UNPAIRED[reason]} (requestId: {request.request_id})"
        return RpcError(message, code="NOT_PAIRED", details=details)


def _agree_on_protocol(params: ConnectParams) -> int:
    offered = range(params.min_protocol, params.max_protocol + 1)
    if common := [each for each in frames.PROTOCOLS if each in offered]:
        return max(common)
    details = {
        "code": "PROTOCOL_MISMATCH",
        "expectedProtocol": max(frames.PROTOCOLS),
        "clientMinProtocol": params.min_protocol,
        "clientMaxProtocol": params.max_protocol,
    }
    raise RpcError("protocol mismatch", details=details)


def _identify(
    params: ConnectParams, proof: frames.DeviceProof, nonce: str, now: int, source: RequestSource
) -> DeviceDetails:
    def refusal(code: str, reason: str, message: str) -> RpcError:
        return RpcError(message, details={"code": f"DEVICE_AUTH_{code}", "reason": reason})

    try:
        key = identity.read_public_key(proof.public_key)
    except ValueError:
        message = "device public key invalid"
        raise refusal("PUBLIC_KEY_INVALID", "device-public-key", message) from None
    if identity.device_id(key) != proof.id:
        raise refusal("DEVICE_ID_MISMATCH", "device-id-mismatch", "device identity mismatch")
    if abs(now - proof.signed_at) > SIGNATURE_SKEW_MS:
        message = "device signature expired; check both machines' clocks"
        raise refusal("SIGNATURE_EXPIRED", "device-signature-stale", message)
    if not proof.nonce.strip():
        raise refusal("NONCE_REQUIRED", "device-nonce-missing", "device nonce required")
    if proof.nonce.strip() != nonce:
        raise refusal("NONCE_MISMATCH", "device-nonce-mismatch", "device nonce mismatch")
    if not identity.is_signed(params, proof, key):
        raise refusal("SIGNATURE_INVALID", "device-signature", "device signature invalid")
    client = params.client
    return DeviceDetails(
        device_id=proof.id,
        public_key=identity.encode(key),
        display_name=client.display_name,
        platform=client.platform,
        device_family=client.device_family,
        client_id=client.id,
        client_mode=client.mode,
        remote_ip=source.remote_ip,
    )
