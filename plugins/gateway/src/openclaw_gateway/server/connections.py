"""The admitted connections, and what is broadcast to them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from openclaw import Caller, Topic
from openclaw_client.api import ADMIN, WRITE, ClientInfo, NodeProfile, Role, allows
from openclaw_gateway.extension_points import SignIn
from openclaw_gateway.server.client_socket import ClientSocket
from openclaw_gateway.server.encoding import event_head

OWNER = "owner"
ACCESS_WITHDRAWN = 4001


@dataclass(eq=False, kw_only=True)
class ClientConnection:
    """An admitted client. In the role `node`, other plugins know it as a `NodeConnection`."""

    socket: ClientSocket
    protocol: int
    client: ClientInfo
    role: Role
    scopes: frozenset[str]
    caps: frozenset[str]
    commands: tuple[str, ...]
    profile: NodeProfile
    caller: Caller
    sign_in: SignIn | None
    """None for the owner's."""
    auth_method: str
    came_through_proxy: bool
    device_id: str | None
    address: str | None
    """None for a local one."""
    connected_at: int
    listed_origin: str | None = None
    """The web page that it came from, if `allowedOrigins` is what let it in."""
    id: str = field(default_factory=lambda: str(uuid4()))
    seq: int = 0
    follows_sessions: bool = False
    followed_keys: frozenset[str] = frozenset()
    is_dismissed: bool = False

    def has_scope(self, scope: str | None) -> bool:
        """Check the scope of something that is open to this caller. An account's write is admin."""
        return allows(self.scopes, WRITE if self.sign_in and scope == ADMIN else scope)

    def send_broadcast(self, event: bytes, *, droppable: bool = False) -> None:
        """Number and send an event. One that is dropped counts too, so the client sees the gap."""
        self.seq += 1
        self.socket.send(event, b',"seq":%d}' % self.seq, droppable=droppable)

    def tell(self, event: str, payload: Any) -> None:
        self.socket.send(event_head(event, payload), b"}")

    def dismiss(self, reason: str) -> None:
        self.is_dismissed = True
        self.socket.close(ACCESS_WITHDRAWN, reason)


class ConnectionRegistry:
    """The admitted connections, and the ways to send an event to some of them."""

    def __init__(self) -> None:
        self.all: dict[ClientConnection, None] = {}
        self.is_stopping = False
        """Once it is set, nobody is admitted."""
        self._operators: dict[ClientConnection, None] = {}
        self._audiences: dict[tuple[str | None, str | None], tuple[ClientConnection, ...]] = {}

    def add(self, connection: ClientConnection) -> None:
        self.all[connection] = None
        if connection.role == "operator":
            self._operators[connection] = None
            self._audiences.clear()

    def remove(self, connection: ClientConnection) -> None:
        del self.all[connection]
        if connection.role == "operator":
            del self._operators[connection]
            self._audiences.clear()

    def operators(
        self, account: str | None, scope: str | None = None
    ) -> Sequence[ClientConnection]:
        if (found := self._audiences.get((scope, account))) is None:
            found = self._audiences[scope, account] = tuple(
                each
                for each in self._operators
                if account in (None, each.caller.account) and each.has_scope(scope)
            )
        return found

    def audience(
        self, scope: str | None, account: str | None = OWNER
    ) -> Sequence[ClientConnection]:
        """Return the connections that hold the scope: one account's, or with None everybody's."""
        if scope is None:
            return [each for each in self.all if account in (None, each.caller.account)]
        return self.operators(account, scope)

    def broadcast(
        self,
        name: str,
        payload: Any,
        scope: str | None,
        *,
        account: str | None = OWNER,
        droppable: bool = False,
        **extra: Any,
    ) -> None:
        if audience := self.audience(scope, account):
            event = event_head(name, payload, **extra)
            for connection in audience:
                connection.send_broadcast(event, droppable=droppable)

    def forward(self, topic: Topic[Any], payload: Any) -> None:
        """Broadcast a plugin's event to those whom its topic allows."""
        if topic.audience is None:
            self.broadcast(topic.name, payload, topic.scope)
            return
        event = b""
        for connection in self.audience(topic.scope, None):
            if topic.audience(connection.caller, payload):
                connection.send_broadcast(event := event or event_head(topic.name, payload))

    def dismiss(self, chosen: Callable[[ClientConnection], bool], reason: str) -> None:
        for connection in filter(chosen, self.all):
            connection.dismiss(reason)


def send_to(connections: Iterable[ClientConnection], name: str, payload: Any) -> None:
    """Send an event that is not a broadcast, and so has no `seq`."""
    event = b""
    for connection in connections:
        connection.socket.send(event := event or event_head(name, payload), b"}")


def viewing_account(caller: Caller) -> str:
    """Return who sees a caller's runs. The owner sees all that this host's agents do."""
    return caller.account if caller.has_account else OWNER
