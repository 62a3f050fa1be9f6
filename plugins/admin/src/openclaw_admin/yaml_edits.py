"""Change or remove one value in YAML text and leave every other character as it was.

A round trip through the library would keep comments but reflow the rest, so we splice.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from openclaw import Config, ConfigDocument, ConfigError, did_you_mean

Key = tuple[str | int, ...]

_Splice = tuple[int, int, str]
"""The start and end of the text to take out, and what to put in its place."""

_BOM = b"\xef\xbb\xbf"
_PLAIN = re.compile(r"(?!(true|false|null)$)[a-z][\w./-]*", re.IGNORECASE | re.ASCII)


def with_value(document: ConfigDocument, key: Key, value: Any) -> bytes:
    """Return the file with `key` set. The index just past a list's end appends to it."""
    if not key:
        raise ConfigError("name the key to set, such as gateway.port")
    raw = _spliced(document, *_splice(document, key, value))
    try:
        edited = ConfigDocument(document.file, raw, None)
        wanted = ConfigDocument(document.file, flow(value).encode(), None).data
        intact = _others(edited, key) == _others(document, key) and edited.at(key) == wanted
    except ConfigError:
        intact = False
    if not intact:
        reason = "it cannot be set without disturbing other values; edit the file by hand"
        raise ConfigError(document.describe(key, reason))
    return raw


def without(document: ConfigDocument, key: Key) -> bytes:
    """Return the file with `key` taken out. A section or list that it leaves empty stays."""
    holder: Node | None = None
    member: tuple[Node | None, Node] | None = (None, document.root) if document.root else None
    for part in key:
        holder = member[1] if member else None
        member = _child(holder, part) if holder else None
    wanted = ConfigDocument(document.file, document.raw, None)
    if not key or (not member and wanted.at(key) is None):
        siblings = wanted.at(key[:-1])
        hint = did_you_mean(str(key[-1]), siblings) if key and isinstance(siblings, dict) else ""
        raise ConfigError(
            f"{Config.format_key(key) or 'that key'} is not set in {document.file}.{hint}"
        )
    if holder and member:
        if isinstance(rest := wanted.at(key[:-1]), dict):
            rest.pop(str(key[-1]), None)
        else:
            del rest[int(key[-1])]
        with suppress(ConfigError):
            if len(holder.value) == 1 and len(key) > 1:
                raw = with_value(document, key[:-1], type(rest)())
            else:
                raw = _spliced(document, *_cut(document.text, holder, *member))
            if ConfigDocument(document.file, raw, None).data == wanted.data:
                return raw
    reason = "it cannot be removed without disturbing other values; edit the file by hand"
    raise ConfigError(document.describe(key, reason))


def _spliced(document: ConfigDocument, start: int, end: int, inserted: str) -> bytes:
    newline = "\r\n" if "\r\n" in document.text else "\n"
    text = document.text[:start] + inserted.replace("\n", newline) + document.text[end:]
    return (_BOM if document.raw.startswith(_BOM) else b"") + text.encode()


def _cut(text: str, holder: Node, name: Node | None, node: Node) -> _Splice:
    start = (name or node).start_mark.index
    if name and _is_blank(node):
        end = text.find(":", name.end_mark.index) + 1
    elif name and node.start_mark.index < start:  # An alias is marked at its anchor.
        end = _past(r"\s*:\s*\*[^\s,\]}]+", text, name.end_mark.index)
    else:
        end = max(start, _end(text, node))
    if holder.flow_style:  # type: ignore[attr-defined]
        if (after := _past(r"\s*,[ \t]*", text, end)) > end:
            return start, after, ""
        return len(text[:start].rstrip(" ").removesuffix(",")), end, ""
    if len(holder.value) == 1:  # A running gateway takes an empty file for one that is being saved.
        return start, end, "{}"
    if name is None:
        dashes = re.finditer(rf"(?m)^[ -]{{{holder.start_mark.column}}}-(?=\s)", text[: start + 1])
        start = max((dash.end() - 1 for dash in dashes), default=start)
    line = text.rfind("\n", 0, start) + 1
    if text[line:start].strip():  # The next one takes its place behind the outer item's dash.
        return start, _past(r"(\s|#.*)*", text, end), ""
    return line, _past(r".*\n?", text, end), ""


def _past(pattern: str, text: str, index: int) -> int:
    found = re.compile(pattern).match(text, index)
    return found.end() if found else index


