"""OpenAI's Responses, without stored state."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from openclaw_testkit.model.openai import OpenAIWire, check_name, read_call, takes_no_effort
from openclaw_testkit.model.pictures import check_for_openai
from openclaw_testkit.model.schemas import check_schema
from openclaw_testkit.model.script import Failure, Message, Request
from openclaw_testkit.model.wire import Reply, check_pairs, require

Item = dict[str, Any]

_OF_CHAT = (
    *("messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "response_format"),
    *("stop", "seed", "n"),
)


class ResponsesWire(OpenAIWire):
    """Checks requests and streams replies as OpenAI's Responses API does."""

    api = "openai-responses"

    def read(self, request: Request) -> None:
        body = request.body
        request.model = body["model"]
        require(body.get("stream"), "this server only streams")
        require(body.get("store") is False, "the real service would keep this for 30 days")
        for name in _OF_CHAT:
            require(name not in body, f"Unsupported parameter: '{name}'.")
        require(
            body.get("max_output_tokens", 16) >= 16,
            "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.",
        )
        effort = body.get("reasoning", {}).get("effort")
        require(
            effort != "none" or takes_no_effort(request.model),
            f"Unsupported value: 'none' is not supported with the '{request.model}' model.",
        )
        require(
            "temperature" not in body or effort in (None, "none") or "gpt" not in request.model,
            "Unsupported parameter: 'temperature' is not supported with this model.",
        )
        request.tools = [tool["name"] for tool in body.get("tools", ())]
        for tool in body.get("tools", ()):
            check_name(tool["name"])
            check_schema(tool["name"], tool["parameters"])
        system = [each for each in body["input"] if each.get("role") in ("system", "developer")]
        texts = [body.get("instructions"), *(_text(each["content"]) for each in system)]
        request.system = "\n".join(filter(None, texts))
        request.messages = _messages([e for e in body["input"] if e not in system], request.model)
        require(request.messages, "Missing required parameter: 'input'.")
        check_pairs(
            request.messages,
            unanswered="No tool output found for function call {}.",
            unasked="No tool call found for function call output with call_id {}.",
        )
        ids = [call.id for each in request.messages for call in each.calls]
        require(len(ids) == len(set(ids)), "Duplicate function call found for call_id.")
        check_for_openai([url for each in body["input"] for url in _urls(each)])

    def overflow(self, request: Request, window: int) -> Failure:
        message = "Your input exceeds the context window of this model."
        return Failure(400, message, code="context_length_exceeded")

    def error_frame(self, failure: Failure) -> str:
        error = {"code": failure.code or "server_error", "message": failure.message}
        return _event("failed", response={"status": "failed", "error": error, "output": []})

    def text_frames(self, reply: Reply) -> Iterator[str]:
        yield _event("created", response={"id": f"resp_{reply.number}", "status": "in_progress"})
        for index, item in enumerate(_output(reply)):
            at = {"output_index": index, "item_id": item["id"]}
            if item["type"] == "reasoning":
                yield _added(index, item, summary=[], encrypted_content="incomplete")
                for part in item["summary"]:
                    delta = {"summary_index": 0, "delta": part["text"]}
                    yield _event("reasoning_summary_text.delta", **at, **delta)
            elif item["type"] == "message":
                yield _added(index, item, content=[])
                for chunk in reply.chunks:
                    yield _event("output_text.delta", **at, content_index=0, delta=chunk)
                if reply.answer.refusal:
                    yield _event("refusal.delta", **at, content_index=0, delta=reply.answer.refusal)
            else:
                return
            yield _event("output_item.done", output_index=index, item=item)

    def call_frames(self, reply: Reply) -> Iterator[str]:
        items = _output(reply)
        for index, call in enumerate(reply.calls, len(items) - len(reply.calls)):
            cut = reply.answer.break_off and call is reply.calls[-1]
            at = {"output_index": index, "item_id": items[index]["id"]}
            yield _added(index, items[index], arguments="")
            for piece in call.pieces(cut=cut):
                yield _event("function_call_arguments.delta", **at, delta=piece)
            if not cut:
                yield _event("output_item.done", output_index=index, item=items[index])

    def end_frames(self, reply: Reply) -> Iterator[str]:
        reason = "max_output_tokens" if reply.answer.truncated else None
        reason = "content_filter" if reply.answer.refusal == "" else reason
        status = "incomplete" if reason else "completed"
        response = {
            "id": f"resp_{reply.number}",
            "object": "response",
            "status": status,
            "incomplete_details": reason and {"reason": reason},
            "output": _output(reply),
            "usage": {
                "input_tokens": reply.request.tokens,
                "input_tokens_details": {"cached_tokens": reply.answer.cached},
                "output_tokens": reply.output_tokens,
                "total_tokens": reply.request.tokens + reply.output_tokens,
            },
        }
        yield _event(status, response=response)


