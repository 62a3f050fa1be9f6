"""Pairing and device tokens."""

from typing import Literal

from pydantic import Field

from openclaw import Value
from openclaw_client.protocol.frames import Role


class DeviceDetails(Value):
    device_id: str
    public_key: str
    display_name: str | None = None
    platform: str
    device_family: str | None = None
    client_id: str
    client_mode: str
    remote_ip: str | None = None


class PairingRequest(DeviceDetails):
    request_id: str
    role: Role
    roles: tuple[Role, ...]
    scopes: tuple[str, ...]
    user_id: str | None = None
    """The account that it signed in with. None is the owner."""
    org_id: str | None = None
    silent: bool = False
    is_repair: bool
    ts: int


class PairingResolved(Value):
    request_id: str
    device_id: str
    decision: Literal["approved", "rejected"]
    ts: int


class TokenSummary(Value):
    role: Role
    user_id: str | None = None
    """The account that it acts as. None is the owner."""
    scopes: tuple[str, ...]
    created_at_ms: int
    rotated_at_ms: int | None = None


class PairedDevice(DeviceDetails):
    role: Role | None = None
    roles: tuple[Role, ...]
    scopes: tuple[str, ...]
    created_at_ms: int
    approved_at_ms: int
    tokens: tuple[TokenSummary, ...]


class DeviceList(Value):
    pending: tuple[PairingRequest, ...]
    paired: tuple[PairedDevice, ...]


class RequestRef(Value):
    request_id: str = Field(max_length=256)


class DeviceRef(Value):
    device_id: str = Field(max_length=256)


class DeviceApproved(Value):
    request_id: str
    device: PairedDevice


class DeviceRejected(Value):
    request_id: str
    device_id: str


class TokenRef(DeviceRef):
    role: Role
    user_id: str | None = Field(default=None, max_length=256)


class TokenRotateParams(TokenRef):
    scopes: tuple[str, ...] | None = None


class TokenRotated(TokenRef):
    scopes: tuple[str, ...]
    rotated_at_ms: int
    token: str | None = Field(default=None, repr=False)
    """Only for a device that rotates its own."""


class TokenRevoked(TokenRef):
    revoked_at_ms: int


class SignInCodeParams(Value):
    role: Role = "operator"
    """The only role that the code admits."""


class SignInCode(Value):
    """Sent as `auth.bootstrapToken`, it pairs one device as the owner."""

    code: str = Field(repr=False)
    expires_at_ms: int
    has_page: bool
    """Whether the gateway serves a page at `/`, which takes the code as `#code=`."""
