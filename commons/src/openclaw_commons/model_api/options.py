"""The fields of a request beside its messages."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from openclaw import ModelError, ModelInfo, ThinkingLevel, Value, explain_invalid

M = TypeVar("M", bound=Value)

USUAL_OUTPUT_TOKENS = 32_768

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def effort_for(level: ThinkingLevel, supported: Collection[str]) -> str | None:
    """Return the least effort that meets the level, else the greatest. None leaves it open."""
    if level == "adaptive":
        return None
    rank = 0 if level == "off" else _EFFORTS.index(level)
    nearest_first = (*_EFFORTS[rank:], *reversed(_EFFORTS[:rank]))
    return next((effort for effort in nearest_first if effort in supported), None)


def output_limit(model: ModelInfo) -> int:
    """Return the length past which a reply's text, thinking or arguments are cut off.

    It is twice what the tokens usually make, so that a server that keeps the limit is first.
    """
    window = model.context_window or USUAL_OUTPUT_TOKENS
    return 8 * (model.max_tokens or min(window, USUAL_OUTPUT_TOKENS))


def with_params(body: dict[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the owner's fields over ours. A null removes a field, and objects are merged."""
    for name, value in params.items():
        if value is None:
            body.pop(name, None)
        elif isinstance(value, Mapping):
            ours = body.get(name)
            body[name] = with_params(dict(ours) if isinstance(ours, dict) else {}, value)
        else:
            body[name] = value
    return body


def read_compat(kind: type[M], values: Mapping[str, Any]) -> M:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise ModelError("invalid", f"compat.{explain_invalid(error)}") from None
