"""Renders replies as Telegram's HTML."""

import re
from collections.abc import Iterator
from html import escape

from openclaw import RichText
from openclaw_messaging.api import Marker, render, utf16_length

LIMIT = 4096

# Telegram notifies whoever an @name names, unless it is code or part of an address.
# An @ at the end may be the start of a name that goes on in another style.
_NAME = re.compile(r"https?://\S+|((?<![A-Za-z0-9_])@(?:[A-Za-z0-9_]+|\Z))")


def to_html(rich: RichText) -> str:
    markers: dict[str, Marker] = {
        "bold": ("<b>", "</b>"),
        "italic": ("<i>", "</i>"),
        "strike": ("<s>", "</s>"),
        "code": ("<code>", "</code>"),
        "quote": ("<blockquote>", "</blockquote>"),
        "block": _block,
        "link": _link,
    }
    return render(rich, markers, _prose, _literal)


def measure(rich: RichText) -> int:
    """Return the length that the limit counts, which leaves out the tags."""
    return utf16_length(rich.text)


def mention_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Yield each @name's offset and length, in UTF-16 units."""
    for found in _NAME.finditer(text):
        if found[1]:
            yield utf16_length(text[: found.start()]), len(found[1])


def _literal(text: str) -> str:
    return escape(text, quote=False)


def _prose(text: str) -> str:
    return _NAME.sub(lambda each: f"<code>{each[0]}</code>" if each[1] else each[0], _literal(text))


def _block(body: str, language: str) -> str:
    if language:
        return f'<pre><code class="language-{escape(language)}">{body}</code></pre>'
    return f"<pre>{body}</pre>"


def _link(body: str, address: str) -> str:
    label = re.sub("</?code>", "", body)  # Telegram allows no code inside a link.
    return f'<a href="{escape(address)}">{label}</a>'
