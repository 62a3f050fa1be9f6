"""A conversation as a model may be sent it, whatever crashes and failures left behind."""

import json

from openclaw import AssistantMessage, Image, Message, Text, ToolCall, ToolResult, UserMessage
from openclaw_commons.text import estimate_tokens

INTERRUPTED = (
    "This call was interrupted, so its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
TOKENS_PER_IMAGE = 1200


class ModelView:
    """The messages to send: one result for each call, none without a call, and none empty."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._open: list[ToolCall] = []
        self.tokens = 0
        self.is_measured = False
        """Whether `tokens` rests on a provider's count, which includes the prompt and tools."""

    @property
    def messages(self) -> list[Message]:
        return [*self._messages, *self.missing_results()]

    def missing_results(self) -> list[ToolResult]:
        return [result_of(call, INTERRUPTED, is_error=True) for call in self._open]

    def add(
        self, message: Message, context: str | None = None, *, trust_usage: bool = True
    ) -> None:
        if isinstance(message, ToolResult):
            call = next((each for each in self._open if each.id == message.tool_call_id), None)
            if call is None:
                return
            self._open.remove(call)
        else:
            self._messages += self.missing_results()
            self._open = []
        if isinstance(message, AssistantMessage):
            self._open = message.tool_calls
            if not self._open and not message.text.strip():
                return
        elif context:
            message = _prefixed(message, context)
        self._messages.append(message)
        usage = message.usage if isinstance(message, AssistantMessage) else None
        if trust_usage and usage and usage.total:
            self.tokens, self.is_measured = usage.total, True
        else:
            self.tokens += size_of(message)


def result_of(call: ToolCall, text: str, *, is_error: bool = False) -> ToolResult:
    content = (Text(text=text),)
    return ToolResult(content=content, tool_call_id=call.id, tool_name=call.name, is_error=is_error)


def user_message(text: str) -> UserMessage:
    return UserMessage(content=(Text(text=text),))


def size_of(message: Message) -> int:
    tokens = 4 + estimate_tokens(message.text)
    for block in message.content:
        if isinstance(block, Image):
            tokens += TOKENS_PER_IMAGE
        elif isinstance(block, ToolCall):
            tokens += 10 + estimate_tokens(json.dumps(block.arguments, ensure_ascii=False))
    return tokens


def has_images(message: Message) -> bool:
    return any(isinstance(block, Image) for block in message.content)


def without_images(message: Message) -> Message:
    note = Text(text="[An image stood here.]")
    content = tuple(note if isinstance(block, Image) else block for block in message.content)
    return message.model_copy(update={"content": content})


def _prefixed(message: Message, context: str) -> Message:
    first, *rest = message.content or (None,)
    if isinstance(first, Text):
        content = (Text(text=f"{context}\n{first.text}"), *rest)
    else:
        content = (Text(text=context), *message.content)
    return message.model_copy(update={"content": content})
