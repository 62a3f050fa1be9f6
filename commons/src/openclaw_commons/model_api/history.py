"""Fit a history, whoever wrote it, to one API. Nothing here looks ahead, so prefixes are stable."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from openclaw import AssistantMessage, Image, Message, ModelInfo, ToolResult

NO_OUTPUT = "(no output)"
LARGEST_IMAGE = 20 * 2**20  # In base64.
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})

_SEE_IMAGES = "(see the images that follow)"
_TOOL_IMAGES = "Images from the tool results above:"
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class CallIds:
    """Ids for one request: the original if it is unique and fits, else nine letters and digits."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._used: set[str] = set()
        self._replaced: Counter[str] = Counter()
        self._waiting: dict[str, list[str]] = {}

    def for_call(self, original: str, pattern: str | None = None) -> str:
        """`pattern` is for this one id, in place of the request's."""
        chosen = original
        while chosen in self._used or not re.fullmatch(pattern or self._pattern, chosen):
            self._replaced[original] += 1
            seed = f"{self._replaced[original]}:{original}".encode(errors="replace")
            chosen = hashlib.sha256(seed).hexdigest()[:9]
        self._used.add(chosen)
        self._waiting.setdefault(original, []).append(chosen)
        return chosen

    def for_result(self, original: str) -> str:
        waiting = self._waiting.get(original)
        return waiting.pop(0) if waiting else original


def call_name(name: str) -> str:
    """Make a called name valid, since one that no API accepts would fail every later request."""
    return name if _NAME.fullmatch(name) else re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


class Input(NamedTuple):
    """A user's message, or with `result` a tool's, as one text and its images."""

    text: str
    images: Sequence[Image] = ()
    result: ToolResult | None = None


def flatten(messages: Iterable[Message], model: ModelInfo) -> Iterator[Input | AssistantMessage]:
    """Move the images of tool results after them, for APIs that take only the user's images."""
    pending: list[Image] = []
    for message in messages:
        if pending and message.role != "toolResult":
            yield Input(_TOOL_IMAGES, pending)
            pending = []
        if message.role == "assistant":
            yield message
            continue
        texts, images = [], []
        for block in message.content:
            if block.type == "text":
                texts.append(block.text)
            elif note := image_note(block, model):
                texts.append(note)
            else:
                images.append(block)
        text = "\n".join(texts)
        if message.role == "user":
            yield Input(text, images)
        else:
            pending += images
            yield Input(text or (_SEE_IMAGES if images else NO_OUTPUT), (), message)
    if pending:
        yield Input(_TOOL_IMAGES, pending)


def written_by(message: AssistantMessage, api: str, model: ModelInfo) -> bool:
    """Return whether this model wrote it. Any other would refuse or misread its `replay` data."""
    return message.api == api and message.provider == model.provider


def image_note(image: Image, model: ModelInfo, largest: int = LARGEST_IMAGE) -> str | None:
    """Return what to say in place of this image, if the server would refuse it for ever after."""
    if not model.images:
        return "[An image was left out: this model cannot see images.]"
    if image.mime_type not in IMAGE_TYPES:
        return f"[An image was left out: this model cannot read {image.mime_type}.]"
    if len(image.data) > largest:
        return "[An image was left out: it is too large for this model.]"
    return None
