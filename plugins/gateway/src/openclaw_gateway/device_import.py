"""Import another program's paired devices, while no gateway runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from openclaw import ClawError, Host
from openclaw_client.api import DeviceDetails, Role, identity
from openclaw_gateway.server.device_store import has_device_store, open_device_store
from openclaw_gateway.server.devices import DeviceRegistry, token_digest


@dataclass(frozen=True)
class FormerGrant:
    """A role that a device held with the other program."""

    role: Role
    scopes: Sequence[str] = ()
    token: str | None = field(default=None, repr=False)
    """It admits the device until the token is rotated or the shared secret changes."""


async def add_device(
    host: Host, details: DeviceDetails, grants: Sequence[FormerGrant], *, dry_run: bool = False
) -> bool:
    """Pair it as the owner's. Return False if it is known here, whatever it was approved for."""
    try:
        key = identity.read_public_key(details.public_key)
    except ValueError:
        raise ClawError("its public key is damaged") from None
    if identity.device_id(key) != details.device_id:
        raise ClawError("its id is not that of its public key")
    details = details.replace(public_key=identity.encode(key))
    if dry_run and not await has_device_store(host):
        return True
    async with open_device_store(host) as store:
        devices = DeviceRegistry(store, host.clock)
        await devices.load()
        if details.device_id in devices.paired:
            return False
        for former in () if dry_run else grants:
            await devices.pair(details, former.role, former.scopes, None)
            if former.token and (grant := devices.grant(details.device_id, former.role)):
                digest = token_digest(former.token)
                await devices.save_grant(details.device_id, grant.replace(former_token=digest))
    return True
