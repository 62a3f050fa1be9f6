"""Copy an install while it runs, and restore it elsewhere."""

from __future__ import annotations

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw_backup.cli import backup


@hookimpl
def register_commands() -> list[Command]:
    return [Command("backup", "Make or restore a copy of everything.", backup)]
