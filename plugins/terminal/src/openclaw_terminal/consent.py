"""Asks for consent before a message goes to another account's node, whose owner can read it."""

from dataclasses import dataclass
from typing import Any, Self

from openclaw import ClawError, RpcError
from openclaw_client.api import GatewayClient
from openclaw_terminal.console import inert_line
from openclaw_terminal.destination import GATEWAY, MAX_LISTED, name_of

THERE, ALWAYS, MINE = "/there", "/always", "/mine"


@dataclass(frozen=True)
class ConsentChoices:
    """The choices after a `NODE_NEEDS_CONSENT`."""

    node: dict[str, Any]
    mine: dict[str, Any] | None
    """None while the caller's own nodes are offline."""

    @classmethod
    def of(cls, error: ClawError) -> Self | None:
        if isinstance(error, RpcError) and error.details.get("code") == "NODE_NEEDS_CONSENT":
            return cls(dict(error.details), error.details.get("mine"))
        return None

    def for_chat(self) -> str:
        return self._describe(THERE, ALWAYS, MINE)

    def for_scripts(self, option: str) -> str:
        """Word the choices with `option`, which names a node: `--node` or `/node`."""
        there, mine = (each["nodeId"][:12] for each in (self.node, self.mine or self.node))
        return self._describe(f"{option} {there}", f"claw nodes allow {there}", f"{option} {mine}")

    async def target(self, client: GatewayClient, answer: str) -> str:
        """Carry out one of the chat's answers, and return the node to send to."""
        if (chosen := self.mine if answer == MINE else self.node) is None:
            raise ClawError("none of your own nodes is online; start one, and send it again")
        if answer == ALWAYS:
            await client.call("node.consent.grant", {"nodeId": chosen["nodeId"]})
        return str(chosen["nodeId"])

    def _describe(self, there: str, always: str, mine: str) -> str:
        owner = inert_line(self.node["userId"], 80)
        fallback = ": start it first; none is online"
        if self.mine:
            home = "the gateway" if self.mine["nodeId"] == GATEWAY else name_of(self.mine)
            fallback = f" ({home}): {mine}"
        return (
            f"Not sent. It matches {name_of(self.node)}, whose owner, {owner}, could read it.\n"
            f"  To send there: {there}\n  Always when it matches: {always}\n  To use mine{fallback}"
        )


async def foreign_node_warning(client: GatewayClient, session: str) -> str:
    """Return a warning if a new conversation would run on another account's node."""
    if "node.consent.list" not in client.hello.features.methods:
        return ""
    try:
        nodes = (await client.call("node.consent.list"))["unasked"]
    except RpcError:  # Sending will fail too, and say why.
        return ""
    if not nodes:
        return ""
    row = (await client.call("sessions.describe", {"key": session})).get("session") or {}
    if row.get("targetNodeId"):
        return ""
    names = [f"{name_of(each)} ({inert_line(each['userId'], 80)})" for each in nodes[:MAX_LISTED]]
    if len(nodes) > MAX_LISTED:
        names.append(f"{len(nodes) - MAX_LISTED:,} more in `claw nodes allowed`")
    return (
        "You have no node of your own, so this conversation will run on another account's, whose "
        f"owner can read it: {', '.join(names)}."
    )
