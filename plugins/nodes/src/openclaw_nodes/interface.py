"""The `NODES` service. A gateway has the nodes on its port; a node asks its gateway."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from openclaw import Caller, ServiceKey
from openclaw_nodes.wire import Errand, NodeInfo, Parcel, RunNews


class Nodes(Protocol):
    """Lists and calls nodes. Each call sees only what its caller may, and raises `RpcError`."""

    async def visible(self, caller: Caller) -> Sequence[NodeInfo]: ...

    async def find(self, caller: Caller, node: str) -> NodeInfo:
        """Return the online node with this id, name or start of an id."""

    def is_own(self, caller: Caller, node: NodeInfo) -> bool:
        """Whether the node belongs to the caller's account."""
        return False

    async def invoke(
        self,
        caller: Caller,
        node: str,
        command: str,
        params: Any = None,
        *,
        seconds: float = 30,
        hear: Callable[[RunNews], None] | None = None,
        is_approved: bool = False,
    ) -> Any:
        """Run a device command, once.

        `system.run` needs approval: say `is_approved` if the caller has just given it. Otherwise a
        node that can ask does so, and `hear` gets the prompt. Others fail with `APPROVAL_REQUIRED`.
        """

    async def ask(
        self,
        caller: Caller,
        node_id: str,
        errand: Errand,
        *,
        hear: Callable[[RunNews], None] | None = None,
        is_patient: bool = False,
    ) -> Any:
        """Send an `agent.*` command to a node, once, and return its answer.

        `hear` is called with each progress update. `is_patient` waits for the node to come online.
        """

    async def hoist(self, caller: Caller, name: str, mime_type: str, data: bytes) -> Parcel:
        """Upload a file to the gateway's store."""

    async def fetch(self, parcel: Parcel) -> bytes: ...

    def address(self, parcel: Parcel) -> str:
        """Return the link to it for a person. Without a host, it is on the gateway's port."""


NODES = ServiceKey[Nodes]("nodes")
UPLINK = ServiceKey[Nodes]("uplink")
"""On a node: `Nodes` through its gateway. While it runs, `NODES` is this."""
