"""Services and topics by which other plugins take part in the gateway's work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from openclaw import ServiceKey, Topic, Value

if TYPE_CHECKING:
    from openclaw import Caller
    from openclaw_client.api import ClientInfo, NodeProfile


class NodeConnection(Protocol):
    """An admitted connection in the role `node`."""

    id: str
    caller: Caller
    """The account that the node belongs to."""
    device_id: str | None
    client: ClientInfo
    caps: frozenset[str]
    commands: tuple[str, ...]
    profile: NodeProfile
    connected_at: int

    def tell(self, event: str, payload: Any) -> None:
        """Send an event to this node alone."""

    def dismiss(self, reason: str) -> None:
        """Close the connection because its access has ended."""


NODE_JOINED: Topic[NodeConnection] = Topic("node.joined", NodeConnection)  # type: ignore[type-abstract]
"""Published after its `hello-ok`, and before any of its requests."""
NODE_LEFT: Topic[NodeConnection] = Topic("node.left", NodeConnection)  # type: ignore[type-abstract]
DISMISSED = Topic("connection.dismissed", str)
"""The id of a connection whose access was withdrawn, so that what it was given can end too."""

SurfaceUrls = Callable[[NodeConnection, str], Mapping[str, str]]
SURFACE_URLS = ServiceKey[SurfaceUrls]("surface-urls")
"""Given a node and the HTTP origin that it came to, returns addresses for its hello, by name."""

HEARTBEATS = ServiceKey[Callable[[], Mapping[str, tuple[str, int]]]]("heartbeats")
"""For `health`: each beating agent's interval, as it is written and in milliseconds."""


class SignIn(Value):
    """What a verified token said. It is stored with the device token that it earns."""

    user_id: str
    org_id: str | None = None
    expires_at_ms: int
    claims: dict[str, Any]
    """What `Accounts.stands` needs of the token."""


class Accounts(Protocol):
    """Verifies account holders' tokens for the gateway."""

    @property
    def owner_org(self) -> str | None: ...

    async def verify(self, token: str) -> SignIn:
        """Raise `RpcError` unless the token is genuine, in date and not revoked."""

    async def refresh(self) -> None:
        """Read what has changed in the store, and publish `ACCOUNTS_CHANGED` if anything has."""

    def stands(self, sign_in: SignIn) -> bool:
        """Whether it was unrevoked at the last `refresh`. Expiry does not count here."""


ACCOUNTS = ServiceKey[Accounts]("accounts")
"""Whoever offers it decides who holds an account. Without it, no account's token is accepted."""
ACCOUNTS_CHANGED: Topic[None] = Topic("accounts.changed", type(None))
