"""Write a request for `/api/chat`."""

from dataclasses import replace
from typing import Any

from openclaw import AssistantMessage, Endpoint, ModelInfo, ModelRequest, ThinkingLevel, Value
from openclaw_commons.model_api.history import CallIds, Input, call_name, flatten, written_by
from openclaw_commons.model_api.options import effort_for, read_compat, with_params
from openclaw_commons.model_api.transport import Target, bearer
from openclaw_provider_ollama.presets import API, DEFAULT_WINDOW

Json = dict[str, Any]

_TOP_LEVEL_PARAMS = ("options", "keep_alive", "format", "think", "truncate", "shift")


class OllamaCompat(Value):
    """The `compat` keys that this API reads."""

    supports_tools: bool = True


def target_for(endpoint: Endpoint, path: str) -> Target:
    base_url = endpoint.base_url.rstrip("/").removesuffix("/v1")
    return Target(replace(endpoint, base_url=base_url), path, bearer(endpoint))


def build_request(model: ModelInfo, request: ModelRequest) -> Json:
    options = {"num_ctx": model.context_window or DEFAULT_WINDOW}
    if model.max_tokens:
        options["num_predict"] = model.max_tokens
    # Left to itself, the server cuts a prompt that is too long and tells nobody.
    body: Json = {"model": model.id, "stream": True, "truncate": False, "options": options}
    if (think := _think(model, request.thinking)) is not None:
        body["think"] = think
    if request.tools and read_compat(OllamaCompat, model.compat).supports_tools:
        functions = (
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        )
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    if request.schema:
        body["format"] = request.schema
    body["messages"] = _messages(model, request)
    params = model.params.items()
    with_params(options, {name: value for name, value in params if name not in _TOP_LEVEL_PARAMS})
    return with_params(body, {name: value for name, value in params if name in _TOP_LEVEL_PARAMS})


def _think(model: ModelInfo, level: ThinkingLevel) -> bool | str | None:
    if "gpt-oss" in model.id:  # It takes a level, and ignores true and false.
        return effort_for(level, ("low", "medium", "high"))
    if level == "off":
        return False
    return model.reasoning or None  # True is refused for a model that cannot think.


def _messages(model: ModelInfo, request: ModelRequest) -> list[Json]:
    ids = CallIds("[!-~]{1,64}")
    sent: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message in flatten(request.messages, model):
        if not isinstance(message, Input):
            entry = _assistant(message, model, ids)
        elif result := message.result:
            entry = {
                "role": "tool",
                "content": message.text,
                "tool_name": call_name(result.tool_name),
                "tool_call_id": ids.for_result(result.tool_call_id),
            }
        else:
            entry = {"role": "user", "content": message.text}
            if message.images:
                entry["images"] = [image.data for image in message.images]
        if entry["content"] or "tool_calls" in entry or "images" in entry:
            sent.append(entry)
    return sent


def _assistant(message: AssistantMessage, model: ModelInfo, ids: CallIds) -> Json:
    texts, calls, thoughts = [], [], []
    for block in message.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "toolCall":
            function = {"name": call_name(block.name), "arguments": block.arguments}
            calls.append({"id": ids.for_call(block.id), "function": function})
        elif written_by(message, API, model):
            thoughts.append(block.thinking)
    entry: Json = {"role": "assistant", "content": "\n".join(texts)}
    if thoughts:
        entry["thinking"] = "\n".join(thoughts)
    if calls:
        entry["tool_calls"] = calls
    return entry
