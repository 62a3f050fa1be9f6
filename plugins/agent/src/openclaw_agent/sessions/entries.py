"""The lines of a transcript file."""

import logging
import mmap
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from openclaw import ClawError, Message, PromptPart, Value
from openclaw_agent.sessions.oversized import without_middle
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.view import without_images
from openclaw_commons.agent_files import MAX_HEADER_BYTES

log = logging.getLogger(__name__)

VERSION = 1


class HeaderEntry(Value):
    """A transcript's first line, which says whose it is."""

    type: Literal["session"] = "session"
    format: Literal["claw"] = "claw"
    version: int = VERSION
    seq: int = 0
    id: str
    key: str
    is_guest: bool
    kind: Literal["direct", "group"]
    spawned_by: str | None = None

    @classmethod
    def of(cls, session: SessionRecord) -> Self:
        return cls(id=session.session_id, **vars(session))


class MessageEntry(Value):
    """A message of the user, the model or a tool."""

    type: Literal["message"] = "message"
    seq: int = 0
    run_id: str
    message: Message
    inbound_id: str | None = None
    context: str | None = None
    """What the model was shown before the sender's words."""
    is_held: Literal[True] | None = None
    """Hide this text from history until the run's `VerdictEntry` approves it."""
    is_fit: Literal[True] | None = None
    """Its pictures were converted for models. Imported ones, and release 0.1.0's, were not."""

    def with_message(self, message: Message) -> Self:
        return self.model_copy(update={"message": message})

    def without_images(self) -> Self:
        return self.with_message(without_images(self.message))


class VerdictEntry(Value):
    """What the `message_sending` guards made of a run's reply. The model still sees its own."""

    type: Literal["ruling"] = "ruling"
    seq: int = 0
    run_id: str
    instead: str | None = None
    """None if the reply passed, and empty if it was cancelled."""


class OfferedTool(Value):
    """A `ToolSource`'s tool, as the model was told of it."""

    name: str
    description: str
    parameters: dict[str, Any]
    group: str | None = None
    guest_safe: bool = False


class PromptSnapshot(Value):
    """The system prompt from here on, and the tools that might otherwise change under it."""

    type: Literal["prompt"] = "prompt"
    seq: int = 0
    parts: tuple[PromptPart, ...]
    tools: tuple[OfferedTool, ...] = ()


class SummaryEntry(Value):
    """From here on the model sees the summary, `pinned`, and all from `first_kept` on."""

    type: Literal["compaction"] = "compaction"
    seq: int = 0
    summary: str
    first_kept: int
    pinned: tuple[MessageEntry, ...] = ()
    tokens_before: int
    timestamp: int


class ImagesDroppedEntry(Value):
    """No earlier picture is sent again. Only release 0.1.0 wrote this."""

    type: Literal["imagesDropped"] = "imagesDropped"
    seq: int = 0


class RevisionEntry(Value):
    """From here on the model sees these in place of the messages with the same `seq`."""

    type: Literal["revision"] = "revision"
    seq: int = 0
    messages: tuple[MessageEntry, ...]


class RefusalEntry(Value):
    """The model's service refused the messages from `first` to here, and is not sent them again."""

    type: Literal["refusal"] = "refusal"
    seq: int = 0
    first: int


class SessionEntry(Value):
    """The index's row for this key from here on, from which a lost index is rebuilt."""

    type: Literal["record"] = "record"
    seq: int = 0
    session: SessionRecord | None = None
    """After a reset, the new one. None after a deletion that left the transcript."""
    timestamp: int


Entry = Annotated[
    HeaderEntry
    | MessageEntry
    | VerdictEntry
    | PromptSnapshot
    | SummaryEntry
    | ImagesDroppedEntry
    | RevisionEntry
    | RefusalEntry
    | SessionEntry,
    Field(discriminator="type"),
]


@cache
def _parser() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def header_of(path: Path) -> HeaderEntry | None:
    """Return None unless this is a transcript of ours."""
    with suppress(OSError, ValidationError), path.open("rb") as file:
        header = HeaderEntry.model_validate_json(file.readline(MAX_HEADER_BYTES))
        return header if "format" in header.model_fields_set else None
    return None


def newest_first(path: Path) -> Generator[tuple[Entry, int]]:
    """Yield each entry with its size, reading no further back than the caller goes."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        header = parse_line(data.readline(), path)
        if isinstance(header, HeaderEntry) and header.version > VERSION:
            raise ClawError(f"{path} was written by a newer release; upgrade claw")
        end = len(data)
        while end > 0:
            start = data.rfind(b"\n", 0, end - 1) + 1
            line = without_middle(data, start, end) or data[start:end]
            if entry := parse_line(line, path):
                yield entry, len(line)
            end = start


def encode_line(entry: Entry) -> bytes:
    return entry.model_dump_json(exclude_none=True).encode() + b"\n"


def parse_line(line: bytes, path: Path) -> Entry | None:
    try:
        return _parser().validate_json(line)
    except ValidationError:
        if line.strip():
            log.warning("%s has a torn or damaged line, which is skipped", path)
        return None
