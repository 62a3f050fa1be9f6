"""What other plugins may use of this one."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from openclaw import Extension, Host

if TYPE_CHECKING:
    from openclaw_node_host.membership import Membership


@dataclass(frozen=True)
class NodeCommand(Extension):
    """Something that this machine does for `node.invoke`. Hand it to `register_extensions`.

    `run` is given the params and returns JSON data or a `Value`. To fail it raises `ClawError`,
    or `RpcError` with a code. It is cancelled when its time is up or the link is lost.
    """

    name: str
    run: Callable[[Host, dict[str, Any]], Awaitable[Any]]
    is_available: Callable[[Host], Awaitable[bool]] | None = None
    """Asked as the node starts. A command that would not work is not declared."""


def membership(**choices: str | None) -> Membership:
    """Return a plugin that makes a `Host` a node. Start the host, then await its `stay()`.

    `choices` override `nodeHost` in the config: `gateway`, `name`, `description`, `scope`.
    `code` is a one-time code to join with.
    """
    from openclaw_node_host.membership import Membership

    return Membership(**choices)
