"""Tell from a server's error what kind of failure it is, and so what may help."""

import math
import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from openclaw import ModelError, ModelFault
from openclaw_commons.model_api.codec import decode, encode, mend

_OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|exceed_context_size|request_too_large"
    r"|(prompt|input) (is )?too long|maximum (context|prompt) length|exceeded model token limit"
    r"|exceeds? (the )?(model's )?(available |maximum |max )?context"
    r"|input token count.{0,40} exceeds|longer than the (model's )?context"
    r"|context (window|size|length) (exceeds|has been exceeded|exceeded)"
    r"|reduce the length of the (messages|prompt)|greater than the context length"
)
_BILLING = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|billing_(error|hard_limit|not_active)"
    r"|credit balance is too low|reached your specified .{0,20}usage limits"
)
_RATE_LIMIT = re.compile(r"rate[_ -]?limit|too many requests|resource_exhausted|tokens per min")
_AUTH = re.compile(
    r"authentication_error|permission_error|invalid[_ ]api[_ ]key|api[_ ]key[_ ](not valid|invalid)"
    r"|api key expired|valid api key|unauthori[sz]ed"
)
_REFUSAL = re.compile(
    r"content_filter|policy_violation|content (management|filtering) policy|(cyber|bio)_policy"
    r"|flagged (as potentially violating|for)|content exists risk|prohibited_content"
    r"|data_inspection_failed"
)
_BAD_REQUEST = re.compile(r"invalid_|not_found|image_(too|parse|file)")
_RETRY_DELAY = re.compile(r'"retryDelay":"([\d.]+)s"')
_BY_STATUS: Mapping[int | None, ModelFault] = {
    401: "auth",
    402: "billing",
    403: "auth",
    408: "timeout",
    429: "rate_limit",
    504: "timeout",
    524: "timeout",
}


def classify(status: int | None, text: str) -> ModelFault:
    """Classify an error by its message, type and code in `text`. In a stream it has no status."""
    text = text.lower()
    if _BILLING.search(text):
        return "billing"
    if _REFUSAL.search(text):  # Before the status: OpenRouter's moderation answers 403.
        return "refusal"
    # Before overflow: a limit on tokens a minute is worded much like a full window.
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if _RATE_LIMIT.search(text):
        return "rate_limit"
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if _AUTH.search(text):
        return "auth"
    if status is None:
        return "invalid" if _BAD_REQUEST.search(text) else "overloaded"
    return "overloaded" if status >= 500 else "invalid"


def http_error(status: int, body: bytes, headers: Mapping[str, str], now: float) -> ModelError:
    try:
        document = decode(body)
    except ValueError:
        text = body.decode(errors="replace")
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        document = title[1] if title else text
    reason, details = _explain(document)
    delay = _RETRY_DELAY.search(details)  # Google's way.
    wait = _retry_after(headers, now) if delay is None else _seconds(delay[1])
    message = f"HTTP {status}: {reason}".removesuffix(": ")
    return ModelError(classify(status, details), message, retry_after=wait)


def stream_error(event: Mapping[str, Any]) -> ModelError:
    """Read an event with an `error`, in a response that began with 200."""
    reason, details = _explain(event)
    code = event["error"].get("code") if isinstance(event["error"], dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    return ModelError(classify(status, details), reason)


def refusal(explanation: str | None) -> ModelError:
    """Return the error for a reply that the service declined to give, or stopped."""
    return ModelError("refusal", explanation or "the service gave no reason")


def _explain(document: Any) -> tuple[str, str]:
    """Return the reason for a person, and all that the error says for `classify`."""
    if isinstance(document, list) and document:
        document = document[0]
    error = (document.get("error") or document) if isinstance(document, dict) else document
    details = mend(error) if isinstance(error, str) else encode(error).decode()
    if not isinstance(error, dict):
        return details.strip(), details
    reason = error.get("message") or error.get("detail") or error
    reason = mend(reason) if isinstance(reason, str) else encode(reason).decode()
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter's own message says little.
        reason = f"{reason}: {mend(str(metadata['raw']))}"
    return reason, details


def _retry_after(headers: Mapping[str, str], now: float) -> float | None:
    if (milliseconds := _seconds(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    if (seconds := _seconds(value)) is not None:
        return seconds
    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - now) if date else None
    except (OverflowError, ValueError):
        return None


def _seconds(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None
