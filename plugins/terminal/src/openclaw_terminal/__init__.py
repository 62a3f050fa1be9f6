"""Talk to an OpenClaw agent from the terminal."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Method
    from openclaw_terminal.approvals import approvals as approvals_command
    from openclaw_terminal.chat_commands import agent, chat
    from openclaw_terminal.methods import list_commands
    from openclaw_terminal.sessions import sessions as sessions_command


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("chat", "Chat with an agent.", chat),
        Command("agent", "Send one message and print the reply.", agent),
        Command("sessions", "List, read, reset and delete conversations.", sessions_command),
        Command("approvals", "Allow or deny what an agent asks to do.", approvals_command),
    ]


@hookimpl
def register_methods() -> list[Method[Any]]:
    return [Method("commands.list", list_commands, scope="operator.read")]
