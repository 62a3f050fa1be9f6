"""The base of every value that crosses a boundary."""

from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel


class Value(BaseModel):
    """Immutable data: snake_case in Python and camelCase in JSON. Unknown fields are ignored."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=lru_cache(1024)(to_camel),  # Most field names recur.
        validate_by_name=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,  # The input may be a secret.
        defer_build=True,  # Most models are never used by a given command.
    )

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with these fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        return type(self)(**{**vars(self), **changes})

    def to_json(self) -> dict[str, Any]:
        """Return JSON data, without the fields that are None."""
        return self.model_dump(mode="json", exclude_none=True)


class NoParams(Value):
    """The params of a method that takes none."""


def explain_invalid(error: ValidationError) -> str:
    """Return the first few faults on one line, without the values, which may be secrets."""
    faults = error.errors(include_input=False, include_url=False)[:5]
    lines = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in faults)
    return "; ".join(line.removeprefix(": ") for line in lines)
