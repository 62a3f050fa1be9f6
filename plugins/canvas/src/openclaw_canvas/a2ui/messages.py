"""Parses A2UI's four messages, with errors that tell a model what to correct."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from openclaw import ClawError
from openclaw_canvas.a2ui.catalog import A2uiModel, Component, Id, Pointer

MAX_CHARS = 256 * 1024
MAX_PROBLEMS = 8
EXAMPLE = (
    '{"surfaceUpdate":{"surfaceId":"main","components":[{"id":"root","component":'
    '{"Text":{"text":{"literalString":"Hi"}}}}]}}\n'
    '{"beginRendering":{"surfaceId":"main","root":"root"}}'
)

_NEWER = {"version", "createSurface", "updateComponents", "updateDataModel"}
_GAP = re.compile(r"[\s\ufeff]*")


class ComponentInstance(A2uiModel):
    id: Id
    component: Component
    weight: int | float | None = Field(default=None, ge=0)


class SurfaceUpdate(A2uiModel):
    surface_id: Id
    components: list[ComponentInstance] = Field(min_length=1)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        seen = set()
        for each in self.components:
            if each.id in seen:
                raise ValueError(f"two components have the id {each.id!r}")
            seen.add(each.id)
        return self


class DataEntry(A2uiModel):
    key: Id
    value_string: str | None = None
    value_number: int | float | None = None
    value_boolean: bool | None = None
    value_map: list[DataEntry] | None = None

    one_of_error = "give one of valueString, valueNumber, valueBoolean and valueMap"

    @property
    def value(self) -> Any:
        if self.value_map is not None:
            return {each.key: each.value for each in self.value_map}
        scalars = self.value_string, self.value_number, self.value_boolean
        return next(each for each in scalars if each is not None)


class DataModelUpdate(A2uiModel):
    surface_id: Id
    contents: list[DataEntry]
    path: Pointer | None = None


class Styles(A2uiModel):
    font: Id | None = None
    primary_color: str | None = Field(default=None, pattern=r"^#[0-9a-fA-F]{6}$")


class BeginRendering(A2uiModel):
    surface_id: Id
    root: Id
    catalog_id: Pointer | None = None
    styles: Styles | None = None


class DeleteSurface(A2uiModel):
    surface_id: Id


class A2uiMessage(A2uiModel):
    """One message from the agent, which has exactly one of these fields."""

    surface_update: SurfaceUpdate | None = None
    data_model_update: DataModelUpdate | None = None
    begin_rendering: BeginRendering | None = None
    delete_surface: DeleteSurface | None = None

    one_of_error = (
        "give each of surfaceUpdate, dataModelUpdate, beginRendering and deleteSurface "
        "a message of its own"
    )

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and (newer := _NEWER & given.keys()):
            raise ValueError(f"{min(newer)} is from A2UI 0.9. Write 0.8, as in:\n{EXAMPLE}")
        return given


def parse_jsonl(jsonl: str) -> list[A2uiMessage]:
    """Parse one message a line, or messages over several lines, or an array of them."""
    if len(jsonl) > MAX_CHARS:
        raise ClawError(f"jsonl is over {MAX_CHARS:,} characters; send it in parts")
    messages: list[A2uiMessage] = []
    problems: list[str] = []
    for number, given in enumerate(_values(jsonl), 1):
        try:
            messages.append(A2uiMessage.model_validate(given))
        except ValidationError as error:
            for each in error.errors(include_url=False):
                why = each["msg"].removeprefix("Value error, ")
                problems.append(f"message {number}{_describe_location(given, each['loc'])}: {why}")
        if len(problems) >= MAX_PROBLEMS:
            break
    if problems:
        raise ClawError("\n".join(list(dict.fromkeys(problems))[:MAX_PROBLEMS]))
    if not messages:
        raise ClawError(f"jsonl holds no message. For example:\n{EXAMPLE}")
    return messages


def _values(jsonl: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (gap := _GAP.match(jsonl, end)) and gap.end() < len(jsonl):
        try:
            value, end = decoder.raw_decode(jsonl, gap.end())
            json.dumps(value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            line = jsonl.count("\n", 0, gap.end()) + 1
            near = jsonl[max(error.pos - 40, 0) : error.pos]
            raise ClawError(
                f"the message that starts on line {line} is not JSON: {error.msg} after {near!r}. "
                "Check its quotes and closing brackets"
            ) from None
        except UnicodeError:
            raise ClawError("jsonl has half of a \\u surrogate pair; write the character") from None
        except (RecursionError, ValueError):
            raise ClawError("jsonl is nested too deeply, or has too long a number") from None
        yield from value if isinstance(value, list) else [value]


def _describe_location(given: Any, location: tuple[int | str, ...]) -> str:
    """Name a component by its id, and leave out the names of pydantic's union branches."""
    place = ""
    for step in location[:12]:
        if isinstance(given, list) and isinstance(step, int):
            given = given[step]
            name = given.get("id") if isinstance(given, dict) else None
            place += f"[id={name[:60]!r}]" if isinstance(name, str) else f"[{step}]"
        elif isinstance(given, dict):
            given = given.get(step)
            place += f".{step}" if place else f", {step}"
    return place
