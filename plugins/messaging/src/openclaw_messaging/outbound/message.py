"""What the outbox holds, and how it is rendered as posts that fit a channel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator

from openclaw import Address, Button, Post, RichText, Value, lazy_imports
from openclaw_commons.text import well_formed
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.channel_helpers import render, utf16_length
from openclaw_messaging.keys import digest
from openclaw_messaging.text.splitting import split

with lazy_imports():
    from openclaw_messaging.text.markdown import parse


class OutboxMessage(Value):
    """Markdown for one chat. With no text and no files, it only deletes its draft."""

    text: Annotated[str, AfterValidator(well_formed)]
    buttons: tuple[Button, ...] = ()
    reply_to_id: str | None = None
    draft_id: str | None = None
    """A preview, which is edited to become the first post."""
    is_draft_buried: bool = False
    """Other messages have come since the preview, so an edit would go unseen."""
    session_key: str | None = None
    run_id: str | None = None
    is_judged: bool = False
    """It has passed the `message_sending` guards, so they are not asked again."""
    refusal: str | None = None
    """Why the guards cancelled it."""


class RenderedText(Value):
    """One post's text: in markup, and as it is sent if the platform refuses the markup."""

    markup: str | None
    plain: str

    def post(self, to: Address, key: str) -> Post:
        if self.markup is None:
            key = digest(f"{key}:plain")
            return Post(to=to, key=key, text=self.plain, plain=self.plain, is_markup=False)
        return Post(to=to, key=digest(key), text=self.markup, plain=self.plain)

    def as_plain(self, limit: int) -> Iterator[RenderedText]:
        """Drop the markup. With its links written out, the text may not fit in one post."""
        for each in split(RichText(self.plain), limit, lambda rich: utf16_length(rich.text)):
            yield RenderedText(markup=None, plain=each.text)


class RenderedMessage(Value):
    """A message after the guards, split into posts. It is stored, so that a restart resumes it."""

    version: Literal[1] = 1
    text: str
    items: list[RenderedText]
    files: tuple[str, ...] = ()


@dataclass
class QuoteRule:
    """Chooses the message that a reply quotes, which on some platforms puts it in a thread."""

    mode: str
    """The account's `replyToMode`."""
    requested: str | None = None
    """What the model asked for, as in `Outcome.reply_to_id`."""
    in_preview: str | None = None
    """What the run's preview quotes, which no edit can change."""

    def target(self, question_id: str | None) -> str | None:
        if question_id is None or (self.requested is None and self.mode == "off"):
            return None
        return self.requested or question_id


def render_posts(account: ChannelAccount, text: str, most: int | None = None) -> list[RenderedText]:
    """Split Markdown into posts. Use a thread: it takes CPU time, and imports the parser."""
    channel = account.channel
    size = channel.measure or (lambda rich: utf16_length(channel.render(rich)))
    parts = islice(split(parse(text, account.limit // 4), account.limit, size), most)
    return [RenderedText(markup=channel.render(each), plain=render(each, {})) for each in parts]
