"""Which of a conversation's pictures a model is still sent."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from openclaw import Image, Text
from openclaw_agent.sessions.entries import Said

# Some servers of OpenAI's API take 50 pictures in a request, and Anthropic takes 32 MB.
MAX_PICTURES = 50
MAX_BASE64 = 20_000_000

REJECTED = "[A picture was left out here, because the model's server rejected the request with it.]"
TOO_OLD = "[An older picture was left out here, to make room. Read its file to see it again.]"


class Place(NamedTuple):
    """Where a picture is in a transcript."""

    seq: int
    block: int
    size: int


def places(live: Sequence[Said]) -> list[Place]:
    return [
        Place(said.seq, index, len(block.data))
        for said in live
        for index, block in enumerate(said.message.content)
        if isinstance(block, Image)
    ]


def surplus(live: Sequence[Said]) -> set[Place]:
    """Return the oldest pictures once there are too many.

    Half go at a time, since each change to earlier messages costs the provider's cache.
    """
    pictures = places(live)
    count, size = len(pictures), sum(place.size for place in pictures)
    oldest: set[Place] = set()
    if count > MAX_PICTURES or size > MAX_BASE64:
        for place in pictures:
            if place.seq == live[-1].seq or (count <= MAX_PICTURES / 2 and size <= MAX_BASE64 / 2):
                break
            oldest.add(place)
            count, size = count - 1, size - place.size
    return oldest


def without(said: Said, unwanted: Container[Place], note: str) -> Said:
    if not (indexes := [place.block for place in places([said]) if place in unwanted]):
        return said
    blocks = enumerate(said.message.content)
    content = tuple(Text(text=note) if index in indexes else block for index, block in blocks)
    return said.replace(message=said.message.replace(content=content))
