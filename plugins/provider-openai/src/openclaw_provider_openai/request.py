"""Write a Chat Completions request."""

from typing import Any

from openclaw import AssistantMessage, ModelInfo, ModelRequest, ThinkingLevel, Tool
from openclaw_commons.model_api.codec import encode
from openclaw_commons.model_api.history import CallIds, Input, call_name, flatten, written_by
from openclaw_commons.model_api.options import with_params
from openclaw_provider_openai.compat import OpenAICompat, is_reasoning_model
from openclaw_provider_openai.presets import API
from openclaw_provider_openai.schemas import for_gemini

Json = dict[str, Any]

# A proxy may lead to any server, so another model's ids are given the form that all take.
_STRICTEST_IDS = "[a-zA-Z0-9]{9}"
# Google's stand-in for the signature of a call that Gemini did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def build_request(model: ModelInfo, request: ModelRequest, compat: OpenAICompat) -> Json:
    body: Json = {"model": model.id, "stream": True}
    if compat.supports_usage_in_streaming:
        body["stream_options"] = {"include_usage": True}
    if model.max_tokens:
        body[compat.max_tokens_field] = model.max_tokens
    body |= _thinking(model, request.thinking, compat)
    if request.tools and compat.supports_tools:
        body["tools"] = [_tool(tool, compat) for tool in request.tools]
        if not compat.supports_reasoning_with_tools:
            body["reasoning_effort"] = "none"
    if compat.thinking_format == "openrouter" and model.id.startswith("anthropic/"):
        body["cache_control"] = {"type": "ephemeral"}  # Other vendors there cache unasked.
    if request.schema:
        format_ = {"name": "answer", "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": format_}
    body["messages"] = _messages(model, request, compat)
    return with_params(body, model.params)


def _thinking(model: ModelInfo, level: ThinkingLevel, compat: OpenAICompat) -> Json:
    wanted, effort = level != "off", compat.effort(level)
    match compat.thinking_format:
        case "qwen-chat-template":
            return {"chat_template_kwargs": {"enable_thinking": wanted}}
        case "deepseek":
            switch = {"thinking": {"type": "enabled" if wanted else "disabled"}}
            return {**switch, "reasoning_effort": effort} if wanted and effort else switch
        case "openrouter" if effort or wanted:
            return {"reasoning": {"effort": effort} if effort else {"enabled": True}}
    return {"reasoning_effort": effort} if is_reasoning_model(model) and effort else {}


def _tool(tool: Tool, compat: OpenAICompat) -> Json:
    function: Json = {"name": tool.name, "description": tool.description}
    if compat.tool_schema_profile != "gemini":
        function["parameters"] = tool.parameters
    elif tool.parameters.get("properties"):
        function["parameters"] = for_gemini(tool.parameters)
    return {"type": "function", "function": function}


def _messages(model: ModelInfo, request: ModelRequest, compat: OpenAICompat) -> list[Json]:
    # Kimi calls tools badly unless it is shown its own ids, such as `functions.read:0`.
    own = "[!-~]{1,40}" if "kimi" in model.id.lower() else "[a-zA-Z0-9_-]{1,40}"
    ids = CallIds(_STRICTEST_IDS if compat.requires_mistral_tool_ids else own)
    sent: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message in flatten(request.messages, model):
        if not isinstance(message, Input):
            entry = _assistant(message, model, compat, ids)
        elif result := message.result:
            call_id = ids.for_result(result.tool_call_id)
            entry = {"role": "tool", "tool_call_id": call_id, "content": message.text}
            if compat.requires_tool_result_name:
                entry["name"] = call_name(result.tool_name)
        else:
            entry = _user(message)
        if entry["content"] or "tool_calls" in entry:
            if sent and (filler := _filler(sent[-1]["role"], entry["role"], compat)):
                sent.append(filler)
            sent.append(entry)
    return sent


def _filler(last: str, role: str, compat: OpenAICompat) -> Json | None:
    """Return a message to put between two that the server will not take side by side."""
    strict = compat.requires_alternating_roles
    answers_results = strict or compat.requires_assistant_after_tool_result
    if answers_results and (last, role) == ("tool", "user"):
        return {"role": "assistant", "content": "(results noted)"}
    if strict and role == last != "tool":
        return {"role": "assistant" if role == "user" else "user", "content": "(no reply)"}
    return None


def _user(message: Input) -> Json:
    if not message.images:
        return {"role": "user", "content": message.text}
    parts: list[Json] = [{"type": "text", "text": message.text}] if message.text else []
    for image in message.images:
        url = f"data:{image.mime_type};base64,{image.data}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": "user", "content": parts}


def _assistant(
    message: AssistantMessage, model: ModelInfo, compat: OpenAICompat, ids: CallIds
) -> Json:
    ours = written_by(message, API, model)
    same_model = ours and message.model == model.id  # A signature is good for one model only.
    texts, calls, thoughts = [], [], []
    for block in message.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "toolCall":
            arguments = encode(block.arguments).decode()
            function = {"name": call_name(block.name), "arguments": arguments}
            call_id = ids.for_call(block.id, None if same_model else _STRICTEST_IDS)
            call: Json = {"id": call_id, "type": "function", "function": function}
            if same_model and block.replay and "extra_content" in block.replay:
                call["extra_content"] = block.replay["extra_content"]
            calls.append(call)
        elif ours and block.replay:
            thoughts.append((block.thinking, block.replay))
    entry: Json = {"role": "assistant", "content": "\n".join(texts) or None}
    if calls:
        entry["tool_calls"] = calls
        if compat.requires_thought_signatures:
            calls[0].setdefault("extra_content", _UNSIGNED)
    if compat.requires_reasoning_content_on_assistant_messages:
        entry["reasoning_content"] = ""
    for thinking, replay in thoughts:
        if same_model or replay.get("field") == "reasoning_content":
            entry |= _thought(thinking, replay, entry["content"])
    return entry


def _thought(thinking: str, replay: Json, text: str | None) -> Json:
    """Return the fields that give a thought back in the form in which it came."""
    match replay:
        case {"reasoning_details": details}:
            return {"reasoning_details": details}
        case {"field": "reasoning_content" | "reasoning" as field}:
            return {field: thinking}
        case {"field": "content"}:
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}
            return {"content": [thought, {"type": "text", "text": text}] if text else [thought]}
    return {}
