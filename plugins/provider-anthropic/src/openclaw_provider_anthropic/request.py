"""Write a Messages request."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from openclaw import AssistantMessage, Endpoint, Image, Message, ModelInfo, ModelRequest, Text
from openclaw_commons.model_api.history import NO_OUTPUT, CallIds, call_name, image_note, written_by
from openclaw_commons.model_api.options import read_compat, with_params
from openclaw_commons.model_api.transport import Target, bearer
from openclaw_provider_anthropic.presets import API
from openclaw_provider_anthropic.thinking import AnthropicCompat, thinking_fields

Json = dict[str, Any]

LARGEST_IMAGE = 5 * 2**20  # In base64.
THINKING_BLOCKS = ("thinking", "redacted_thinking")


def target_for(endpoint: Endpoint, path: str, *, binds_thinking: bool = False) -> Target:
    key = endpoint.credential or ""
    is_oauth = key.startswith("sk-ant-oat")
    headers = {"anthropic-version": "2023-06-01"}
    if key:
        headers |= bearer(endpoint) if endpoint.is_bearer or is_oauth else {"x-api-key": key}
    given = {name.lower(): value for name, value in endpoint.headers.items()}
    betas = (
        given.pop("anthropic-beta", ""),
        "oauth-2025-04-20" if is_oauth else "",
        "thinking-binding-controls-2026-08-01" if binds_thinking else "",
    )
    if any(betas):
        headers["anthropic-beta"] = ",".join(filter(None, betas))
    base_url = endpoint.base_url.rstrip("/").removesuffix("/v1")
    return Target(replace(endpoint, base_url=base_url, headers=given), path, headers)


def build_request(model: ModelInfo, request: ModelRequest, *, replay: bool) -> Json:
    """Return the request's body. Without `replay`, earlier thinking is left out."""
    params = dict(model.params)
    retention = params.pop("cacheRetention", None)
    messages = _messages(model, request.messages, replay)
    compat = read_compat(AnthropicCompat, model.compat)
    is_plain_turn = _turn_began_without_thinking(messages)
    body: Json = {"model": model.id, "stream": True}
    body |= thinking_fields(model, request.thinking, compat, mid_plain_turn=is_plain_turn)
    if body.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        params |= dict.fromkeys(("temperature", "top_p", "top_k"))  # Refused beside thinking.
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    if request.system.strip():
        body["system"] = [{"type": "text", "text": request.system}]
    body["messages"] = messages
    caches_history = retention is not None or "claude" in model.id
    if retention != "none":
        marker = {"type": "ephemeral"} | ({"ttl": "1h"} if retention == "long" else {})
        prefix = body.get("system") or body.get("tools")
        for blocks in filter(None, [prefix, *(_cache_points(messages) if caches_history else ())]):
            blocks[-1]["cache_control"] = marker
    if not caches_history:
        _prefer_strings(messages)
    return with_params(body, params)


def _messages(model: ModelInfo, messages: Sequence[Message], replay: bool) -> list[Json]:
    ids = CallIds("[a-zA-Z0-9_-]{1,64}")
    sent: list[Json] = []
    results: list[Json] = []
    for message in messages:
        if message.role == "toolResult":
            result = {
                "type": "tool_result",
                "tool_use_id": ids.for_result(message.tool_call_id),
                "content": _input(message.content, model) or NO_OUTPUT,
                "is_error": message.is_error,
            }
            if not results:
                sent.append({"role": "user", "content": results})
            results.append(result)
            continue
        results = []
        if message.role == "user":
            blocks = _input(message.content, model)
        else:
            blocks = _output(message, ids, replay and written_by(message, API, model))
        if blocks:  # The API joins neighbours of one role by itself.
            sent.append({"role": message.role, "content": blocks})
    return sent


def _input(content: Iterable[Text | Image], model: ModelInfo) -> list[Json]:
    blocks: list[Json] = []
    for block in content:
        if block.type == "text":
            if block.text.strip():
                blocks.append({"type": "text", "text": block.text})
        elif note := image_note(block, model, LARGEST_IMAGE):
            blocks.append({"type": "text", "text": note})
        else:
            source = {"type": "base64", "media_type": block.mime_type, "data": block.data}
            blocks.append({"type": "image", "source": source})
    return blocks


def _output(message: AssistantMessage, ids: CallIds, replay: bool) -> list[Json]:
    blocks: list[Json] = []
    for block in message.content:
        if block.type == "text":
            if block.text.strip():
                blocks.append({"type": "text", "text": block.text})
        elif block.type == "toolCall":
            call = {"type": "tool_use", "id": ids.for_call(block.id), "name": call_name(block.name)}
            blocks.append({**call, "input": block.arguments})
        elif replay and block.replay and "redacted" in block.replay:
            blocks.append({"type": "redacted_thinking", "data": block.replay["redacted"]})
        elif replay and block.replay and "signature" in block.replay:
            signature = block.replay["signature"]
            blocks.append({"type": "thinking", "thinking": block.thinking, "signature": signature})
    while blocks and blocks[-1]["type"] in THINKING_BLOCKS:  # A message may not end in one.
        blocks.pop()
    return blocks


def _turn_began_without_thinking(messages: list[Json]) -> bool:
    """Whether tool results continue a turn of the assistant's that did not open with thinking."""
    opening, after = None, None
    for message in reversed(messages):
        first = message["content"][0]["type"]
        if message["role"] == "assistant":
            if after != "tool_result":
                break
            opening = first
        after = first
    return opening not in (None, *THINKING_BLOCKS)


def _cache_points(messages: list[Json]) -> list[list[Json]]:
    """Return the content that ended the last request, and that which ends this one.

    The first is marked too, because a marker finds an older entry only within 20 blocks of itself.
    """
    backwards = reversed(range(len(messages)))
    answer = next((at for at in backwards if messages[at]["role"] == "assistant"), 0)
    return [end["content"] for end in (*messages[max(answer - 1, 0) : answer], *messages[-1:])]


def _prefer_strings(messages: list[Json]) -> None:
    """Send text as strings: with some chat templates, llama-server silently drops text blocks."""
    for message in messages:
        blocks = message["content"]
        if all(block["type"] == "text" for block in blocks):
            message["content"] = "\n".join(block["text"] for block in blocks)
