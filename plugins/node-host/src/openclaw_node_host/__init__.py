"""`claw node`: this machine's agent and devices, offered to a gateway."""

from __future__ import annotations

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Settings
    from openclaw_node_host import settings
    from openclaw_node_host.cli import node


@hookimpl
def register_commands() -> list[Command]:
    return [Command("node", "Run this machine as a gateway's node.", node)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.NodeHostSettings
