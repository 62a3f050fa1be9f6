"""The `device.*` methods: pairing, tokens and sign-in codes."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Literal

from openclaw import ClawError, MethodCall, NoParams
from openclaw_client.api import PAIRING, missing_scopes
from openclaw_client.api import devices as wire
from openclaw_gateway.server.connections import OWNER, ClientConnection
from openclaw_gateway.server.device_store import RoleGrant
from openclaw_gateway.server.dispatch import connection_of
from openclaw_gateway.service import GATEWAY


async def list_devices(call: MethodCall, _: NoParams) -> wire.DeviceList:
    devices = call.host.services[GATEWAY].devices
    paired = tuple(device.describe() for device in devices.paired.values())
    return wire.DeviceList(pending=tuple(devices.pending()), paired=paired)


async def approve(call: MethodCall, params: wire.RequestRef) -> wire.DeviceApproved:
    devices = call.host.services[GATEWAY].devices
    request = devices.find_request(params.request_id)
    _require(call, request.scopes)
    saved = devices.pair(request, request.role, request.scopes, request.user_id)
    device = devices.paired[request.device_id].describe()
    _announce(call, request, "approved")
    await saved
    return wire.DeviceApproved(request_id=request.request_id, device=device)


async def reject(call: MethodCall, params: wire.RequestRef) -> wire.DeviceRejected:
    devices = call.host.services[GATEWAY].devices
    request = devices.find_request(params.request_id)
    devices.reject(request)
    _announce(call, request, "rejected")
    return wire.DeviceRejected(request_id=request.request_id, device_id=request.device_id)


async def remove(call: MethodCall, params: wire.DeviceRef) -> wire.DeviceRef:
    devices = call.host.services[GATEWAY].devices
    if params.device_id not in devices.paired:
        raise ClawError("unknown deviceId. `claw devices list` shows the paired devices")
    _require_unless_own(call, params.device_id, devices.paired[params.device_id].describe().scopes)
    await _disconnect(call, devices.remove(params.device_id), params, "device removed")
    return params


async def rotate(call: MethodCall, params: wire.TokenRotateParams) -> wire.TokenRotated:
    devices, grant = call.host.services[GATEWAY].devices, _grant(call, params)
    _require_unless_own(call, params.device_id, grant.scopes)
    scopes = grant.scopes if params.scopes is None else params.scopes
    if beyond := missing_scopes(grant.scopes, scopes):
        raise ClawError(f"the device was not approved for {beyond[0]}, and rotation adds no scope")
    saved = devices.rotate(params.device_id, grant, scopes)
    fresh = _grant(call, params)
    own = connection_of(call)
    is_own = (own.device_id, own.role, None) == (params.device_id, params.role, params.user_id)
    await _disconnect(call, saved, params, "device token rotated")
    return wire.TokenRotated(
        device_id=params.device_id,
        role=params.role,
        user_id=params.user_id,
        scopes=fresh.scopes,
        rotated_at_ms=fresh.rotated_at_ms or 0,
        token=devices.token(fresh) if is_own else None,
    )


async def revoke(call: MethodCall, params: wire.TokenRef) -> wire.TokenRevoked:
    grant = _grant(call, params)
    _require_unless_own(call, params.device_id, grant.scopes)
    saved = call.host.services[GATEWAY].devices.revoke(params.device_id, grant)
    await _disconnect(call, saved, params, "device token revoked")
    return wire.TokenRevoked(**vars(params), revoked_at_ms=call.host.clock.now_ms())


async def issue_code(call: MethodCall, params: wire.SignInCodeParams) -> wire.SignInCode:
    return call.host.services[GATEWAY].auth.codes.issue(params.role)


def _require(call: MethodCall, scopes: Iterable[str]) -> None:
    """Nobody grants, or takes away, more than they hold."""
    if beyond := missing_scopes(call.scopes, scopes):
        raise ClawError(f"missing scope: {beyond[0]}")


def _require_unless_own(call: MethodCall, device_id: str, scopes: Iterable[str]) -> None:
    if device_id != connection_of(call).device_id:
        _require(call, scopes)


def _grant(call: MethodCall, params: wire.TokenRef) -> RoleGrant:
    devices = call.host.services[GATEWAY].devices
    if grant := devices.grant(params.device_id, params.role, params.user_id):
        return grant
    raise ClawError(f"that device has no {params.role} token. See `claw devices list`")


def _announce(
    call: MethodCall, request: wire.PairingRequest, decision: Literal["approved", "rejected"]
) -> None:
    resolved = wire.PairingResolved(
        request_id=request.request_id,
        device_id=request.device_id,
        decision=decision,
        ts=call.host.clock.now_ms(),
    )
    call.host.services[GATEWAY].connections.broadcast("device.pair.resolved", resolved, PAIRING)


async def _disconnect(
    call: MethodCall, saved: Awaitable[None], whose: wire.DeviceRef, why: str
) -> None:
    """Close the sockets that have lost their access: the caller's own once it is answered."""
    connections, own = call.host.services[GATEWAY].connections, connection_of(call)

    def is_affected(connection: ClientConnection) -> bool:
        is_same_grant = not isinstance(whose, wire.TokenRef) or (
            connection.role == whose.role and connection.caller.account == (whose.user_id or OWNER)
        )
        return connection.device_id == whose.device_id and is_same_grant

    connections.dismiss(lambda each: each is not own and is_affected(each), why)
    try:
        await saved
    finally:
        if is_affected(own):
            asyncio.get_running_loop().call_soon(own.dismiss, why)
