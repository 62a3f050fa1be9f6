"""What channel packages share: rendering, downloads, HTTP errors and state files."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterable, Callable, Mapping
from pathlib import Path
from typing import Any

from openclaw import ChannelError, RichText, Span, write_atomically

Marker = tuple[str, str] | Callable[[str, str], str]
"""What goes before and after a span, or a function of its rendered inside and its `detail`."""


def render(
    rich: RichText,
    markers: Mapping[str, Marker],
    escape: Callable[[str], str] = str,
    escape_code: Callable[[str], str] | None = None,
) -> str:
    """Write `rich` in a platform's markup. Code is escaped like other text unless told otherwise.

    With no marker, a link is `label (address)`, a quote's lines start with `> `, and any other
    span is bare. A marker's function must escape the `detail` itself.
    """
    spans = deque(rich.spans)

    def inside(start: int, end: int, clean: Callable[[str], str]) -> str:
        parts = []
        while spans and spans[0].start < end:
            span = spans.popleft()
            is_code = span.kind in ("code", "block")
            body = inside(span.start, span.end, (escape_code or escape) if is_code else escape)
            parts += [clean(rich.text[start : span.start]), wrap(span, body)]
            start = span.end
        return "".join([*parts, clean(rich.text[start:end])])

    def wrap(span: Span, body: str) -> str:
        if marker := markers.get(span.kind):
            return marker(body, span.detail) if callable(marker) else marker[0] + body + marker[1]
        if span.kind == "link" and rich.text[span.start : span.end] != span.detail:
            return body + escape(f" ({span.detail})")
        return "> " + body.replace("\n", "\n> ") if span.kind == "quote" else body

    return inside(0, len(rich.text), escape)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


async def read_limited(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    """Collect a download for `RemoteFile.fetch`, and give up as soon as it passes the limit."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise ChannelError("permanent", "it is too big")
    return bytes(data)


def join_lines(*lines: str | None) -> str:
    """Put each text that is not empty on a line of its own."""
    return "\n".join(filter(None, lines))


def http_error(platform: str, status: int, retry_after: str = "") -> ChannelError:
    """Return the error for an HTTP status, with the `Retry-After` header if it is to be obeyed."""
    return ChannelError(
        "temporary" if status == 429 or status >= 500 else "permanent",
        f"{platform} answered {status}",
        retry_after=float(retry_after) if retry_after.isdecimal() else None,
    )


async def read_state(path: Path, version: int = 1) -> dict[str, Any] | None:
    """Read a file that `write_state` wrote, or return None if there is none.

    Raises `ValueError` if it is damaged, and a permanent `ChannelError` for another version.
    """
    try:
        state = json.loads(await asyncio.to_thread(path.read_bytes))
    except FileNotFoundError:
        return None
    if not isinstance(state, dict):
        raise ValueError(f"{path} is damaged")
    if state.pop("version", version) != version:
        raise ChannelError("permanent", f"{path} is a newer release's; upgrade again")
    return state


async def write_state(path: Path, state: Mapping[str, Any], version: int = 1) -> None:
    """Save a little of an account's state as JSON, atomically and with its format's version."""
    data = json.dumps({"version": version, **state}).encode()
    writing = asyncio.get_running_loop().run_in_executor(None, write_atomically, path, data)
    try:
        await asyncio.shield(writing)
    except asyncio.CancelledError:  # No write may outlive its transport.
        await asyncio.wait([writing])
        raise
