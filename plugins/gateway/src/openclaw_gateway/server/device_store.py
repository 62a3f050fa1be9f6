"""What is stored of paired devices, and the SQLite store that holds it."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from pydantic import Field

from openclaw import Host
from openclaw_client.api import DeviceDetails, PairedDevice
from openclaw_client.api import devices as wire
from openclaw_commons.database import Database
from openclaw_gateway.extension_points import SignIn

_FILE = "devices.sqlite"
MIGRATIONS = (
    """
    CREATE TABLE devices (id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE token_key (only INTEGER PRIMARY KEY, salt BLOB NOT NULL, digest BLOB NOT NULL)
    """,
)


class RoleGrant(wire.TokenSummary):
    """A role that a device was approved for, as the owner or as one account."""

    seed: str = Field(default_factory=secrets.token_hex, repr=False)
    sign_in: SignIn | None = None
    """The account's latest. The device token lasts no longer than it does."""
    jwt_digest: str | None = None
    former_token: str | None = Field(default=None, repr=False)
    """The digest of the token that it had from another gateway, before it was imported."""
    former_key: str | None = None
    """Marks the key that was first in force after the import. That token lasts as long as it."""


class DeviceRecord(DeviceDetails):
    """A paired device, with its grants by role or by `role/user`."""

    created_at_ms: int
    approved_at_ms: int
    grants: dict[str, RoleGrant]

    def describe(self) -> PairedDevice:
        grants = self.grants.values()
        roles = tuple(dict.fromkeys(grant.role for grant in grants))
        return PairedDevice(
            **vars(self),
            role=next(iter(roles), None),
            roles=roles,
            scopes=tuple(sorted({scope for grant in grants for scope in grant.scopes})),
            tokens=tuple(wire.TokenSummary(**vars(grant)) for grant in grants),
        )


class KeyCheck(NamedTuple):
    """What recognises the key of device tokens, which is itself never stored."""

    salt: bytes
    digest: bytes


class DeviceStore:
    """Stores devices. Writes apply in the order of their calls, and are durable on return."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def devices(self) -> list[DeviceRecord]:
        rows = await self._database.query("SELECT record FROM devices")
        return [DeviceRecord.model_validate_json(row["record"]) for row in rows]

    async def save(self, device: DeviceRecord) -> None:
        record = device.model_dump_json(exclude_none=True)
        await self._database.execute("REPLACE INTO devices VALUES (?, ?)", device.device_id, record)

    async def delete(self, device_id: str) -> None:
        await self._database.execute("DELETE FROM devices WHERE id = ?", device_id)

    async def key_check(self) -> KeyCheck | None:
        rows = await self._database.query("SELECT salt, digest FROM token_key")
        return KeyCheck(*rows[0]) if rows else None

    async def save_key_check(self, check: KeyCheck) -> None:
        await self._database.execute("REPLACE INTO token_key VALUES (1, ?, ?)", *check)


@asynccontextmanager
async def open_device_store(host: Host) -> AsyncIterator[DeviceStore]:
    """Open the store, and create it if need be. No other code chooses or makes one."""
    async with Database(host.paths.data / _FILE, MIGRATIONS) as database:
        yield DeviceStore(database)


async def has_device_store(host: Host) -> bool:
    return await asyncio.to_thread((host.paths.data / _FILE).exists)
