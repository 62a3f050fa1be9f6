"""Where a server departs from OpenAI's API. docs/providers.md describes each key."""

from __future__ import annotations

import re
from typing import Literal

from openclaw import Endpoint, ModelInfo, ThinkingLevel, Value
from openclaw_commons.model_api.aliases import NAMES
from openclaw_commons.model_api.options import effort_for, read_compat
from openclaw_provider_openai.families import gpt_version, known_efforts
from openclaw_provider_openai.presets import OPENAI, PRESETS


class OpenAICompat(Value):
    """The `compat` keys that these APIs read."""

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    supports_usage_in_streaming: bool = True
    supports_tools: bool = True
    tool_schema_profile: str | None = None
    thinking_format: Literal["openai", "openrouter", "deepseek", "qwen-chat-template"] = "openai"
    supported_reasoning_efforts: tuple[str, ...] | None = None
    supports_reasoning_with_tools: bool = True
    requires_mistral_tool_ids: bool = False
    requires_tool_result_name: bool = False
    requires_assistant_after_tool_result: bool = False
    requires_alternating_roles: bool = False
    requires_reasoning_content_on_assistant_messages: bool = False
    requires_thought_signatures: bool = False

    @classmethod
    def of(cls, endpoint: Endpoint, model: ModelInfo) -> OpenAICompat:
        """Lay the model's `compat` over what is known of its server's address and its id."""
        url = f"{endpoint.base_url}/"
        preset = next((p for p in (OPENAI, *PRESETS) if url.startswith(f"{p.base_url}/")), None)
        preset = preset or (OPENAI if model.provider == OPENAI.id else None)
        known = dict(preset.compat) if preset else {}
        if efforts := known_efforts(model):
            known["supportedReasoningEfforts"] = efforts
        if gpt_version(model) >= (5, 4):
            known["supportsReasoningWithTools"] = False
        if re.search("mistral|voxtral", model.id, re.IGNORECASE):
            known["requiresMistralToolIds"] = True
        return read_compat(cls, {**known, **model.compat})

    @property
    def property_names(self) -> str:
        return "[a-zA-Z_][a-zA-Z0-9_]{0,63}" if self.tool_schema_profile == "gemini" else NAMES

    def effort(self, level: ThinkingLevel) -> str | None:
        """Return the effort to send. Unknown values are refused, so `off` needs a known list."""
        if level == "off" and not self.supported_reasoning_efforts:
            return None
        return effort_for(level, self.supported_reasoning_efforts or ("low", "medium", "high"))
