"""Anthropic's Messages."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from openclaw_testkit.model.pictures import check_for_anthropic
from openclaw_testkit.model.schemas import check_schema
from openclaw_testkit.model.script import Call, Failure, Message, Request
from openclaw_testkit.model.wire import Reply, check_pairs, require

Block = dict[str, Any]

_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


class AnthropicWire:
    """Checks requests and streams replies as Anthropic's Messages API does."""

    api = "anthropic-messages"
    content_type = "text/event-stream"
    key_header: str | None = "x-api-key"
    largest_request = 32 * 2**20

    def read(self, request: Request) -> None:
        request.model = request.body["model"]
        require(request.body.get("stream"), "this server only streams")
        body = request.body
        require("anthropic-version" in request.headers, "anthropic-version: header is required")
        require(isinstance(body.get("max_tokens"), int), "max_tokens: Field required")
        require(body["messages"], "messages: at least one message is required")
        request.system = _text(_blocks(body.get("system", [])))
        request.tools = [tool["name"] for tool in body.get("tools", ())]
        for tool in body.get("tools", ()):
            check_schema(tool["name"], tool["input_schema"])
        request.messages = [each for message in body["messages"] for each in _messages(message)]
        check_pairs(
            request.messages,
            unanswered="`tool_use` ids were found without `tool_result` blocks immediately after: "
            "{}. Each `tool_use` block must have a corresponding `tool_result` block in the next "
            "message.",
            unasked="unexpected `tool_use_id` found in `tool_result` blocks: {}. Each "
            "`tool_result` block must have a corresponding `tool_use` block in the previous "
            "message.",
        )
        ids = [call.id for each in request.messages for call in each.calls]
        require(len(ids) == len(set(ids)), "`tool_use` ids must be unique")
        marks = len(re.findall(rb'[{,]\s*"cache_control"\s*:', request.raw))
        require(
            marks <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {marks}."
        )
        _check_thinking(body)
        check_for_anthropic([each for one in body["messages"] for each in _sources(one)])

    def overflow(self, request: Request, window: int) -> Failure:
        return Failure(400, f"prompt is too long: {request.tokens} tokens > {window} maximum")

    def unauthorised(self, key: str) -> Failure:
        return Failure(401, "invalid x-api-key")

    def check_workspace(
        self, headers: Mapping[str, str], workspace_id: str | None
    ) -> Failure | None:
        if workspace_id is None or headers.get("anthropic-workspace-id") == workspace_id:
            return None
        if "anthropic-workspace-id" in headers:
            return Failure(400, "anthropic-workspace-id header must be a valid workspace ID.")
        return Failure(
            400,
            "anthropic-workspace-id is required when authenticating with an identity-linked API "
            "key; send the id of the workspace this request acts in.",
        )

    def error_body(self, failure: Failure) -> dict[str, Any]:
        usual = "api_error" if failure.status >= 500 else "invalid_request_error"
        kind = failure.code or _TYPES.get(failure.status, usual)
        return {"type": "error", "error": {"type": kind, "message": failure.message}}

    def error_frame(self, failure: Failure) -> str:
        return _event("error", error=self.error_body(failure)["error"])

    def text_frames(self, reply: Reply) -> Iterator[str]:
        usage = {
            "input_tokens": reply.request.tokens - reply.answer.cached,
            "cache_read_input_tokens": reply.answer.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        }
        head = {"id": f"msg_{reply.number}", "type": "message", "role": "assistant", "content": []}
        yield _event(
            "message_start", message={**head, "model": reply.request.model, "usage": usage}
        )
        yield _event("ping")
        if thinking := reply.answer.thinking:
            yield _start(0, type="thinking", thinking="", signature="")
            yield _delta(0, type="thinking_delta", thinking=thinking)
            yield _delta(0, type="signature_delta", signature=_signature(thinking))
            yield _event("content_block_stop", index=0)
        if reply.chunks:
            index = int(bool(thinking))
            yield _start(index, type="text", text="")
            for chunk in reply.chunks:
                yield _delta(index, type="text_delta", text=chunk)
            yield _event("content_block_stop", index=index)

    def call_frames(self, reply: Reply) -> Iterator[str]:
        for index, call in enumerate(reply.calls, bool(reply.answer.thinking) + bool(reply.chunks)):
            cut = reply.answer.break_off and call is reply.calls[-1]
            yield _start(index, type="tool_use", id=call.id, name=call.name, input={})
            for piece in call.pieces(cut=cut):
                yield _delta(index, type="input_json_delta", partial_json=piece)
            if not cut:
                yield _event("content_block_stop", index=index)

    def end_frames(self, reply: Reply) -> Iterator[str]:
        usual = "tool_use" if reply.calls else "end_turn"
        delta: Block = {"stop_reason": "max_tokens" if reply.answer.truncated else usual}
        if (explanation := reply.answer.refusal) is not None:
            details = {"type": "refusal", "category": None, "explanation": explanation or None}
            delta = {"stop_reason": "refusal", "stop_details": details}
        yield _event("message_delta", delta=delta, usage={"output_tokens": reply.output_tokens})
        yield _event("message_stop")


