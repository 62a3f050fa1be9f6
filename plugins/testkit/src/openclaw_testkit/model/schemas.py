"""Refuse the tool schemas that the strictest server of a hosted API refuses."""

import re
from typing import Any

from openclaw_testkit.model.wire import require

_NAMES = "^[a-zA-Z0-9_.-]{1,64}$"
_VALUES = ("const", "default", "enum", "examples")


def check_schema(tool: str, schema: dict[str, Any]) -> None:
    where = f"Invalid schema for function '{tool}'"
    require(
        schema.get("type") == "object"
        and not schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"},
        f"{where}: schema must have type 'object' and not have "
        "'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.",
    )
    _check(where, schema, schema.get("$defs", {}))


def _check(where: str, schema: Any, definitions: dict[str, Any]) -> None:
    if isinstance(schema, list):
        for each in schema:
            _check(where, each, definitions)
    if not isinstance(schema, dict):
        return
    require(
        "$ref" not in schema or schema["$ref"].removeprefix("#/$defs/") in definitions,
        f"{where}: reference can only point to definitions defined at the top level of the schema",
    )
    require(
        schema.get("type") != "array" or "items" in schema, f"{where}: array schema missing items."
    )
    require(
        isinstance(schema.get("required", []), list), f"{where}: 'required' is not of type 'array'."
    )
    for name in schema.get("properties", ()):
        require(re.fullmatch(_NAMES, name), f"Property keys should match pattern '{_NAMES}'")
    for keyword, value in schema.items():
        if keyword not in _VALUES:
            is_map = keyword in ("properties", "patternProperties", "$defs")
            _check(where, list(value.values()) if is_map else value, definitions)
