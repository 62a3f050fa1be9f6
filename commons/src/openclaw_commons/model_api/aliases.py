"""Offer tools in a form that servers take, with an alias for each property name that they refuse.

Only the model sees an alias. Hooks, approvals, transcripts and the tool have the real name.
"""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypeVar

from openclaw import AssistantMessage, ModelError, ModelRequest, Tool
from openclaw_commons.model_api.codec import decode, encode
from openclaw_commons.model_api.schemas import Schema, plain_schema, with_children

T = TypeVar("T")

NAMES = "[a-zA-Z0-9_.-]{1,64}"
"""Anthropic's rule. Other APIs lead to its models too."""


class Aliases:
    """Renames tools' properties for one request: send `request`, and `restore` each reply item."""

    def __init__(self, request: ModelRequest, pattern: str = NAMES) -> None:
        aliases: dict[str, str] = {}
        tools = [_offered(tool, pattern, aliases) for tool in request.tools]
        messages = request.messages
        if aliases:
            messages = [_with_names(each, aliases) for each in messages]
        self.request = replace(request, tools=tools, messages=messages)
        self._originals = {alias: name for name, alias in aliases.items()}

    def restore(self, item: T) -> T:
        return _with_names(item, self._originals) if self._originals else item


def _offered(tool: Tool, pattern: str, aliases: dict[str, str]) -> Tool:
    try:
        schema, own = _fitted(encode(tool.parameters), pattern)
    except (AttributeError, RecursionError, TypeError, ValueError):
        raise ModelError("invalid", f"the schema of the tool {tool.name} is not valid") from None
    aliases.update(own)
    if schema != tool.parameters:
        tool = copy(tool)
        tool.parameters = schema
    return tool


@lru_cache(1024)  # Every request has the same schemas as the last.
def _fitted(written: bytes, pattern: str) -> tuple[Schema, dict[str, str]]:
    aliases: dict[str, str] = {}

    def alias(name: str) -> str:
        if re.fullmatch(pattern, name):
            return name
        # The hash keeps it from any other name, so it can be undone wherever it turns up.
        stem = "_".join(re.findall("[a-zA-Z][a-zA-Z0-9]*", name))[:55]
        return aliases.setdefault(name, f"{stem}_{sha256(name.encode()).hexdigest()[:8]}")

    def rename(schema: Schema) -> Schema:
        schema = with_children(schema, rename)
        if "required" in schema:
            schema["required"] = [alias(name) for name in schema["required"]]
        for name, each in schema.get("properties", {}).items():
            if alias(name) != name:
                each["description"] = f"The field `{name}`. {each.get('description', '')}".strip()
        if "properties" in schema:
            schema["properties"] = {alias(k): each for k, each in schema["properties"].items()}
        for keyword in schema.keys() & {"dependentRequired", "dependencies", "dependentSchemas"}:
            schema[keyword] = {
                alias(name): list(map(alias, each)) if isinstance(each, list) else each
                for name, each in schema[keyword].items()
            }
        for keyword in schema.keys() & {"const", "default", "enum", "examples"}:
            schema[keyword] = _renamed(schema[keyword], aliases)
        return schema

    return rename(plain_schema(decode(written))), aliases


def _with_names(item: T, names: Mapping[str, str]) -> T:
    if not isinstance(item, AssistantMessage) or not item.tool_calls:
        return item
    content = tuple(
        each.replace(arguments=_renamed(each.arguments, names)) if each.type == "toolCall" else each
        for each in item.content
    )
    return item.replace(content=content)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(each, names) for key, each in value.items()}
    return [_renamed(each, names) for each in value] if isinstance(value, list) else value
