"""WhatsApp's markup. It has no escapes, so other text goes as it is."""

import re
from functools import partial

from openclaw import RichText, Span
from openclaw_messaging.api import Marker, render


def to_markup(rich: RichText) -> str:
    marks = {"bold": "*", "italic": "_", "strike": "~", "code": "`"}
    markers: dict[str, Marker] = {kind: partial(_styled, mark) for kind, mark in marks.items()}
    spans = (
        each for each in rich.spans if each.kind not in marks or _is_at_word_boundary(rich, each)
    )
    return render(rich._replace(spans=tuple(spans)), markers | {"block": _block})


def _is_at_word_boundary(rich: RichText, span: Span) -> bool:
    """A mark next to a letter, as in most Chinese or Japanese, would be shown literally."""
    before = rich.text[max(span.start - 1, 0) : span.start]
    after = rich.text[span.end : span.end + 1]
    return not (before.isalnum() or after.isalnum())


def _styled(mark: str, body: str, _: str) -> str:
    """A style ends with its line, and its marks must touch the words."""
    return re.sub(r"\S(?:.*\S)?", lambda words: f"{mark}{words[0]}{mark}", body)


def _block(body: str, _: str) -> str:
    unfenced = re.sub("``(?=`)|`$", "\\g<0>\u200b", body)  # Or it would end the block early.
    return f"```{unfenced}```"
