"""The part of a JSON Schema of which every server can make a grammar.

A pattern, a large bound or a field with no type makes llama.cpp refuse the request, or crashes
Ollama's runner. The tool still checks its arguments against the whole schema.
"""

from typing import Any

from openclaw_commons.model_api.schemas import Schema, with_children

_KEPT = (
    "type",
    "const",
    "enum",
    "anyOf",
    "properties",
    "required",
    "additionalProperties",
    "items",
)
_ANYTHING = ["string", "number", "boolean", "object", "array", "null"]


def shape_of(schema: Schema) -> Schema:
    """Keep the types, fields and choices of a schema that has no references."""
    shape: dict[str, Any] = {"anyOf": schema["oneOf"]} if "oneOf" in schema else {}
    shape |= {keyword: schema[keyword] for keyword in _KEPT if keyword in schema}
    if not shape.keys() & {"type", "const", "enum", "anyOf"}:
        shape["type"] = "object" if "properties" in shape else _ANYTHING
    return with_children(shape, shape_of)
