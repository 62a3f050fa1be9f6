"""A transcript as the model may see it, without the turns that its service refused.

A service that has refused something goes on refusing while that is in the conversation.
"""

from collections.abc import Iterable, Iterator, Sequence

from openclaw import AssistantMessage, Message, ToolResult
from openclaw_agent.sessions.entries import (
    Entry,
    MessageEntry,
    RefusalEntry,
    RevisionEntry,
    SummaryEntry,
)
from openclaw_agent.sessions.view import user_message

# Release 0.1.0 wrote no `RefusalEntry`, only this error.
_FORMER_ERROR = "the model declined to answer (refusal)"
_TOOL_RAN = (
    "[A turn is left out here, because the model's service refused it. The tool `{}` had been "
    "called in it, and whatever that did stands.]"
)


def first_refused(live: Sequence[MessageEntry], run_id: str) -> int | None:
    """Return the `seq` at which a refused run begins, or what went unanswered just before it.

    The service saw those messages for the first time too, so any of them may be the cause.
    """
    first = None
    for stored in reversed(live):
        if stored.run_id != run_id and _is_answer(stored.message):
            break
        first = stored.seq
    return first


def without_refused(newest_first: Iterable[Entry]) -> Iterator[Entry]:
    spans: list[range] = []
    runs: set[str] = set()
    tools: set[tuple[str, str]] = set()

    def is_refused(entry: MessageEntry | SummaryEntry) -> bool:
        is_in_run = isinstance(entry, MessageEntry) and entry.run_id in runs
        return is_in_run or any(entry.seq in span for span in spans)

    for entry in newest_first:
        match entry:
            case RefusalEntry():
                spans.append(range(entry.first, entry.seq))
            case SummaryEntry() if is_refused(entry):
                continue  # It may retell the turn. What it replaced comes back.
            case SummaryEntry():
                entry = entry.replace(pinned=[s for s in entry.pinned if not is_refused(s)])
            case RevisionEntry():
                entry = entry.replace(messages=[s for s in entry.messages if not is_refused(s)])
            case MessageEntry(message=AssistantMessage(error_message=str(error)) as message):
                if _FORMER_ERROR in error:
                    runs.add(entry.run_id)
                if is_refused(entry):  # Without its words it stays, as the mark of the run's end.
                    entry = entry.with_message(message.replace(content=()))
            case MessageEntry() if is_refused(entry):
                name = entry.message.tool_name if isinstance(entry.message, ToolResult) else None
                if name is None or (entry.run_id, name) in tools:
                    continue
                tools.add((entry.run_id, name))
                entry = entry.with_message(user_message(_TOOL_RAN.format(name[:64])))
        yield entry


def _is_answer(message: Message) -> bool:
    if not isinstance(message, AssistantMessage) or message.stop_reason == "error":
        return False
    return message.stop_reason != "aborted" or bool(message.text)
