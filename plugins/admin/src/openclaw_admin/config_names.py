"""Find the config's values that should be a keyword or a known name, and are neither."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from openclaw import Host
from openclaw_commons.names import Names

_Use = tuple[str, str, Names]


def used_names(host: Host) -> list[_Use]:
    """Return the key, the text and the rule of each name. It needs only the config's models."""
    models = () if host.config.error else host.config.models
    return [use for each in models for use in _walk(each.at, host.config.value(each.at), each)]


def unknown_names(host: Host) -> list[str]:
    """Return a warning for each name that nothing here has. The host must be loaded."""
    uses = used_names(host)
    faults = (f"{key}: {why}" for key, text, rule in uses if (why := rule.fault(host, text)))
    return list(dict.fromkeys(faults))


def _walk(key: str, value: Any, shape: Any, *marks: object) -> Iterator[_Use]:
    origin, arguments = get_origin(shape), get_args(shape)
    if isinstance(value, str | int | float):
        yield from ((key, str(value), mark) for mark in marks if isinstance(mark, Names))
    if value is None:
        return
    if origin is Annotated:
        yield from _walk(key, value, *arguments)
    elif origin in (Union, UnionType):
        for branch in arguments:
            yield from _walk(key, value, branch)
    elif isinstance(value, list) and origin in (tuple, list, set, frozenset):
        for index, item in enumerate(value):
            yield from _walk(f"{key}[{index}]", item, arguments[0])
    elif isinstance(value, dict) and origin is dict:
        for name, child in value.items():
            yield from _walk(key, name, arguments[0])
            yield from _walk(f"{key}.{name}", child, arguments[1])
    elif isinstance(value, dict) and not origin and isinstance(shape, type):
        for name, field in shape.model_fields.items() if issubclass(shape, BaseModel) else ():
            alias = field.alias or name
            inner = f"{key}.{alias}".removeprefix(".")
            yield from _walk(inner, value.get(alias), field.annotation, *field.metadata)
