"""Rewrite a tool's JSON Schema in the plain form that every model server takes.

The result may allow more than the original, since the tool still checks its arguments.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from openclaw_commons.model_api.codec import encode

Schema = dict[str, Any]

MOST_INLINED = 100_000
"""Bytes. References that share their targets could otherwise multiply without end."""

_CHOICES = ("anyOf", "oneOf", "allOf")
_SCHEMAS = (
    *(*_CHOICES, "not", "if", "then", "else", "items", "prefixItems", "additionalItems"),
    *("contains", "additionalProperties", "propertyNames", "contentSchema"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_DROPPED = ("$ref", "$defs", "definitions", "$schema", "$id", "$anchor", "discriminator")
_ONCE_FLAGS = ("required", "exclusiveMinimum", "exclusiveMaximum")
# Unicode classes, lookarounds and named groups, each of which some server's engine refuses.
_UNPORTABLE_PATTERN = re.compile(r"\\[pP]\{|\(\?[<=!P]")


def plain_schema(schema: Schema) -> Schema:
    """Return an object's schema with no references, no choice at its top, and no old forms."""
    for depth in (32, 4, 2, 1):
        with suppress(_TooLarge, RecursionError):
            return _an_object(_Inliner(schema, depth).inline(schema, ()))
    return _an_object(_Inliner(schema, 0).inline(schema, ()))


def with_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Return a copy in which each schema directly inside this one has been changed."""

    def visit(child: Any) -> Any:
        if isinstance(child, list):
            return [visit(each) for each in child]
        return change(child) if isinstance(child, dict) else child

    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _SCHEMAS:
            changed[keyword] = visit(value)
        elif keyword in _SCHEMA_MAPS and isinstance(value, dict):
            changed[keyword] = {name: visit(each) for name, each in value.items()}
    return changed


class _TooLarge(Exception):
    pass


class _Inliner:
    def __init__(self, root: Schema, depth: int) -> None:
        self._root, self._depth, self._room = root, depth, MOST_INLINED
        self._anchors = {
            name.removeprefix("#"): each
            for each in _objects(root)
            if isinstance(name := each.get("$anchor") or each.get("$id"), str)
        }

    def inline(self, schema: Schema, inside: tuple[int, ...]) -> Schema:
        """`inside` has the targets that are being written out. A repeat keeps only its type."""
        own = {name: value for name, value in schema.items() if name not in _DROPPED}
        own = with_children(_modern(own), lambda child: self.inline(child, inside))
        if target := self._find(schema.get("$ref")):
            if id(target) in inside or len(inside) >= self._depth:
                own = {"type": target["type"], **own} if "type" in target else own
            else:
                self._room -= len(encode(target))
                if self._room < 0:
                    raise _TooLarge
                own = _merged(self.inline(target, (*inside, id(target))), own)
        if len(own.get("allOf", ())) == 1 and isinstance(own["allOf"][0], dict):
            own = _merged(own.pop("allOf")[0], own)
        if "array" in (kind if isinstance(kind := own.get("type"), list) else [kind]):
            own.setdefault("items", {})
        return own

    def _find(self, reference: object) -> Schema | None:
        """Return None for one that leads nowhere or to another document, which allows anything."""
        if not isinstance(reference, str):
            return None
        document, _, fragment = reference.partition("#")
        found: Any = self._anchors.get(document) if document else self._root
        anchor, *steps = unquote(fragment).split("/")
        found = self._anchors.get(anchor) if anchor else found
        try:
            for step in steps:
                name = step.replace("~1", "/").replace("~0", "~")
                found = found[int(name) if isinstance(found, list) else name]
        except (LookupError, TypeError, ValueError):
            return None
        return found if isinstance(found, dict) else None


def _objects(value: Any) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects(each)


def _modern(schema: Schema) -> Schema:
    """Mend the habits of older drafts, and of generators, in this one schema."""
    schema = {
        name: value
        for name, value in schema.items()
        if (value is not None or name in ("const", "default"))
        and not (name in _ONCE_FLAGS and isinstance(value, bool))
    }
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    elif isinstance(schema.get("items"), bool):
        del schema["items"]
    if "required" in schema:
        schema["required"] = list(dict.fromkeys(schema["required"]))
    if "properties" in schema:
        properties = dict(schema["properties"]).items()  # PHP writes an empty one as a list.
        schema["properties"] = {k: {} if v is True else v for k, v in properties if v is not False}
    if _UNPORTABLE_PATTERN.search(schema.get("pattern", "")):
        del schema["pattern"]
    return schema


def _merged(base: Schema, over: Schema) -> Schema:
    merged = base | over
    if "properties" in base and "properties" in over:
        merged["properties"] = base["properties"] | over["properties"]
    if "required" in base and "required" in over:
        merged["required"] = list(dict.fromkeys(base["required"] + over["required"]))
    return merged


def _an_object(schema: Schema) -> Schema:
    """Servers refuse a choice at the top, so the fields of its branches become optional ones."""
    kinds: dict[str, list[Schema]] = {}
    rest = {k: v for k, v in schema.items() if k not in (*_CHOICES, "not", "enum")}
    for keyword in _CHOICES:
        for branch in (_an_object(b) for b in schema.get(keyword, ()) if isinstance(b, dict)):
            for name, each in branch["properties"].items():
                if each not in kinds.setdefault(name, []):
                    kinds[name].append(each)
            if keyword == "allOf" and "required" in branch:
                rest = _merged(rest, {"required": branch["required"]})
    properties = {k: v[0] if len(v) == 1 else {"anyOf": v} for k, v in kinds.items()}
    return rest | {"type": "object", "properties": properties | schema.get("properties", {})}
