"""Tool calls' ids, their descriptions, and which tool a misspelt name means."""

import json
import re
from collections.abc import Collection
from itertools import takewhile
from uuid import uuid4

from openclaw import ToolCall

_PREFIX = re.compile(r"^(?:functions?|tools?|default_api)[.:/]")
_SUFFIX = re.compile(r"(?:<|\(|:\d+$).*", re.DOTALL)
_ALIASES = {
    "bash": "exec",
    "shell": "exec",
    "readfile": "read",
    "writefile": "write",
    "editfile": "edit",
}
_LONGEST = 200


def new_call_id() -> str:
    return f"call_{uuid4().hex[:16]}"


def describe_call(call: ToolCall) -> str:
    """Return all that the call would do, since people approve it on the strength of this."""
    arguments = dict(call.arguments)
    if call.name == "exec" and isinstance(command := arguments.pop("command", None), str):
        return f"{command}\n# with {_json(arguments)}" if arguments else command
    return f"{call.name} {_json(call.arguments)}" if call.arguments else call.name


def meant_tool(name: str, offered: Collection[str], known: Collection[str]) -> str:
    """Return the one offered tool that `name` can mean, or else `name`.

    A `known` tool that this run may not use is never taken for a slip.
    """
    if name in offered or name in known or len(name) > _LONGEST:
        return name
    bare = _SUFFIX.sub("", _PREFIX.sub("", name.strip()))
    key, keys = _key(bare), {each: _key(each) for each in (*offered, *known)}
    if not key:
        return name
    ends_so = [each for each in keys if each.lower().endswith(f"_{bare.lower()}")]
    for fitting in (
        [each for each in keys if keys[each] == key],
        [each for each in keys if keys[each] in (_ALIASES.get(key), key.removesuffix("tool"))],
        # An MCP tool without its server's name, or a typing error.
        ends_so if any(each.endswith(f"__{bare}") for each in ends_so) else [],
        [each for each in keys if _is_typo(key, keys[each])],
    ):
        if fitting:
            return fitting[0] if len(fitting) == 1 and fitting[0] in offered else name
    return name


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_typo(written: str, right: str) -> bool:
    """One letter is wrong, missing, extra or swapped. Not in `get` and `set`, nor a digit."""
    same = len([*takewhile(lambda pair: pair[0] == pair[1], zip(written, right, strict=False))])
    a, b = written[same:], right[same:]
    if not same or len(right) < 4 or not (a[:1] + b[:1]).isalpha() or a[1:3] == b[1:3] == "et":
        return False
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1:2] + b[:1] + b[2:]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
