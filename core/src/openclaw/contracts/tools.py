"""Tools. Defining one imports nothing heavy: its schema is built when it is first offered."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, get_type_hints, overload

from openclaw.errors import ClawError
from openclaw.lazy import lazy_imports
from openclaw.threads import AsyncCallable

with lazy_imports():
    import pydantic

    from openclaw.contracts.base import explain_invalid

if TYPE_CHECKING:
    from openclaw import Ask, Block, Host, Run


class ToolError(ClawError):
    """Raised by a tool to tell the model what went wrong."""


@dataclass(frozen=True)
class ToolContext:
    """Where a tool is running. It is given to a tool that has a parameter named `context`."""

    host: Host
    run: Run
    readable: Sequence[Path] = ()
    """Folders outside `run.workspace` that may be read, such as those of skills."""


_Review = Callable[[Mapping[str, Any], ToolContext], Awaitable["Ask | Block | None"]]


class _Options(TypedDict, total=False):
    name: str
    group: str
    read_only: bool
    guest_safe: bool
    colleague_safe: bool
    timeout: float | None
    review: _Review
    examples: Mapping[str, Mapping[str, Any]]


class Tool:
    """A function that a model may call. Its docstring and typed signature are what the model sees.

    It returns text, a list of `Text` and `Image`, or JSON data. A subclass with a schema from
    elsewhere overrides `parameters`, `validate` and `run`.

    - `group`: lets tool policies name it as `group:<group>`.
    - `read_only`: it changes nothing, so it may run beside other such calls.
    - `guest_safe`: guests may use it without being listed for it.
    - `colleague_safe`: the same, but only for guests from another account, on a shared node.
    - `timeout`: seconds before the call is given up; None if the tool keeps its own limit.
    - `review`: judges the final arguments, after every hook, and may ask or block.
    - `examples`: requests, each with the arguments that serve it. A small model learns the tool
      from these, and may use only the arguments that one of them does.
    """

    def __init__(self, function: Callable[..., Any], /, **options: Unpack[_Options]) -> None:
        self.function = function
        self.name = options.get("name", function.__name__)
        self.description = " ".join((function.__doc__ or "").split())
        self.group = options.get("group")
        self.read_only = options.get("read_only", False)
        self.guest_safe = options.get("guest_safe", False)
        self.colleague_safe = options.get("colleague_safe", False)
        self.timeout = options.get("timeout", 300.0)
        self.review = options.get("review")
        self.examples = options.get("examples", {})

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The arguments' JSON Schema."""
        schema = self._arguments.model_json_schema()
        compact: dict[str, Any] = _compact(schema, schema.get("$defs", {}))
        return compact

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments as they would really run, or raise `ToolError`."""
        return self._parse(arguments).model_dump(mode="json", by_alias=True, exclude_unset=True)

    async def run(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        values = {name.removesuffix("_"): value for name, value in self._parse(arguments)}
        if "context" in self._signature:
            values["context"] = context
        return await self._call(**values)

    def _parse(self, arguments: Mapping[str, Any]) -> pydantic.BaseModel:
        try:
            return self._arguments.model_validate(arguments)
        except pydantic.ValidationError as error:
            raise ToolError(f"Invalid arguments: {explain_invalid(error)}") from None

    @cached_property
    def _signature(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @cached_property
    def _call(self) -> AsyncCallable:
        return AsyncCallable(self.function)

    @cached_property
    def _arguments(self) -> type[pydantic.BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        # The underscore frees names such as `json` and `copy`, which BaseModel has taken.
        fields: dict[str, Any] = {
            f"{name}_": (hints.get(name, str), ... if each.default is each.empty else each.default)
            for name, each in self._signature.items()
            if name != "context"
        }
        config = pydantic.ConfigDict(extra="forbid", alias_generator=lambda name: name[:-1])
        return pydantic.create_model(self.name, __config__=config, **fields)


@dataclass(frozen=True)
class ToolSource:
    """Tools that are learnt after the start, or that depend on the config.

    `list` is awaited for each run, so it should answer from memory; it gets 15 seconds. `claw
    doctor` calls it on a host that is not started. A session keeps the names and schemas that it
    saw on its first turn, until a reset or a compaction. Calls go to the current tool of that
    name, and fail if there is none. A name that `register_tools` has taken is passed over.
    """

    name: str
    list: Callable[[Host], Awaitable[Sequence[Tool]]]


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(**options: Unpack[_Options]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[_Options]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a `Tool` of a function: `@tool`, or `@tool(read_only=True)`."""
    return Tool(function) if function else lambda function: Tool(function, **options)


def _compact(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """Inline references and drop titles and nulls: they cost tokens, and some APIs refuse them."""
    if isinstance(schema, list):
        return [_compact(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if "$ref" in schema:
        name = schema.pop("$ref").rpartition("/")[2]
        inner = {other: each for other, each in definitions.items() if other != name}
        return _compact(definitions.get(name, {"type": "object"}) | schema, inner)
    branches = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(branches) == 1:
        del schema["anyOf"]
        return _compact(branches[0] | schema, definitions)
    inside = {"items", "anyOf", "oneOf", "prefixItems", "additionalProperties", "propertyNames"}
    for keyword in inside & schema.keys():
        schema[keyword] = _compact(schema[keyword], definitions)
    for keyword in {"properties", "patternProperties"} & schema.keys():
        schema[keyword] = {k: _compact(each, definitions) for k, each in schema[keyword].items()}
    if "properties" in schema:
        schema.pop("additionalProperties", None)
    return {k: v for k, v in schema.items() if k not in ("title", "$defs") and v is not None}
