"""JSON to and from model servers. Half a surrogate pair is legal there, and nowhere else."""

import json
import math
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

DEEPEST_ARGUMENTS = 64


def encode(value: Any) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        return to_json(mend_all(value), inf_nan_mode="null")


def decode(data: bytes) -> Any:
    """Raise `ValueError` unless it is JSON. Lone surrogates stay: a later chunk may pair them."""
    try:
        return from_json(data)
    except ValueError:
        return _loads(data.decode(errors="replace"))


def mend(text: str) -> str:
    """Join surrogate pairs, and replace lone surrogates with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def mend_all(value: Any) -> Any:
    if isinstance(value, str):
        return mend(value)
    if isinstance(value, dict):
        return {mend_all(key): mend_all(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mend_all(item) for item in value]
    return value


def parse_arguments(text: str) -> dict[str, Any]:
    """Read a tool call's arguments, or raise `ValueError` with a reason for the model."""
    if not text.strip():
        return {}
    value = _loads(text)
    if not isinstance(value, dict):
        raise ValueError("they must be one JSON object")
    _check(value, DEEPEST_ARGUMENTS)
    arguments: dict[str, Any] = mend_all(value)
    return arguments


def _loads(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # Small models leave line breaks unescaped.
    except RecursionError:
        raise ValueError("the nesting is too deep") from None


def _check(value: Any, depth: int) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError("the nesting is too deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check(item, depth - 1)
