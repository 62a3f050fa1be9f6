"""Replies as Block Kit's rich text.

Slack's older markup, mrkdwn, has no way to escape `*`, `_`, `~` or a backtick. In rich text the
styles stand beside the text, so nothing that a model writes can become markup or a mention.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from openclaw import RichText, Span
from openclaw_messaging.api import utf16_length

Element = dict[str, Any]

_STYLES = ("bold", "italic", "strike", "code")
_SCHEMES = ("http://", "https://", "mailto:")
_BARE_ADDRESS = re.compile(r"(https?://(?:[^\s<>()]|\([^\s<>()]*\))*(?:[\w/=]|\([^\s<>()]*\)))")
# Slack refuses blocks of about 13,000 characters in all, and their structure seems to count.
_COST_OF_A_SPAN = 30


def render(rich: RichText) -> str:
    """Return the elements of one `rich_text` block, as JSON."""
    groups = [
        (container.kind if container else None, list(runs))
        for container, runs in groupby(_runs(rich), lambda run: _container(run[1]))
    ]
    parts = []
    for index, (kind, runs) in enumerate(groups):
        if kind != "block":  # Each part starts on a line of its own.
            if index > 0:
                runs[0] = (runs[0][0].removeprefix("\n"), runs[0][1])
            if index < len(groups) - 1:
                runs[-1] = (runs[-1][0].removesuffix("\n"), runs[-1][1])
        name = {"block": "preformatted", "quote": "quote"}.get(kind or "", "section")
        if leaves := [leaf for text, spans in runs if text for leaf in _leaves(text, spans)]:
            parts.append({"type": f"rich_text_{name}", "elements": leaves})
    return json.dumps(parts, ensure_ascii=False)


def measure(rich: RichText) -> int:
    extras = sum(_COST_OF_A_SPAN + min(len(span.detail), 2000) for span in rich.spans)
    return utf16_length(rich.text) + extras


def plain(text: str) -> list[Element]:
    return [{"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}]


def text_of(parts: Sequence[Element]) -> str:
    return "\n".join("".join(leaf["text"] for leaf in part["elements"]) for part in parts)


def _runs(rich: RichText) -> Iterator[tuple[str, list[Span]]]:
    """Cut the text wherever a span starts or ends, and name the spans over each run."""
    cuts = {0, len(rich.text), *(edge for span in rich.spans for edge in (span.start, span.end))}
    waiting = list(reversed(rich.spans))
    over: list[Span] = []
    for start, end in pairwise(sorted(cuts)):
        entering = []
        while waiting and waiting[-1].start <= start:
            entering.append(waiting.pop())
        over = [span for span in (*over, *entering) if span.end > start]
        text = rich.text[start:end]
        yield text, over
        for link in (span for span in over if span.kind == "link" and span.end == end):
            if not link.detail.startswith(_SCHEMES) and link.detail != text:
                yield f" ({link.detail})", over


def _container(spans: Sequence[Span]) -> Span | None:
    """Slack nests neither, so a code block beats a quote, and an outer quote an inner one."""
    return next((span for kind in ("block", "quote") for span in spans if span.kind == kind), None)


def _leaves(text: str, spans: Sequence[Span]) -> Iterator[Element]:
    details = {span.kind: span.detail for span in spans}
    style = {kind: True for kind in details if kind in _STYLES}
    look = {"style": style} if style else {}
    if "block" in details:
        yield {"type": "text", "text": text}
    elif details.get("link", "").startswith(_SCHEMES):
        yield {"type": "link", "url": details["link"], "text": text, **look}
    else:
        for index, piece in enumerate([text] if "code" in details else _BARE_ADDRESS.split(text)):
            if index % 2:
                yield {"type": "link", "url": piece, "text": piece, **look}
            elif piece:
                yield {"type": "text", "text": piece, **look}
