"""Which of a conversation's pictures a model is still sent."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from openclaw import Image, Text
from openclaw_agent.sessions.entries import MessageEntry

# Some servers of OpenAI's API take 50 pictures in a request, and Anthropic takes 32 MB.
MAX_PICTURES = 50
MAX_BASE64 = 20_000_000

REJECTED = "[A picture was left out here, because the model's server rejected the request with it.]"
TOO_OLD = "[An older picture was left out here, to make room. Read its file to see it again.]"


class PicturePosition(NamedTuple):
    """Where a picture is in a transcript."""

    seq: int
    block: int
    size: int


def picture_positions(live: Sequence[MessageEntry]) -> list[PicturePosition]:
    return [
        PicturePosition(stored.seq, index, len(block.data))
        for stored in live
        for index, block in enumerate(stored.message.content)
        if isinstance(block, Image)
    ]


def excess(live: Sequence[MessageEntry]) -> set[PicturePosition]:
    """Return the oldest pictures once there are too many.

    Half go at a time, since each change to earlier messages costs the provider's cache.
    """
    pictures = picture_positions(live)
    count, size = len(pictures), sum(position.size for position in pictures)
    oldest: set[PicturePosition] = set()
    if count > MAX_PICTURES or size > MAX_BASE64:
        for position in pictures:
            is_halved = count <= MAX_PICTURES / 2 and size <= MAX_BASE64 / 2
            if is_halved or position.seq == live[-1].seq:
                break
            oldest.add(position)
            count, size = count - 1, size - position.size
    return oldest


def without(stored: MessageEntry, unwanted: Container[PicturePosition], note: str) -> MessageEntry:
    if not (indexes := [each.block for each in picture_positions([stored]) if each in unwanted]):
        return stored
    blocks = enumerate(stored.message.content)
    content = tuple(Text(text=note) if index in indexes else block for index, block in blocks)
    return stored.with_message(stored.message.replace(content=content))
