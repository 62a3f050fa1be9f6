"""The `/node` command and `--node`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from openclaw import ClawError, Routing
from openclaw_client.api import GatewayClient
from openclaw_terminal.console import inert_line

COMMAND = "/node"
HELP = "List the nodes, or send what follows to one: /node NAME"
GATEWAY, AUTO = "gateway", "auto"
MAX_LISTED = 30
MAX_NAME_CHARS = 60


class Destination:
    """Holds which node the next message goes to, and says where each one went."""

    def __init__(
        self, client: GatewayClient, node: str | None, show: Callable[[str], None]
    ) -> None:
        self.node = None if node == AUTO else node
        """The `targetNodeId` of the next message."""
        self._client, self._show = client, show
        self._last = GATEWAY

    def apply_command(self, line: str) -> bool:
        """Apply the line at once if it is `/node`, and return whether it was."""
        command, *name = line.split(maxsplit=1) or [""]
        if command == COMMAND and name:
            self.node = None if (asked := name[0].strip()) == AUTO else asked
        return command == COMMAND

    async def explain_command(self, line: str) -> None:
        if line.strip() == COMMAND:
            self._show(await self._listing())
        elif not (node := self.node):
            self._show("The conversation stays where it is. A new one is routed.")
        elif node == GATEWAY:
            self._show("What follows goes to the gateway's own agent.")
        else:
            # A wrong name stands, so that no message meant for a node goes anywhere else.
            self._require_nodes()
            found = await self._client.call("node.describe", {"nodeId": node})
            if "agent" not in found.get("caps", ()):
                raise ClawError(f"{name_of(found)} runs no agent; {COMMAND} lists those that do")
            self._show(f"What follows goes to {self._label(found)}.")

    async def announce(self, routing: Routing | None) -> None:
        """Say where a message went, unless the last one went there too."""
        if not (routing and routing.node_id) or routing.node_id == self._last:
            return
        self._last, name = routing.node_id, "the gateway"
        if routing.node_id != GATEWAY:
            node = {"nodeId": routing.node_id}
            with suppress(ClawError):
                node = await self._client.call("node.describe", node)
            name = self._label(node)
        self._show(f"On {name} ({inert_line(f'{routing.tier}: {routing.reason}', 300)})")

    async def _listing(self) -> str:
        self._require_nodes()
        nodes = [n for n in await online_nodes(self._client) if "agent" in n.get("caps", ())]
        lines = [
            f"{each['nodeId'][:12]}  {self._label(each)}  "
            + inert_line(each.get("description", ""), 100)
            for each in nodes[:MAX_LISTED]
        ]
        if len(nodes) > MAX_LISTED:
            lines.append(f"{len(nodes) - MAX_LISTED:,} more; `claw nodes list` shows them.")
        usage = f"Choose with {COMMAND} NAME, {COMMAND} {GATEWAY} or {COMMAND} {AUTO}."
        return "\n".join([*(lines or ["No agent node is online."]), usage])

    def _label(self, node: Mapping[str, Any]) -> str:
        """Its name, and its owner's unless that is who we are signed in as."""
        if (owner := node.get("userId")) in (None, self._client.hello.auth.user_id):
            return name_of(node)
        return f"{name_of(node)} of {inert_line(str(owner), MAX_NAME_CHARS)}"

    def _require_nodes(self) -> None:
        if "node.list" not in self._client.hello.features.methods:
            raise ClawError("this gateway takes no nodes; `claw plugins list` shows why")


async def online_nodes(client: GatewayClient) -> list[dict[str, Any]]:
    if "node.list" not in client.hello.features.methods:
        return []
    return list((await client.call("node.list"))["nodes"])


def name_of(node: Mapping[str, Any]) -> str:
    return inert_line(node.get("displayName") or node["nodeId"][:12], MAX_NAME_CHARS)