def _splice(document: ConfigDocument, key: Key, value: Any) -> _Splice:
    text, node = document.text, document.root
    if node is None or _is_blank(node):
        gap = "\n" if text and not text.endswith("\n") else ""
        return len(text), len(text), gap + _block(_nest(key, value), 0).removeprefix("\n") + "\n"
    name: Node | None = None
    in_flow = False
    while key and (child := _child(node, key[0])):
        in_flow = bool(node.flow_style)  # type: ignore[attr-defined]
        name, node, key = *child, key[1:]
    if not key or str(node.tag).endswith(":null"):
        return _replace(text, name, node, _nest(key, value), in_flow=in_flow)
    if isinstance(node, MappingNode):
        return _append(text, node, {str(key[0]): _nest(key[1:], value)})
    if isinstance(node, SequenceNode) and str(key[0]) == str(len(node.value)):
        return _append(text, node, [_nest(key[1:], value)])
    raise ConfigError(f"{document.file}: there is nothing to hold {Config.format_key(key)}")


def _replace(text: str, name: Node | None, node: Node, value: Any, *, in_flow: bool) -> _Splice:
    if name is None:
        return node.start_mark.index, _end(text, node), " " * _is_blank(node) + flow(value)
    if _is_blank(node):
        colon = text.find(":", name.end_mark.index) + 1
        if isinstance(value, dict) and value and not in_flow:
            end = _line_end(text, colon)
            return end, end, _block(value, name.start_mark.column + 2)
        return colon, colon, f" {flow(value)}"
    if node.start_mark.line == name.start_mark.line:
        return node.start_mark.index, _end(text, node), flow(value)
    return name.end_mark.index, _end(text, node), f": {flow(value)}"


def _append(text: str, node: MappingNode | SequenceNode, addition: Any) -> _Splice:
    if not node.flow_style:
        first = node.value[0][0] if isinstance(node, MappingNode) else node
        end = _line_end(text, _end(text, node))
        return end, end, _block(addition, first.start_mark.column)
    if not node.value:
        end, comma = node.start_mark.index + 1, ""
    elif isinstance(node, MappingNode) and _is_blank(node.value[-1][1]):
        end, comma = text.find(":", _last(node).end_mark.index) + 1, " , "
    else:
        end, comma = _end(text, _last(node)), ", "
    return end, end, comma + flow(addition)[1:-1]


def _is_blank(node: Node) -> bool:
    return str(node.tag).endswith(":null") and not node.value


def _child(node: Node, part: str | int) -> tuple[Node | None, Node] | None:
    if isinstance(node, MappingNode):
        return next(((name, child) for name, child in node.value if name.value == str(part)), None)
    if isinstance(node, SequenceNode) and str(part).isdecimal() and int(part) < len(node.value):
        return None, node.value[int(part)]
    return None


def _last(node: Node) -> Node:
    last: Node = node.value[-1]
    if isinstance(node, MappingNode):
        name, last = node.value[-1]
        # An absent value is marked at the next token, and an alias at its anchor.
        if not last.end_mark.index > last.start_mark.index > name.start_mark.index:
            last = name
    return last


def _end(text: str, node: Node) -> int:
    """Return where a value's own text ends. A block's mark runs on over later comments."""
    while not isinstance(node, ScalarNode) and not node.flow_style:  # type: ignore[attr-defined]
        node = _last(node)
    return len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, index: int) -> int:
    return index + len(re.split(r"\r?\n", text[index:], maxsplit=1)[0])


def _nest(key: Key, value: Any) -> Any:
    for part in reversed(key):
        value = [value] if isinstance(part, int) else {part: value}
    return value


def flow(value: Any) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, float) and math.isfinite(value):
        return str(value)  # One from a config keeps its spelling, as in 4.10.
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)


def _block(value: dict[str, Any] | list[Any], indent: int) -> str:
    margin = "\n" + " " * indent
    if isinstance(value, list):
        return "".join(f"{margin}- {flow(item)}" for item in value)
    return "".join(
        f"{margin}{flow(name)}:"
        + (_block(child, indent + 2) if _deserves_block(child) else f" {flow(child)}")
        for name, child in value.items()
    )


def _deserves_block(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and bool(first)


def _others(document: ConfigDocument, key: Key) -> dict[tuple[str, ...], Any]:
    """Return every leaf outside `key`, as the file spells it."""
    edited = tuple(map(str, key))
    data = document.unresolved.data
    return {path: leaf for path, leaf in leaves(data, ()) if path[: len(key)] != edited}


def leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict | list | tuple):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, str(name)))
    elif value is not None:
        yield path, value
