"""Replies in Discord's own dialect of Markdown."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from openclaw import RichText, Span
from openclaw_messaging import api

LIMIT = 2000

_ZERO_WIDTH_SPACE = "\u200b"
_ACTIVE = re.compile(
    r"""
    (?P<address>https?://(?:[^\s<>()`*|]|\([^\s<>()`*|]*\))*(?:[\w/=]|\([^\s<>()`*|]*\)))
    | (?P<lead>^[ ]*\d+(?=\.[ ])|^[ ]*(?=[-+#>]))(?P<opener>.)
    | [\\*_~|`<\[]
    """,
    re.VERBOSE | re.MULTILINE,
)


def render(rich: RichText) -> str:
    markers: dict[str, api.Marker] = {
        "bold": partial(_emphasis, "**"),
        "italic": partial(_emphasis, "*"),
        "strike": partial(_emphasis, "~~"),
        "code": _code,
        "block": _block,
        "link": _link,
    }
    return api.render(rich._replace(spans=tuple(_outermost(rich.spans))), markers, escape, str)


def escape(text: str) -> str:
    """A backslash would become part of an address, so those go between angle brackets."""

    def escape_match(found: re.Match[str]) -> str:
        if found["address"]:
            return f"<{found[0]}>"
        return f"{found['lead']}\\{found['opener']}" if found["opener"] else f"\\{found[0]}"

    return _ACTIVE.sub(escape_match, text)


def _outermost(spans: Sequence[Span]) -> Iterator[Span]:
    """Bold within bold would cancel out, and quotes do not nest."""
    ends: dict[str, int] = {}
    for span in spans:
        if span.start >= ends.get(span.kind, 0):
            ends[span.kind] = span.end
            yield span


def _emphasis(mark: str, body: str, _: str) -> str:
    """A mark counts only if it touches its text."""
    words = body.strip()
    return body.replace(words, mark + words + mark, 1) if words else body


def _code(body: str, _: str) -> str:
    if "`" not in body:
        return f"`{body}`"
    body = re.sub(r"`(?=`)", "`" + _ZERO_WIDTH_SPACE, body)
    return f"``{' ' * body.startswith('`')}{body}{' ' * body.endswith('`')}``"


def _block(body: str, language: str) -> str:
    """Discord has no longer fence, so one in the code is broken up invisibly."""
    body = re.sub(r"``(?=`)", "``" + _ZERO_WIDTH_SPACE, body)
    return f"```{language if re.fullmatch(r'[A-Za-z0-9_+.#-]+', language) else ''}\n{body}\n```"


def _link(label: str, address: str) -> str:
    written = escape(address)
    if label in (written, escape(address.removeprefix("mailto:"))):
        return label
    # Discord masks only web addresses, and not behind a label that has markup or is an address.
    if written != f"<{address}>" or re.search(r"[\\\]`\n]|://", label):
        return f"{label} ({written})"
    return f"[{label}]({written})"
