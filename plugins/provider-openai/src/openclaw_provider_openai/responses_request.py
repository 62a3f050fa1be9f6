"""Write a Responses request. It holds the whole conversation, and the server keeps none of it."""

from collections.abc import Collection, Iterator
from typing import Any

from openclaw import AssistantMessage, ModelInfo, ModelRequest
from openclaw_commons.model_api.codec import encode
from openclaw_commons.model_api.history import CallIds, Input, call_name, flatten, written_by
from openclaw_commons.model_api.options import with_params
from openclaw_provider_openai.compat import OpenAICompat, gpt_version, is_reasoning_model
from openclaw_provider_openai.presets import RESPONSES_API

Json = dict[str, Any]

MIN_OUTPUT_TOKENS = 16
# The names that Chat Completions has for two fields, which `params` may hold.
_RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}


def build_request(
    model: ModelInfo, request: ModelRequest, compat: OpenAICompat, without: Collection[str]
) -> Json:
    """Return the body. `without` may name reasoning's `summary`, and its `replay`."""
    body: Json = {"model": model.id, "stream": True, "store": False}
    params = {_RENAMED.get(name, name): value for name, value in model.params.items()}
    if model.max_tokens:
        body["max_output_tokens"] = max(model.max_tokens, MIN_OUTPUT_TOKENS)
    effort = params.pop("reasoning_effort", None) or compat.effort(request.thinking)
    if is_reasoning_model(model):
        body["include"] = ["reasoning.encrypted_content"]
        body["reasoning"] = {"effort": effort} if effort else {}
        if effort != "none":
            if "summary" not in without:
                body["reasoning"]["summary"] = "auto"
            if gpt_version(model) >= (5, 0):
                params |= dict.fromkeys(("temperature", "top_p"))  # Refused beside reasoning.
    if request.tools and compat.supports_tools:
        # Unless told otherwise the API holds calls to `strict`, which makes every field required.
        functions = (
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        )
        body["tools"] = [{"type": "function", **each, "strict": False} for each in functions]
    body["input"] = list(_items(model, request, replay="replay" not in without))
    return with_params(body, params)


def _items(model: ModelInfo, request: ModelRequest, *, replay: bool) -> Iterator[Json]:
    ids = CallIds("[a-zA-Z0-9_-]{1,64}")
    if request.system:  # Some models put `instructions` after the input, where nothing is cached.
        yield {"role": "system", "content": request.system}
    for message in flatten(request.messages, model):
        if not isinstance(message, Input):
            yield from _output(message, model, ids, replay)
        elif result := message.result:
            call_id = ids.for_result(result.tool_call_id)
            yield {"type": "function_call_output", "call_id": call_id, "output": message.text}
        elif message.text or message.images:
            parts = [{"type": "input_text", "text": message.text}] if message.text else []
            for image in message.images:
                url = f"data:{image.mime_type};base64,{image.data}"
                parts.append({"type": "input_image", "image_url": url, "detail": "auto"})
            yield {"role": "user", "content": parts}


def _output(message: AssistantMessage, model: ModelInfo, ids: CallIds, replay: bool) -> list[Json]:
    # Encrypted reasoning can be read by the model that wrote it alone.
    replay = replay and written_by(message, RESPONSES_API, model) and message.model == model.id
    items: list[Json] = []
    for block in message.content:
        if block.type == "toolCall":
            call = {"type": "function_call", "call_id": ids.for_call(block.id)}
            arguments = encode(block.arguments).decode()
            items.append({**call, "name": call_name(block.name), "arguments": arguments})
        elif block.type == "text" and block.text:
            items.append({"type": "message", "role": "assistant", "content": block.text})
        elif block.type == "thinking" and replay and block.replay:
            items.append({"type": "reasoning", **block.replay})
    while items and items[-1]["type"] == "reasoning":  # It must lead to something.
        items.pop()
    if gpt_version(model) >= (5, 4):  # These stop early if they take a preamble for an answer.
        for item in (each for each in items if each["type"] == "message"):
            is_last = item is items[-1] and not message.tool_calls
            item["phase"] = "final_answer" if is_last else "commentary"
    return items
