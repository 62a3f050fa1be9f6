"""What a client needs to know to connect."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

import aiohttp

from openclaw import ClawError
from openclaw_client import VERSION
from openclaw_client.identity import DeviceIdentity
from openclaw_client.plaintext import is_plaintext_allowed
from openclaw_client.protocol.frames import PROTOCOLS, ClientInfo, NodeProfile, Role
from openclaw_client.protocol.scopes import ADMIN
from openclaw_client.settings import fingerprint


def _this_client() -> ClientInfo:
    return ClientInfo(id="gateway-client", version=VERSION, platform=sys.platform, mode="backend")


@dataclass(frozen=True, kw_only=True)
class ClientOptions:
    """Where to connect, as whom, and for what."""

    url: str
    identity: DeviceIdentity | None
    token: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    device_token: str | None = field(default=None, repr=False)
    jwt: str | None = field(default=None, repr=False)
    tls_fingerprint: str | None = None
    """Accept this certificate alone, whoever signed it."""
    role: Role = "operator"
    scopes: tuple[str, ...] = (ADMIN,)
    caps: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    node: NodeProfile | None = None
    protocols: tuple[int, ...] = PROTOCOLS
    client: ClientInfo = field(default_factory=_this_client)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    code: str | None = field(default=None, repr=False)
    """A one-time code from `device.code.issue`, in place of the secret."""
    allow_plaintext: bool = field(default_factory=lambda: is_plaintext_allowed(os.environ))
    """Use `ws://` with another machine, which shows everything to the network between."""

    @property
    def pin(self) -> aiohttp.Fingerprint | None:
        if not self.tls_fingerprint:
            return None
        if not self.url.startswith("wss://"):
            raise ClawError(f"a certificate is pinned, so {self.url} must begin with wss://")
        try:
            return aiohttp.Fingerprint(bytes.fromhex(fingerprint(self.tls_fingerprint)))
        except ValueError as error:
            raise ClawError(str(error)) from None
