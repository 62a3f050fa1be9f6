"""What people see of a run: the stream while it goes, the reply at its end, and its history."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from openclaw import (
    AssistantMessage,
    DraftDropped,
    Message,
    MessageEnded,
    Progress,
    RunStep,
    SessionOptions,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    ToolResult,
    Verbosity,
)
from openclaw_agent.gate.calls import describe_call
from openclaw_agent.replies.filter import ReplyFilter
from openclaw_agent.replies.visible_text import SILENCE
from openclaw_agent.settings import AgentOptions
from openclaw_commons.text import abridge, one_line
from openclaw_router.api import RunEventPublisher


@dataclass(frozen=True)
class DisplayOptions:
    """What a reply shows besides its words: /verbose, /reasoning and /trace."""

    verbose: Verbosity = "off"
    reasoning: bool = False
    trace: bool = False

    @classmethod
    def of(cls, chosen: SessionOptions, defaults: AgentOptions) -> DisplayOptions:
        return cls(
            chosen.verbose_level or defaults.verbose_default,
            (chosen.reasoning_level or defaults.reasoning_default) == "on",
            (chosen.trace_level or defaults.trace_default) == "on",
        )


@dataclass(eq=False)
class StreamShaper:
    """Publishes the loop's steps with markup and reasoning filtered out of their text.

    `may_lack_opener` says that the model begins inside reasoning, so text waits for `</think>`.
    With `withhold` no text is published, since `message_sending` has yet to approve it.
    """

    events: RunEventPublisher
    display: DisplayOptions
    may_lack_opener: Callable[[], bool]
    withhold: bool
    draft: list[str] = field(default_factory=list)
    """The visible text of the message that is being written."""
    _filter: ReplyFilter = field(default_factory=ReplyFilter)
    _published: int = 0
    """How many pieces of the draft have gone out."""
    _has_thinking_deltas: bool = False
    _reply_to: str | None = None

    def __call__(self, step: RunStep) -> None:
        if isinstance(step, TextDelta):
            self._take(self._filter.feed, step.text)
            self._publish_draft(is_whole=False)
        elif isinstance(step, ThinkingDelta):
            self._has_thinking_deltas = True
            self._show_thought(step.text)
        else:
            if isinstance(step, MessageEnded):
                self._take(self._filter.finish, "")
                self._publish_draft(is_whole=True)
            if isinstance(step, MessageEnded | DraftDropped):
                self._filter, self.draft, self._published = ReplyFilter(), [], 0
            self.events.publish(step)

    @property
    def visible_draft(self) -> str:
        """The draft, unless it may be reasoning."""
        return "" if self._may_be_reasoning else "".join(self.draft)

    @property
    def _may_be_reasoning(self) -> bool:
        has_thought = self._has_thinking_deltas or self._filter.has_thought
        return not has_thought and self.may_lack_opener()

    def _take(self, read: Callable[[str], str], chunk: str) -> None:
        lacked_opener = self._filter.lacked_opener
        text = read(chunk)
        if self._filter.lacked_opener and not lacked_opener:
            if self._published:
                self.events.publish(DraftDropped())
            self.draft, self._published = [], 0
        self._show_thought(self._filter.take_thoughts())
        if text:
            self.draft.append(text)

    def _publish_draft(self, *, is_whole: bool) -> None:
        if self.withhold or self._published == len(self.draft):
            return
        # JSON may turn out to be a tool call.
        if not is_whole and (self._may_be_reasoning or self.draft[0].startswith("{")):
            return
        if self.events.run.reply_to and self._filter.answer.reply_to not in (None, self._reply_to):
            self._reply_to = self._filter.answer.reply_to
            self.events.publish(Progress(stream="quote", data={"messageId": self._reply_to}))
        self.events.publish(TextDelta(text="".join(self.draft[self._published :])))
        self._published = len(self.draft)

    def _show_thought(self, text: str) -> None:
        if text and self.display.reasoning and not self.withhold:
            self.events.publish(ThinkingDelta(text=text))


def reply_texts(messages: Sequence[Message], display: DisplayOptions) -> list[str]:
    """Return the pieces of a finished run's reply, in the order in which they came about."""
    texts: list[str] = []
    calls: dict[str, ToolCall] = {}
    has_text = False
    last_result: ToolResult | None = None
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.tool_calls}
            reply = ReplyFilter.of(message)
            if display.reasoning and (thoughts := _thoughts(message, reply)):
                texts.append(f"Reasoning:\n{thoughts}")
            if reply.text:
                texts.append(reply.text)
            has_text = has_text or bool(reply.text or reply.answer.lines.media)
        elif isinstance(message, ToolResult):
            last_result = message
            if display.verbose != "off" and (call := calls.get(message.tool_call_id)):
                texts.append(_tool_summary(call, message, display))
    last = messages[-1] if messages else None
    if not has_text and isinstance(last, AssistantMessage) and _chose_silence(last):
        texts = []  # Reasoning and summaries go with a reply, and are none by themselves.
    if not has_text and last_result and last_result.is_error:
        texts.append(f"The {last_result.tool_name} tool failed: {one_line(last_result.text, 400)}")
    return texts