def _event(kind: str, /, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _start(index: int, **block: Any) -> str:
    return _event("content_block_start", index=index, content_block=block)


def _delta(index: int, **delta: Any) -> str:
    return _event("content_block_delta", index=index, delta=delta)


def _signature(thinking: str) -> str:
    return hashlib.sha256(thinking.encode(errors="replace")).hexdigest()


def _blocks(content: str | list[Block]) -> list[Block]:
    blocks: list[Block] = (
        [{"type": "text", "text": content}] if isinstance(content, str) else content
    )
    for block in blocks:
        if block["type"] == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        elif block["type"] == "tool_use":
            pattern = "^[a-zA-Z0-9_-]+$"
            require(re.match(pattern, block["id"]), f"id: String should match pattern '{pattern}'")
            require(0 < len(block["name"]) <= 200, "name: String should have 1 to 200 characters")
            require(isinstance(block["input"], dict), "input: Input should be a valid dictionary")
        elif block["type"] == "thinking":
            require("cache_control" not in block, "cache_control: Extra inputs are not permitted")
            signed = block.get("signature") == _signature(block["thinking"])
            require(signed, "Invalid `signature` in `thinking` block")
    return blocks


def _text(blocks: list[Block]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def _images(blocks: list[Block]) -> list[str]:
    return [block["source"]["data"] for block in blocks if block["type"] == "image"]


def _sources(holder: Block) -> Iterator[dict[str, str]]:
    """Yield the pictures of a message, and of its tool results."""
    for block in _blocks(holder.get("content", [])):
        if block["type"] == "image":
            yield block["source"]
        elif block["type"] == "tool_result":
            yield from _sources(block)


def _messages(message: dict[str, Any]) -> Iterator[Message]:
    role, blocks = message["role"], _blocks(message["content"])
    require(role in ("user", "assistant"), f"Unexpected role {role!r}.")
    require(blocks, "all messages must have non-empty content")
    while blocks and blocks[0]["type"] == "tool_result":
        result, *blocks = blocks
        inner = _blocks(result.get("content", []))
        require(inner or not result.get("is_error"), "content cannot be empty if is_error is true")
        yield Message("tool", _text(inner), call_id=result["tool_use_id"], images=_images(inner))
    if blocks:
        uses = [block for block in blocks if block["type"] == "tool_use"]
        yield Message(
            role,
            _text(blocks),
            [Call(use["id"], use["name"], use["input"]) for use in uses],
            thinking="".join(block.get("thinking", "") for block in blocks),
            images=_images(blocks),
        )


def _check_thinking(body: dict[str, Any]) -> None:
    thinking = body.get("thinking", {"type": "disabled"})
    if thinking["type"] == "disabled":
        return
    require(
        body.get("temperature", 1) == 1,
        "`temperature` may only be set to 1 when thinking is enabled.",
    )
    if thinking["type"] == "adaptive":
        return
    budget = thinking["budget_tokens"]
    require(budget >= 1024, "budget_tokens: Input should be greater than or equal to 1024")
    require(
        budget < body["max_tokens"], "`max_tokens` must be greater than `thinking.budget_tokens`."
    )
    opening = None  # The first block of the assistant's turn that tool results keep open.
    for message in body["messages"]:
        kind = _blocks(message["content"])[0]["type"]
        if message["role"] == "assistant":
            opening = opening or kind
        elif kind != "tool_result":
            opening = None
    require(
        opening in (None, "thinking", "redacted_thinking"),
        f"Expected `thinking` or `redacted_thinking`, but found `{opening}`. When `thinking` is "
        "enabled, a final `assistant` message must start with a thinking block.",
    )
