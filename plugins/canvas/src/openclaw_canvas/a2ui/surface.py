"""A surface's components and data, and what each message does to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from openclaw import ClawError
from openclaw_canvas.a2ui.messages import A2uiMessage, DataModelUpdate, SurfaceUpdate

MAX_DATA_DEPTH = 32

Keys = tuple[str, ...]


@dataclass
class Surface:
    """One surface's components and data. All of it is JSON, so it is stored as it is."""

    conversation: dict[str, Any] = field(default_factory=dict)
    """The fields of an `Inbound` that say where its actions go."""
    root: str | None = None
    styles: dict[str, str] = field(default_factory=dict)
    components: dict[str, dict[str, Any]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    unbound: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What was entered into inputs that have no path, by component and instance."""

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            elif isinstance(value, dict):
                value = value.get(key)
            else:
                return None
        return value

    def put(self, keys: Keys, value: Any) -> None:
        if not keys:
            raise ClawError('a value needs a path below the root, such as "/name"')
        if len(keys) + _depth(value) > MAX_DATA_DEPTH:
            raise ClawError(f"data may be nested {MAX_DATA_DEPTH} deep")
        parent = self.data
        for key in keys[:-1]:
            if not isinstance(parent.get(key), dict):
                parent[key] = items(parent.get(key))
            parent = parent[key]
        parent[keys[-1]] = value


def apply(surfaces: dict[str, Surface], message: A2uiMessage) -> Surface | None:
    """Apply a message. Return the surface that changed, unless it was deleted."""
    if update := message.surface_update:
        surface = surfaces.setdefault(update.surface_id, Surface())
        _update_components(surface, update)
    elif data := message.data_model_update:
        surface = surfaces.setdefault(data.surface_id, Surface())
        _update_data(surface, data)
    elif begin := message.begin_rendering:
        surface = surfaces.setdefault(begin.surface_id, Surface())
        surface.root = begin.root
        surface.styles = begin.styles.to_json() if begin.styles else {}
    else:
        assert message.delete_surface
        surfaces.pop(message.delete_surface.surface_id, None)
        return None
    return surface


def split(path: str) -> Keys:
    """Read a JSON Pointer. Its first slash may be left out, and `.` is where one stands."""
    parts = (part for part in path.split("/") if part not in ("", "."))
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in parts)


def items(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): each for index, each in enumerate(value)}
    return value if isinstance(value, dict) else {}


def literal(bound: dict[str, Any]) -> Any:
    return next((value for key, value in bound.items() if key != "path"), None)


def is_bound(value: Any) -> bool:
    return isinstance(value, dict) and any(key.startswith(("path", "literal")) for key in value)


def _update_components(surface: Surface, update: SurfaceUpdate) -> None:
    for each in update.components:
        instance = surface.components[each.id] = each.to_json()
        surface.unbound.pop(each.id, None)
        for bound in _bound_values(instance):
            # A relative path has no place until it is drawn, and then falls back on its literal.
            if bound.get("path", "").startswith("/") and (first := literal(bound)) is not None:
                surface.put(split(bound["path"]), first)


def _update_data(surface: Surface, update: DataModelUpdate) -> None:
    base = split(update.path or "")
    if not base:
        surface.data = {}
    if base and not update.contents:
        surface.put(base, {})
    for entry in update.contents:
        surface.put(base if entry.key == "." else (*base, entry.key), entry.value)


def _bound_values(value: Any) -> Iterator[dict[str, Any]]:
    if is_bound(value):
        yield value
    else:
        for each in items(value).values():
            yield from _bound_values(each)


def _depth(value: Any) -> int:
    return max((1 + _depth(each) for each in items(value).values()), default=0)
