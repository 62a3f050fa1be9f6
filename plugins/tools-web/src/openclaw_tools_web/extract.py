"""A worker process that turns a page into Markdown."""

import re
from typing import Any

from lxml import html  # type: ignore[import-untyped]
from lxml.etree import ParserError, strip_elements  # type: ignore[import-untyped]
from markdownify import MarkdownConverter
from readability import Document  # type: ignore[import-untyped]
from readability.readability import Unparseable  # type: ignore[import-untyped]
from w3lib.encoding import html_to_unicode

from openclaw import ClawError
from openclaw_commons.processes import limit_own_memory
from openclaw_commons.workers import serve

SHORTEST_ARTICLE = 250

_STARTS_AS_HTML = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)


class _Markdown(MarkdownConverter):
    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return str(el.get("alt") or "")  # Its address may be megabytes of `data:`.


def excerpt(body: bytes, start: int, end: int, memory: int, **page: Any) -> tuple[str, int]:
    """Return a part of the text, and its whole length, which can be 1,000 times the page's."""
    limit_own_memory(memory)
    try:
        text = _text(body, **page)
    except (MemoryError, RecursionError, Unparseable):
        text = None  # The memory comes back only with the end of this block.
    if text is None:
        raise ClawError("The page is too intricate to read.")
    return text[start:end], len(text)


def _text(body: bytes, content_type: str, url: str, mode: str | None) -> str:
    text = html_to_unicode(content_type, body)[1]
    if "\0" in text[:4096]:
        raise ClawError("It is a binary file, and only text can be read.")
    is_html = "html" in content_type.lower() if content_type else _STARTS_AS_HTML.match(text)
    if not (is_html and text.strip()):
        return text
    converter = _Markdown(
        heading_style="ATX",
        escape_asterisks=False,
        escape_underscores=False,
        strip=["a", "b", "strong", "i", "em"] if mode == "text" else [],
    )
    page = Document(text, url=url)
    try:
        title = page.title()
    except ParserError:  # It has not one element.
        return ""
    markdown = "" if mode == "full" else converter.convert(page.summary(html_partial=True))
    if len(markdown) < SHORTEST_ARTICLE:  # An index or a notice, with no article to pick out.
        markdown = converter.convert(_whole(text, url))
    markdown = re.sub(r"\n{3,}", "\n\n", markdown).strip()
    return markdown if title == "[no-title]" else f"Title: {title}\n\n{markdown}"


def _whole(text: str, url: str) -> str:
    """Not just its body: with no `<body>` tag, the parser leaves newer elements in the head."""
    tree = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
    tree.make_links_absolute(url, handle_failures="ignore")
    strip_elements(tree, "title", "script", "style", "svg", "template", with_tail=False)
    return str(html.tostring(tree, encoding="unicode"))


if __name__ == "__main__":
    serve(excerpt)
