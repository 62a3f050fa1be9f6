"""Expiring addresses that admit a browser, which cannot send a bearer token."""

import asyncio
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from openclaw import Caller, Clock
from openclaw_canvas.addresses import CANVAS_PATH, LINK_PATH, VIEW_PATH
from openclaw_gateway.api import NodeConnection

LIFETIME_SECONDS = 600
MAX_LINKS = 256

_new_token = partial(secrets.token_urlsafe, 24)


@dataclass(eq=False, kw_only=True)
class AccessLink:
    """One grant of access to an agent's or a node's canvas."""

    caller: Caller | None
    """In whose name its buttons are pressed. None makes it read-only."""
    connection_id: str = ""
    """The connection that it was last issued over."""
    agent_id: str | None = None
    node_id: str | None = None
    origin: str = ""
    """Where its node reaches the gateway."""
    is_native: bool = False
    """Its node runs scripts in the top page, so a page there is not put in a frame."""
    is_node_online: bool = False
    expires_at: float = 0
    token: str = field(default_factory=_new_token, repr=False)
    page_token: str = field(default_factory=_new_token, repr=False)
    """Reads files and does nothing else, because a page can see its own address."""
    viewers: set[asyncio.Event] = field(default_factory=set)

    @property
    def base(self) -> str:
        return f"{LINK_PATH}{self.token}"

    @property
    def view(self) -> str:
        return f"{self.base}{VIEW_PATH}"

    @property
    def files(self) -> str:
        return f"{LINK_PATH}{self.page_token}{CANVAS_PATH}"


class AccessLinks:
    """Issues, finds, renews and revokes links. They are kept only in memory."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._links: list[AccessLink] = []

    def find(self, token: str) -> AccessLink | None:
        """Return the link that has this as either token, even if it has expired."""
        shown = token.encode(errors="replace")
        for link in self._links:
            if any(
                secrets.compare_digest(shown, t.encode()) for t in (link.token, link.page_token)
            ):
                return link
        return None

    def of_node(self, node_id: str) -> AccessLink | None:
        return next((link for link in self._links if link.node_id == node_id), None)

    def of_connection(self, connection_id: str) -> list[AccessLink]:
        return [link for link in self._links if link.connection_id == connection_id]

    def seconds_left(self, link: AccessLink) -> float:
        return max(link.expires_at - self._clock.now(), 0) if link in self._links else 0

    def add(self, link: AccessLink) -> AccessLink:
        if len(self._links) >= MAX_LINKS:
            self._drop(min(self._links, key=lambda each: (bool(each.node_id), each.expires_at)))
        self._links.append(link)
        return self.renew(link)

    def renew(self, link: AccessLink) -> AccessLink:
        link.expires_at = self._clock.now() + LIFETIME_SECONDS
        return link

    def renew_if_node_online(self, link: AccessLink) -> None:
        """Keep a viewed display's link valid for as long as its node is connected."""
        if link.is_node_online:
            self.renew(link)

    def mark_node_offline(self, node: NodeConnection) -> None:
        for link in self.of_connection(node.id):
            link.is_node_online = False

    def revoke(self, connection_id: str | None = None) -> None:
        """Revoke one connection's links, or all."""
        for link in (
            list(self._links) if connection_id is None else self.of_connection(connection_id)
        ):
            self._drop(link)

    def issue_for_node(self, node: NodeConnection, origin: str) -> Mapping[str, str]:
        """Return the address for an owner's node with a screen. It survives a reconnection."""
        has_screen = any(command.startswith("canvas.") for command in node.commands)
        if node.caller.is_guest or not has_screen or not node.device_id:
            return {}
        link = self.of_node(node.device_id) or self.add(
            AccessLink(caller=None, node_id=node.device_id)
        )
        link.caller, link.connection_id, link.origin = node.caller, node.id, origin
        link.is_node_online = True
        link.is_native = "canvas.eval" in node.commands
        return {"canvas": origin + self.renew(link).base}

    def _drop(self, link: AccessLink) -> None:
        self._links.remove(link)
        for viewer in link.viewers:
            viewer.set()
