"""What the outbox holds, and how it becomes messages that fit a channel."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator

from openclaw import Button, RichText, Value
from openclaw_messaging.accounts import Account
from openclaw_messaging.store import encodable
from openclaw_messaging.text.blocks import fence_after
from openclaw_messaging.text.splitting import split
from openclaw_messaging.toolbox import render, utf16_length

_SILENCE = re.compile(r"^[ \t]*(?:NO_REPLY|no_reply|HEARTBEAT_OK)[ \t\r]*$", re.MULTILINE)


class Letter(Value):
    """Markdown for one chat. With no text and no files, it only takes its draft away."""

    text: Annotated[str, AfterValidator(encodable)]
    buttons: tuple[Button, ...] = ()
    reply_to_id: str | None = None
    draft_id: str | None = None
    """A preview, which becomes its first message."""
    is_draft_buried: bool = False
    """Other messages have come since the preview, so an edit would go unseen."""
    session_key: str | None = None
    run_id: str | None = None
    is_judged: bool = False
    """It is what the `message_sending` guards made of a reply, so they are not asked again."""
    refusal: str | None = None
    """Why they left nothing of it."""


class Piece(Value):
    """One message's text: rendered, and as it is sent if the platform refuses the markup."""

    markup: str | None
    plain: str


class Pieces(Value):
    """A letter as the hooks have passed it. It is stored, so that a restart goes on with it."""

    version: Literal[1] = 1
    text: str
    items: list[Piece]
    files: tuple[str, ...] = ()


def cut(account: Account, markdown: str, most: int | None = None) -> list[Piece]:
    """This takes CPU time, and the first call imports the parser."""
    from openclaw_messaging.text.markdown import parse

    channel = account.channel
    size = channel.measure or (lambda rich: utf16_length(channel.render(rich)))
    pieces = split(parse(markdown, account.limit // 4), account.limit, size)
    return [
        Piece(markup=channel.render(each), plain=render(each, {})) for each in islice(pieces, most)
    ]


def as_plain(account: Account, piece: Piece) -> Iterator[Piece]:
    """With its links written out, a piece may no longer fit in one message."""
    for each in split(RichText(piece.plain), account.limit, lambda rich: utf16_length(rich.text)):
        yield Piece(markup=None, plain=each.text)


def without_silence(text: str) -> str:
    """The agent clears its own replies of these words. This is for text that takes another way."""
    if not _SILENCE.search(text):
        return text
    kept, fence = [], None
    for line in text.split("\n"):
        if (fence := fence_after(line, fence)) or not _SILENCE.match(line):
            kept.append(line)
    return "\n".join(kept).strip("\n")