def is_blank(message: AssistantMessage) -> bool:
    """Whether the model said nothing, as opposed to choosing silence."""
    lines = ReplyFilter.of(message).answer.lines
    return not (lines.shown or lines.media or lines.was_silenced or message.tool_calls)


def named_files(messages: Sequence[Message]) -> list[str]:
    """Return the paths in a run's `MEDIA:` lines, each once."""
    replies = (each for each in messages if each.role == "assistant" and "MEDIA:" in each.text)
    paths = (path for each in replies for path in ReplyFilter.of(each).answer.lines.media)
    return list(dict.fromkeys(paths))


def quoted_id(messages: Sequence[Message]) -> str | None:
    """Return what a run's first reply tag asks for, as `Outcome.reply_to_id` holds it."""
    replies = (each for each in messages if each.role == "assistant" and "[[" in each.text)
    ids = (ReplyFilter.of(each).answer.reply_to for each in replies)
    return next((id for id in ids if id is not None), None)


def why_silent(last: AssistantMessage) -> str:
    if token := next((each for each in SILENCE if each in last.text), None):
        return f"The model answered {token}, which means that it chose silence."
    return "The model used its tools, and then wrote nothing."


def for_readers(message: Message) -> Message | None:
    """Return a stored message as a history shows it, or None if nothing of it is shown."""
    if not isinstance(message, AssistantMessage):
        return message
    reply = ReplyFilter.of(message)
    text = "\n\n".join(filter(None, [reply.text, *map(file_line, reply.answer.lines.media)]))
    thoughts = _thoughts(message, reply)
    if not (text or message.tool_calls or message.error_message):
        return None
    content = (
        *([Thinking(thinking=thoughts)] if thoughts else ()),
        *([Text(text=text)] if text else ()),
        *(call.replace(replay=None) for call in message.tool_calls),
    )
    return message.model_copy(update={"content": content})


def file_line(path: str, label: str = "File") -> str:
    return f"{label}: `` {path} ``" if "`" in path else f"{label}: `{path}`"


def _chose_silence(message: AssistantMessage) -> bool:
    lines = ReplyFilter.of(message).answer.lines
    return lines.was_silenced and not lines.shown


def _thoughts(message: AssistantMessage, reply: ReplyFilter) -> str:
    thoughts = [block.thinking for block in message.content if isinstance(block, Thinking)]
    return "\n".join([*thoughts, reply.take_thoughts()]).strip()


def _tool_summary(call: ToolCall, result: ToolResult, display: DisplayOptions) -> str:
    summary = f"[{one_line(describe_call(call), 160)}{' - failed' if result.is_error else ''}]"
    return f"{summary}\n{abridge(result.text, 2000)}" if display.verbose == "full" else summary
