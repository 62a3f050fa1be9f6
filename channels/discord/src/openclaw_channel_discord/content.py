"""What a message shows beside its text and files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import discord

AnyMessage = discord.Message | discord.MessageSnapshot


def extras(message: AnyMessage) -> Iterator[str]:
    """Yield lines of text for its stickers, poll and layout components."""
    for sticker in message.stickers:
        yield f"[sticker: {sticker.name}]"
    if poll := getattr(message, "poll", None):
        yield f"[Poll: {poll.question} {' / '.join(each.text for each in poll.answers)}]"
    yield from _texts(getattr(message, "components", ()))  # Unset if Discord sent none.


def embeds(message: AnyMessage) -> Iterator[str]:
    """Yield the lines of a bot's cards, and of the previews of links."""
    for embed in message.embeds:
        fields = [f"{each.name}: {each.value}" for each in embed.fields]
        lines = (embed.author.name, embed.title, embed.description, *fields, embed.footer.text)
        yield from filter(None, lines)


def _texts(components: Sequence[Any]) -> Iterator[str]:
    for each in components:
        if isinstance(each, discord.TextDisplay):
            yield each.content
        yield from _texts(getattr(each, "children", ()))
