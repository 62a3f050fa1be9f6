"""Resolves a surface to the tree that a browser draws."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from openclaw import ClawError, did_you_mean
from openclaw_canvas.a2ui.surface import Keys, Surface, is_bound, items, literal, split
from openclaw_canvas.addresses import media_source
from openclaw_commons.markdown import cjk_emphasis

MAX_NODES = 2000
MAX_DEPTH = 40
MAX_CHARS = 1024 * 1024

INPUT_PROPERTY = {
    "TextField": "text",
    "CheckBox": "value",
    "DateTimeInput": "value",
    "MultipleChoice": "selections",
    "Slider": "value",
}
"""The property of each input that the user changes."""

_MARKUP = re.compile(r"[*_`~#>\n]|^\s*([-+]|\d+[.)]) ")


@dataclass(frozen=True)
class ResolvedControl:
    """A button or an input in the resolved tree."""

    component_id: str
    node: dict[str, Any]
    path: Keys | None = None
    context: dict[str, Any] | None = None


class ResolvedSurface:
    """A surface's `tree`, with templates expanded and bindings resolved, within size limits."""

    def __init__(self, name: str, surface: Surface) -> None:
        self._name = name
        self._surface = surface
        # Short rows are padded, so a little text could make a table of millions of cells.
        self._markdown = MarkdownIt("js-default", {"breaks": True}).use(cjk_emphasis)
        self._markdown.disable(["link", "image", "autolink", "reference", "table"])
        self._nodes = self._chars = 0
        self.controls: dict[str, ResolvedControl] = {}
        self.notes: dict[str, str] = {}
        """Warnings for the model, one for each cause."""
        self.tree = self._resolve(surface.root, (), ()) if surface.root else None
        if not surface.root:
            self.notes[""] = f"Surface {name!r} stays hidden until its beginRendering."

    def _resolve(
        self, id: str, scope: Keys, ancestors: tuple[tuple[str, Keys], ...]
    ) -> dict[str, Any]:
        instance = self._find(id, scope, ancestors)
        ((kind, given),) = instance["component"].items()
        ancestors = (*ancestors, (id, scope))
        key = json.dumps([id, *scope], ensure_ascii=False)
        node = {"key": key, "kind": kind, "weight": instance.get("weight")}
        path = None
        for name, value in given.items():
            if name == INPUT_PROPERTY.get(kind):
                path = self._locate(value["path"], scope) if "path" in value else None
                node["value"] = self._value(value, scope, is_needed=False)
            elif is_bound(value):
                node[name] = _text(self._value(value, scope))
            elif name == "children":
                node[name] = [
                    self._resolve(*each, ancestors) for each in self._children(value, scope)
                ]
            elif name in ("child", "entryPointChild", "contentChild"):
                node[name] = self._resolve(value, scope, ancestors)
            elif name == "tabItems":
                node["titles"] = [_text(self._value(tab["title"], scope)) for tab in value]
                node["children"] = [self._resolve(tab["child"], scope, ancestors) for tab in value]
            elif name == "options":
                node[name] = [
                    each | {"label": _text(self._value(each["label"], scope))} for each in value
                ]
                self._charge(value)
            else:
                node[name] = self._charge(value)
        self._charge(key)
        if kind in INPUT_PROPERTY:
            entered = self._surface.unbound.get(id, {}).get(key, node.get("value"))
            node["value"] = _as_input(kind, entered)
            self.controls[key] = ResolvedControl(id, node, path)
        elif kind == "Button":
            node["action"] = given["action"]["name"]
            entries = given["action"].get("context", ())
            context = {
                each["key"]: self._value(each["value"], scope, is_needed=False) for each in entries
            }
            self.controls[key] = ResolvedControl(id, node, context=context)
        else:
            self._resolve_content(id, node)
        return node

    def _find(
        self, id: str, scope: Keys, ancestors: tuple[tuple[str, Keys], ...]
    ) -> dict[str, Any]:
        self._nodes += 1
        if id not in self._surface.components:
            who = f"component {ancestors[-1][0]!r}" if ancestors else "beginRendering"
            hint = did_you_mean(id, self._surface.components)
            raise self._error(f"{who} names {id!r}, which no surfaceUpdate defines.{hint}")
        if (id, scope) in ancestors:
            loop = " > ".join(
                [*(name for name, _ in ancestors[ancestors.index((id, scope)) :]), id]
            )
            raise self._error(f"component {id!r} contains itself: {loop}")
        if len(ancestors) >= MAX_DEPTH:
            raise self._error(f"components may be nested {MAX_DEPTH} deep")
        if self._nodes > MAX_NODES:
            raise self._error(f"it would draw over {MAX_NODES:,} components; show fewer at once")
        return self._surface.components[id]

    def _resolve_content(self, id: str, node: dict[str, Any]) -> None:
        if node["kind"] == "Text" and _MARKUP.search(node["text"]):
            if node.get("usageHint", "body") == "body":
                node["html"] = self._charge(self._markdown.render(node["text"]))
            else:
                text = re.sub(r"^#{1,6} ", "", node["text"])
                node["html"] = self._charge(self._markdown.renderInline(text))
        elif node["kind"] == "Icon":
            name = re.sub(r"[_-](\w)", lambda found: found[1].upper(), node["name"])
            node["path"] = self._charge(_icon_paths().get(name))
            if not node["path"]:
                self.notes["icon"] = f"Icon {id!r} is blank. Names: {', '.join(_icon_paths())}."
        elif "url" in node:
            node["url"] = media_source(node["url"])
            if not node["url"]:
                self.notes["url"] = (
                    f"{node['kind']} {id!r} is not loaded, since the canvas has no network. "
                    "Save the file in the canvas folder and give its name as the url."
                )

    def _children(self, children: dict[str, Any], scope: Keys) -> list[tuple[str, Keys]]:
        if not (template := children.get("template")):
            return [(id, scope) for id in children["explicitList"]]
        keys = self._locate(template["dataBinding"], scope)
        rows = self._surface.get(keys)
        if not isinstance(rows, dict | list) and not scope:
            self.notes["rows"] = f"{template['dataBinding']} has no valueMap, so its list is empty."
        return [(template["componentId"], (*keys, row)) for row in items(rows)]

    def _locate(self, path: str, scope: Keys) -> Keys:
        """In a template, `/name` is the item's if the item has one, and else the root's."""
        keys = split(path)
        if path.startswith("/") and self._surface.get((*scope, *keys[:1])) is None:
            return keys
        return (*scope, *keys)

    def _value(self, bound: dict[str, Any], scope: Keys, *, is_needed: bool = True) -> Any:
        value = self._surface.get(self._locate(bound["path"], scope)) if "path" in bound else None
        value = literal(bound) if value is None else value
        if value is None and is_needed:
            self.notes["path"] = f"There is no data at {bound['path']} yet, so it shows blank."
        return self._charge(value)

    def _charge(self, value: Any) -> Any:
        """Count a value against the size limit, since templates can multiply a small message."""
        self._chars += len(value if isinstance(value, str) else repr(value)) + 8
        if self._chars > MAX_CHARS:
            raise self._error(f"it would draw over {MAX_CHARS:,} characters; show less at once")
        return value

    def _error(self, why: str) -> ClawError:
        return ClawError(f"surface {self._name!r}: {why}")


@cache
def _icon_paths() -> dict[str, str]:
    """Return SVG path data by name, from the file that `refresh-icons` writes. This blocks."""
    file = Path(__file__).parent / "vendor" / "icons.json"
    paths: dict[str, str] = json.loads(file.read_bytes())
    return paths


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_input(kind: str, value: Any) -> Any:
    if kind == "CheckBox":
        return value in (True, "true")
    if kind == "Slider":
        return value if type(value) in (int, float) else None
    if kind == "MultipleChoice":
        chosen = [value] if value and isinstance(value, str) else items(value).values()
        return [_text(each) for each in chosen]
    return _text(value)
