"""OpenAI's Chat Completions."""

import json
import re
from collections.abc import Iterator
from typing import Any

from openclaw_testkit.model.pictures import check_for_openai
from openclaw_testkit.model.schemas import check_schema
from openclaw_testkit.model.script import Call, Failure, Message, Request
from openclaw_testkit.model.wire import Malformed, Reply, check_pairs, require

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


class OpenAIWire:
    """Checks requests and streams replies as OpenAI's Chat Completions API does."""

    api = "openai-completions"
    content_type = "text/event-stream"
    key_header: str | None = None
    largest_request = 50 * 2**20

    def read(self, request: Request) -> None:
        request.model = request.body["model"]
        require(request.body.get("stream"), "this server only streams")
        body = request.body
        require(body.get("tools") != [], "Invalid 'tools': empty array.")
        request.tools = [each["function"]["name"] for each in body.get("tools", ())]
        for function in (each["function"] for each in body.get("tools", ())):
            check_name(function["name"])
            check_schema(function["name"], function.get("parameters", {"type": "object"}))
        if request.tools and re.match(r"gpt-(5\.[4-9]|6)", request.model):
            require(
                body.get("reasoning_effort") == "none" and takes_no_effort(request.model),
                f"Function tools with reasoning_effort are not supported for {request.model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses.",
            )
        system = [each for each in body["messages"] if each["role"] in ("system", "developer")]
        request.system = "\n".join(_text(each["content"]) for each in system)
        request.messages = [_message(each) for each in body["messages"] if each not in system]
        require(request.messages, "Invalid 'messages': empty array.")
        check_pairs(
            request.messages,
            unanswered="An assistant message with 'tool_calls' must be followed by tool messages "
            "responding to each 'tool_call_id'. The following tool_call_ids did not have response "
            "messages: {}",
            unasked="Invalid parameter: messages with role 'tool' must be a response to a "
            "preceeding message with 'tool_calls' ({}).",
        )
        ids = [call.id for each in request.messages for call in each.calls]
        require(len(ids) == len(set(ids)), "Invalid parameter: Duplicate value for 'tool_call_id'.")
        for each in ids:
            _check_id(each, request.model)
        check_for_openai([url for each in body["messages"] for url in _urls(each.get("content"))])

    def overflow(self, request: Request, window: int) -> Failure:
        message = (
            f"This model's maximum context length is {window} tokens. However, your messages "
            f"resulted in {request.tokens} tokens. Please reduce the length of the messages."
        )
        return Failure(400, message, code="context_length_exceeded")

    def unauthorised(self, key: str) -> Failure:
        return Failure(401, f"Incorrect API key provided: {key}.")

    def error_body(self, failure: Failure) -> dict[str, Any]:
        kind = "server_error" if failure.status >= 500 else "invalid_request_error"
        code = failure.code or _CODES.get(failure.status)
        return {"error": {"message": failure.message, "type": kind, "param": None, "code": code}}

    def error_frame(self, failure: Failure) -> str:
        return f"data: {json.dumps(self.error_body(failure))}\n\n"

    def text_frames(self, reply: Reply) -> Iterator[str]:
        yield _delta(reply, {"role": "assistant", "content": ""})
        if reply.answer.thinking:
            yield _delta(reply, {"reasoning_content": reply.answer.thinking})
        for chunk in reply.chunks:
            yield _delta(reply, {"content": chunk})

    def call_frames(self, reply: Reply) -> Iterator[str]:
        for index, call in enumerate(reply.calls):
            function = {"name": call.name, "arguments": ""}
            opening = {"index": index, "id": call.id, "type": "function", "function": function}
            yield _delta(reply, {"tool_calls": [opening]})
            for piece in call.pieces(cut=reply.answer.break_off and call is reply.calls[-1]):
                more = {"index": index, "function": {"arguments": piece}}
                yield _delta(reply, {"tool_calls": [more]})

    def end_frames(self, reply: Reply) -> Iterator[str]:
        finish = "length" if reply.answer.truncated else "tool_calls" if reply.calls else "stop"
        if reply.answer.refusal:
            yield _delta(reply, {"refusal": reply.answer.refusal})
        yield _delta(reply, {}, "content_filter" if reply.answer.refusal == "" else finish)
        if reply.request.body.get("stream_options", {}).get("include_usage"):
            usage = {
                "prompt_tokens": reply.request.tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.request.tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.answer.cached},
            }
            yield _chunk(reply, choices=[], usage=usage)
        yield "data: [DONE]\n\n"


def _chunk(reply: Reply, **fields: Any) -> str:
    head = {"id": f"chatcmpl-{reply.number}", "object": "chat.completion.chunk", "created": 1}
    return f"data: {json.dumps({**head, 'model': reply.request.model, **fields})}\n\n"


def _delta(reply: Reply, delta: dict[str, Any], finish: str | None = None) -> str:
    return _chunk(reply, choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


def _message(message: dict[str, Any]) -> Message:
    role, content = message["role"], message.get("content")
    require(role in ("user", "assistant", "tool"), f"Invalid value: {role!r}.")
    require(message.get("tool_calls") != [], "Invalid 'tool_calls': empty array.")
    calls = [_call(each) for each in message.get("tool_calls", ())]
    require(content or calls, "Invalid value for 'content': expected a string, got null.")
    urls = _urls(content)
    require(role == "user" or not urls, "Image URLs are only allowed for messages with role 'user'")
    return Message(
        role,
        _text(content),
        calls,
        call_id=message.get("tool_call_id"),
        thinking=message.get("reasoning_content", ""),
        images=[url.partition(";base64,")[2] for url in urls],
    )


def _urls(content: object) -> list[str]:
    parts = content if isinstance(content, list) else []
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def _call(call: dict[str, Any]) -> Call:
    require(0 < len(call["id"]) <= 40, "Invalid 'tool_calls.id': expected 1 to 40 characters.")
    return read_call(call["id"], call["function"])


def _check_id(call_id: str, model: str) -> None:
    """Check a call id by the rules of the model's own server, which apply behind a proxy too."""
    if re.search("mistral|voxtral", model):
        rule = f"Tool call id was {call_id} but must be a-z, A-Z, 0-9, with a length of 9."
        require(re.fullmatch("[a-zA-Z0-9]{9}", call_id), rule)
    elif "kimi" not in model:
        rule = "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        require(re.fullmatch("[a-zA-Z0-9_-]+", call_id), rule)


def read_call(call_id: str, function: dict[str, Any]) -> Call:
    check_name(function["name"])
    try:
        arguments = json.loads(function["arguments"])
    except ValueError as error:
        raise Malformed(f"Failed to parse tool call arguments as JSON: {error}") from None
    require(isinstance(arguments, dict), "Tool call arguments must be a JSON object.")
    return Call(call_id, function["name"], arguments)


def takes_no_effort(model: str) -> bool:
    """Whether the model can be told not to reason."""
    return not re.match(r"gpt-6(\.\d)?-astra|gpt-6\.\d-sol", model)


def check_name(name: str) -> None:
    require(
        re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name),
        "Invalid 'function.name': string does not match pattern '^[a-zA-Z0-9_-]+$'.",
    )


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""
