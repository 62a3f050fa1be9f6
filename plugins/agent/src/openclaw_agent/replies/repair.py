"""Repairs tool calls that a model wrote as text or misnamed, before anything judges them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from openclaw import AssistantMessage, Text, Tool, ToolCall
from openclaw_agent.gate.calls import meant_tool, new_call_id
from openclaw_agent.replies.filter import ReplyFilter, WrittenCall, written_text
from openclaw_agent.replies.written_calls import UntypedValue, json_calls, read_calls
from openclaw_commons.model_api.codec import parse_arguments
from openclaw_commons.model_api.reply import MOST_CALLS


def repaired(
    message: AssistantMessage, tools: Sequence[Tool], known: Collection[str]
) -> AssistantMessage:
    """Move calls out of the text, and correct slips in names. `known` are all installed tools."""
    offered = {tool.name: tool for tool in tools}
    text, written = _take_calls(message, offered)
    calls = [
        call.replace(name=meant_tool(call.name, offered, known))
        for call in (*message.tool_calls, *written)
    ]
    if calls == message.tool_calls and text == written_text(message):
        return message
    # Some servers give a call both as text and parsed, and it must run once.
    count = len(message.tool_calls)
    parsed = [(call.name, call.arguments) for call in calls[:count]]
    typed = (_typed(call, offered.get(call.name)) for call in calls[count:MOST_CALLS])
    calls[count:] = [call for call in typed if (call.name, call.arguments) not in parsed]
    thoughts = [block for block in message.content if block.type == "thinking"]
    return message.replace(
        content=(*thoughts, *([Text(text=text)] if text.strip() else ()), *calls),
        stop_reason="length" if message.stop_reason == "length" else "toolUse",
    )


def _take_calls(message: AssistantMessage, offered: Collection[str]) -> tuple[str, list[ToolCall]]:
    text = written_text(message)
    if calls := _bare_calls(text.strip(), offered):
        return "", calls
    reply = ReplyFilter.of(message)
    if not (blocks := reply.answer.calls):
        calls = _bare_calls(reply.text, offered)
        return "" if calls else text, calls
    starts, ends = [0, *(each.end for each in blocks)], [*(b.start for b in blocks), len(text)]
    rest = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    for closer in ("</tool_call>", "</function>"):  # Models often close a call twice.
        rest = rest.rstrip().removesuffix(closer)
    return rest.strip(), [call for block in blocks for call in _read(block)]


def _bare_calls(text: str, offered: Collection[str]) -> list[ToolCall]:
    """Without markup, JSON is a call only if it is the whole reply, and names an offered tool."""
    if text.startswith("{") and ('"arguments"' in text or '"parameters"' in text):
        with suppress(ValueError):
            found = json_calls(text)
            if all(name in offered for name, _ in found):
                return [_call(*each) for each in found]
    return []


def _read(block: WrittenCall) -> list[ToolCall]:
    try:
        found = read_calls(block.opener, block.body, is_closed=block.is_closed)
    except ValueError as reason:
        advice = "Make the call again as a tool call, not as text."
        return [_call("unnamed", {}).replace(error=f"It was written as text: {reason}. {advice}")]
    return [_call(*each) for each in found]


def _call(name: str, arguments: dict[str, Any]) -> ToolCall:
    return ToolCall(id=new_call_id(), name=name or "unnamed", arguments=arguments)


def _typed(call: ToolCall, tool: Tool | None) -> ToolCall:
    schemas = tool.parameters.get("properties", {}) if tool else {}
    arguments = dict(call.arguments)
    for name, value in call.arguments.items():
        if isinstance(value, UntypedValue):
            arguments[name] = str(value)
            if not _takes_text(schemas.get(name)):
                with suppress(ValueError):
                    arguments[name] = parse_arguments(f'{{"value": {value}}}')["value"]
    return call.replace(arguments=arguments)


def _takes_text(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return True
    return "string" in schema.get("type", ()) or any(map(_takes_text, schema.get("anyOf", ())))
