"""Ask a small model for one JSON object, and turn that into an ordinary reply or tool call."""

import re
import secrets
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from itertools import takewhile
from typing import Any

from pydantic_core import from_json

from openclaw import (
    AssistantMessage,
    Endpoint,
    Message,
    ModelInfo,
    ModelRequest,
    Provider,
    Text,
    TextDelta,
    ThinkingDelta,
    Tool,
    ToolCall,
    UserMessage,
)
from openclaw_commons.model_api.options import output_limit
from openclaw_commons.text import abridge_bytes
from openclaw_models.small.prompt import (
    REPLY,
    REPLY_KEYS,
    answer_schema,
    as_json,
    describe_tools,
    examples,
    small_model_tools,
)

MAX_CALLS = 3
"""In one turn. A small model that has not found its answer by then only goes in circles."""

# The agent's line with a message's time. Beside a request, it makes a small model set a reminder.
_SENT_AT = re.compile(r"^\[(\w+ \d{4}-\d\d-\d\d) \d\d:\d\d [^\]\n]*\]$\n?", re.MULTILINE)


async def stream(
    provider: Provider, endpoint: Endpoint, model: ModelInfo, request: ModelRequest
) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
    """Stand in for `provider.stream`, for a request that has tools."""
    tools, room = small_model_tools(request.tools)
    system = describe_tools(tools) + abridge_bytes(request.system, room)
    history = [*_example_turns(tools, _today(request.messages)), *_as_text(request.messages)]
    schema = answer_schema(_callable_tools(tools, request.messages))
    asked = ModelRequest(system, history, thinking=request.thinking, schema=schema)
    written = shown = ""
    limit = output_limit(model)
    async with aclosing(provider.stream(endpoint, model, asked)) as items:
        async for item in items:
            if isinstance(item, TextDelta):
                written += item.text
                if len(written) > limit:  # A call gives no deltas, so no reader could bound it.
                    cut = Text(text=written[:limit])
                    item = AssistantMessage(content=(cut,), stop_reason="length")
                else:
                    key = next((key for key in REPLY_KEYS if f'"{key}"' in written[:40]), None)
                    reply = key and _parse(written).get(key)
                    item = TextDelta(text=reply[len(shown) :] if isinstance(reply, str) else "")
                    shown += item.text
            if isinstance(item, AssistantMessage):
                item = _decoded(item)
                if rest := item.text.removeprefix(shown):
                    yield TextDelta(text=rest)
                yield item
                return
            yield item


def _callable_tools(tools: Sequence[Tool], messages: Sequence[Message]) -> list[Tool]:
    """Drop the tools that have made a change in this turn, since small models repeat calls."""
    turn = takewhile(lambda message: message.role != "user", reversed(messages))
    results = [message for message in turn if message.role == "toolResult"]
    if len(results) >= MAX_CALLS:
        return []
    done = {result.tool_name for result in results if not result.is_error}
    return [tool for tool in tools if tool.read_only or tool.name not in done]


def _today(messages: Sequence[Message]) -> str | None:
    times = (_SENT_AT.search(each.text) for each in reversed(messages) if each.role == "user")
    return next((found[1] for found in times if found), None)


def _without_time(message: UserMessage) -> UserMessage:
    first, *rest = message.content or (None,)
    if not isinstance(first, Text):
        return message
    text = _SENT_AT.sub("", first.text, count=1)
    return message.replace(content=(Text(text=text), *rest) if text or not rest else rest)


def _example_turns(tools: Sequence[Tool], today: str | None) -> Iterator[Message]:
    for request, answer in examples(tools, today):
        yield UserMessage(content=(Text(text=request),))
        yield AssistantMessage(content=(Text(text=answer),))


def _as_text(messages: Sequence[Message]) -> Iterator[Message]:
    """Write the history as the model is to go on with it. Its template may know no tools."""
    request = ""
    for message in messages:
        if message.role == "assistant":
            calls = [as_json({call.name: call.arguments}) for call in message.tool_calls]
            text = "\n".join(calls) or as_json({REPLY: message.text})
            yield AssistantMessage(content=(Text(text=text),))
        elif message.role == "toolResult":
            heading = f"{'Error from' if message.is_error else 'Result of'} {message.tool_name}:"
            again = Text(text=f"Use this to answer my request: {request}")
            yield UserMessage(content=(Text(text=heading), *message.content, again))
        else:
            yield (message := _without_time(message))
            request = abridge_bytes(message.text, 300)  # Or it answers one of the examples.


def _decoded(message: AssistantMessage) -> AssistantMessage:
    others = [block for block in message.content if not isinstance(block, Text)]
    name, value = next(iter(_parse(message.text).items()), ("", None))
    if name in REPLY_KEYS and isinstance(value, str):
        return message.replace(content=(*others, Text(text=value)))
    if not isinstance(value, dict):
        return message  # The server took no notice of the schema.
    call = ToolCall(id=f"call_{secrets.token_hex(8)}", name=name, arguments=value)
    if message.stop_reason == "length":
        cut = call.replace(arguments={}, error="The reply reached its output limit.")
        return message.replace(content=(*others, cut))
    return message.replace(content=(*others, call), stop_reason="toolUse")


def _parse(text: str) -> dict[str, Any]:
    """Read as much of a JSON object as has been written."""
    try:
        value = from_json(text, allow_partial="trailing-strings", allow_inf_nan=False)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
