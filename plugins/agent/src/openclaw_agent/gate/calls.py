"""Naming and describing tool calls."""

from __future__ import annotations

import json
from uuid import uuid4

from openclaw import ToolCall


def new_call_id() -> str:
    return f"call_{uuid4().hex[:16]}"


def describe_call(call: ToolCall) -> str:
    """Return all that the call would do, since people approve it on the strength of this."""
    arguments = dict(call.arguments)
    if call.name == "exec" and isinstance(command := arguments.pop("command", None), str):
        return f"{command}\n# with {_json(arguments)}" if arguments else command
    return f"{call.name} {_json(call.arguments)}" if call.arguments else call.name


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
