"""Parse request frames, and serialise responses and events."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from openclaw import RpcError
from openclaw_client.api import frames

_SURROGATE = re.compile("[\ud800-\udfff]")
# A string with the mark after it, or a mark alone: each is about one value, or one key.
_TOKEN = re.compile(r""""(?:[^"\\]++|\\.)*+"?,?|[,\[{]""", re.DOTALL)


def has_too_many_values(text: str) -> bool:
    """Check before parsing: two bytes of JSON can become a kilobyte of objects and errors."""
    limit = frames.MAX_FRAME_VALUES
    if len(text) <= limit or sum(map(text.count, ",[{")) <= limit:
        return False
    return any(islice(_TOKEN.finditer(text), limit, None))


def parse_request(text: str) -> frames.RequestFrame:
    """Raise `ValidationError` if the text is not a request."""
    try:
        return frames.RequestFrame.model_validate_json(text)
    except ValidationError:
        # JavaScript sends half a surrogate pair for an emoji that was cut, and pydantic refuses it.
        with suppress(ValueError, RecursionError):
            text = _SURROGATE.sub("\ufffd", json.dumps(json.loads(text), ensure_ascii=False))
        return frames.RequestFrame.model_validate_json(text)


def dumps(value: Any) -> bytes:
    try:
        return to_json(value, exclude_none=True, inf_nan_mode="null")
    except PydanticSerializationError:  # Half a surrogate pair, as a model or a file name may hold.
        plain = to_jsonable_python(value, exclude_none=True, inf_nan_mode="null")
        return json.dumps(plain, ensure_ascii=False).encode(errors="replace")


def success_frame(id: str, payload: Any) -> bytes:
    return dumps({"type": "res", "id": id, "ok": True, "payload": payload})


def error_frame(id: str, error: RpcError, redact: Callable[[str], str]) -> bytes:
    shape = frames.ErrorShape(
        code=error.code,
        message=redact(str(error)),
        details=dict(error.details) or None,
        retryable=None if error.retry_after_ms is None else True,
        retry_after_ms=error.retry_after_ms,
    )
    frame = {"type": "res", "id": id, "ok": False, "error": shape}
    try:
        return dumps(frame if error.payload is None else frame | {"payload": error.payload})
    except PydanticSerializationError:  # Its caller still waits for an answer.
        return dumps(frame | {"error": shape.replace(details=None)})


def event_head(name: str, payload: Any, **extra: Any) -> bytes:
    """Return an event frame without its last brace, for each connection to end with its `seq`."""
    return dumps({"type": "event", "event": name, "payload": payload, **extra})[:-1]
