"""The immutable state of one screen."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from openclaw import ClawError
from openclaw_canvas.a2ui.messages import A2uiMessage
from openclaw_canvas.a2ui.resolve import ResolvedControl, ResolvedSurface
from openclaw_canvas.a2ui.surface import Surface, apply

FORMAT = 1
MAX_SURFACES = 16
MAX_CHARS = 1024 * 1024
MAX_ENTERED_CHARS = 20_000

_STALE = "this has changed since it was drawn; try again"


@dataclass(frozen=True, eq=False)
class ScreenState:
    """The page and the surfaces on a screen. A change returns a new state, or raises.

    Changes compute for some milliseconds, so make them in a thread.
    """

    showing: Literal["page", "a2ui", "nothing"] = "page"
    page: str | None = None
    """The last page presented, as an address relative to the canvas folder."""
    presentations: int = 0
    """Counts up, so that presenting a page again brings the user back to it."""
    surfaces: dict[str, Surface] = field(default_factory=dict)
    resolved: dict[str, ResolvedSurface] = field(default_factory=dict)

    @classmethod
    def parse(cls, stored: bytes) -> ScreenState:
        given = json.loads(stored)
        if given["version"] != FORMAT:
            raise ClawError("the canvas was saved by a newer version; upgrade to use it")
        surfaces = {name: Surface(**each) for name, each in given["surfaces"].items()}
        return cls(given["showing"], given["page"])._with_surfaces(surfaces)

    def dump(self) -> bytes:
        surfaces = {name: vars(each) for name, each in self.surfaces.items()}
        stored = {"version": FORMAT, "showing": self.showing, "page": self.page}
        return json.dumps(stored | {"surfaces": surfaces}).encode()

    def to_json(self) -> dict[str, Any]:
        """Return what a browser is sent."""
        surfaces = [
            {"id": name, "styles": self.surfaces[name].styles, "tree": each.tree}
            for name, each in self.resolved.items()
            if each.tree
        ]
        return {"showing": self.showing, "presentations": self.presentations, "surfaces": surfaces}

    def notes(self) -> list[str]:
        return [note for each in self.resolved.values() for note in each.notes.values()][:6]

    def with_page(self, page: str) -> ScreenState:
        return replace(self, showing="page", page=page, presentations=self.presentations + 1)

    def hidden(self) -> ScreenState:
        return replace(self, showing="nothing")

    def without_surfaces(self) -> ScreenState:
        return self._with_surfaces({})

    def with_messages(
        self, messages: Sequence[A2uiMessage], conversation: dict[str, Any] | None
    ) -> ScreenState:
        surfaces = {name: _copy(each) for name, each in self.surfaces.items()}
        for message in messages:
            if (surface := apply(surfaces, message)) and conversation:
                surface.conversation = conversation
        return replace(self, showing="a2ui")._with_surfaces(surfaces)

    def with_input(self, name: str, key: str, value: Any) -> ScreenState:
        control = self._control(name, key)
        if not _accepts(control.node, value):
            raise ClawError("this input cannot take that value")
        surface = _copy(self.surfaces[name])
        if control.path is None:
            surface.unbound.setdefault(control.component_id, {})[key] = value
        else:
            surface.put(control.path, value)
        return self._with_surfaces(self.surfaces | {name: surface})

    def action(self, name: str, key: str, action: str) -> dict[str, Any]:
        """Return a button's `userAction`, less its timestamp."""
        control = self._control(name, key)
        if control.node.get("action") != action:
            raise ClawError(_STALE)
        source = {"surfaceId": name, "sourceComponentId": control.component_id}
        return {"name": action, **source, "context": control.context}

    def _control(self, name: str, key: str) -> ResolvedControl:
        if name not in self.resolved or key not in self.resolved[name].controls:
            raise ClawError(_STALE)
        return self.resolved[name].controls[key]

    def _with_surfaces(self, surfaces: dict[str, Surface]) -> ScreenState:
        if len(surfaces) > MAX_SURFACES:
            names = ", ".join(self.surfaces)
            raise ClawError(f"there may be {MAX_SURFACES} surfaces; deleteSurface one of: {names}")
        if len(repr(surfaces)) > MAX_CHARS:
            raise ClawError(f"the surfaces would hold over {MAX_CHARS:,} characters; delete some")
        resolved = {
            name: self.resolved[name]
            if each is self.surfaces.get(name)
            else ResolvedSurface(name, each)
            for name, each in surfaces.items()
        }
        return replace(self, surfaces=surfaces, resolved=resolved)


def _copy(surface: Surface) -> Surface:
    return Surface(**json.loads(json.dumps(vars(surface))))


def _accepts(node: dict[str, Any], value: Any) -> bool:
    match node["kind"]:
        case "CheckBox":
            return isinstance(value, bool)
        case "Slider":
            return type(value) in (int, float) and node["minValue"] <= value <= node["maxValue"]
        case "MultipleChoice":
            offered = {each["value"] for each in node["options"]}
            most = node.get("maxAllowedSelections", len(offered))
            return isinstance(value, list) and len(value) <= most and offered.issuperset(value)
        case "TextField" | "DateTimeInput":
            return isinstance(value, str) and len(value) <= MAX_ENTERED_CHARS
    return False
