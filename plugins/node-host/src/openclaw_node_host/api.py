"""What other plugins may use of this one."""

from __future__ import annotations

from openclaw import lazy_imports
from openclaw_node_host.command import NodeCommand

with lazy_imports():
    from openclaw_node_host.membership import Membership

__all__ = ["NodeCommand", "membership"]


def membership(**choices: str | None) -> Membership:
    """Return a plugin that makes a `Host` a node. Start the host, then await its `stay()`.

    `choices` override `nodeHost` in the config: `gateway`, `name`, `description`, `scope`.
    `code` is a one-time code to join with.
    """
    return Membership(**choices)