def _event(kind: str, /, **fields: Any) -> str:
    return f"event: response.{kind}\ndata: {json.dumps({'type': f'response.{kind}', **fields})}\n\n"


def _added(index: int, item: Item, **unfinished: Any) -> str:
    return _event("output_item.added", output_index=index, item=item | unfinished)


def _output(reply: Reply) -> list[Item]:
    answer = reply.answer
    items: list[Item] = []
    if answer.thinking:
        summary = [{"type": "summary_text", "text": answer.thinking}]
        item = {"type": "reasoning", "id": f"rs_{reply.number}", "summary": summary}
        items.append({**item, "encrypted_content": _encrypted(item, reply.request.model)})
    if reply.chunks or answer.refusal:
        part: Item = {"type": "output_text", "text": "".join(reply.chunks), "annotations": []}
        part = {"type": "refusal", "refusal": answer.refusal} if answer.refusal else part
        head = {"type": "message", "id": f"msg_{reply.number}", "status": "completed"}
        items.append({**head, "role": "assistant", "content": [part]})
    for index, call in enumerate(reply.calls):
        head = {"type": "function_call", "id": f"fc_{reply.number}_{index}", "call_id": call.id}
        items.append({**head, "name": call.name, "arguments": call.arguments})
    return items


def _encrypted(item: Item, model: str) -> str:
    return hashlib.sha256(f"{model} {item['id']}".encode()).hexdigest()


def _messages(items: list[Item], model: str) -> list[Message]:
    """The assistant's neighbouring items become one message."""
    messages: list[Message] = []
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=False):
        kind = item.get("type", "message")
        if kind == "function_call_output":
            text, images = _text(item["output"]), _images(item)
            messages.append(Message("tool", text, call_id=item["call_id"], images=images))
            continue
        if item.get("role") == "user":
            messages.append(Message("user", _text(item["content"]), images=_images(item)))
            continue
        is_open = messages and messages[-1].role == "assistant"
        said = messages.pop() if is_open else Message("assistant", "")
        if kind == "reasoning":
            _check_reasoning(item, following, model)
            said = replace(said, thinking=said.thinking + _text(item["summary"]))
        elif kind == "function_call":
            require(
                re.fullmatch("[a-zA-Z0-9_-]{1,64}", item["call_id"]),
                "Invalid 'input.call_id': expected 1 to 64 letters, numbers, _ or -.",
            )
            said.calls.append(read_call(item["call_id"], item))
        else:
            require(item["role"] == "assistant", f"Invalid value: {item['role']!r}.")
            said = replace(said, text="\n".join(filter(None, (said.text, _text(item["content"])))))
        messages.append(said)
    return messages


def _check_reasoning(item: Item, following: Item, model: str) -> None:
    require(
        item.get("encrypted_content"),
        f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to "
        "false.",
    )
    require(
        item["encrypted_content"] == _encrypted(item, model),
        f"The encrypted content for item {item['id']} could not be verified.",
    )
    require(
        following.get("role") == "assistant"
        or following.get("type") in ("function_call", "reasoning"),
        f"Item '{item['id']}' of type 'reasoning' was provided without its required following "
        "item.",
    )


def _text(content: str | list[Item]) -> str:
    if isinstance(content, str):
        return content
    for part in content:
        require(part["type"] not in ("text", "image_url"), f"Invalid value: {part['type']!r}.")
    return "\n".join(part["text"] for part in content if "text" in part)


def _urls(item: Item) -> list[str]:
    parts = item.get("content") or item.get("output")
    parts = parts if isinstance(parts, list) else []
    return [part["image_url"] for part in parts if part["type"] == "input_image"]


def _images(item: Item) -> list[str]:
    return [url.partition(";base64,")[2] for url in _urls(item)]
