"""Where a server departs from OpenAI's API. docs/providers.md describes each key.

Much is read from a model's id, so that one outside the presets is asked in the right way.
"""

import re
from typing import Literal, Self

from openclaw import Endpoint, ModelInfo, ThinkingLevel, Value
from openclaw_commons.model_api.aliases import NAMES
from openclaw_commons.model_api.options import effort_for, read_compat
from openclaw_provider_openai.presets import OPENAI, PRESETS

_GPT = re.compile(r"gpt-(\d)(?:\.(\d))?(?!\d|.*chat)")
_REASONS = re.compile(r"gpt-[5-9](?!.*chat)|o[134](-|$)|gemini-(2\.5|[3-9]|.*-latest$)(?!.*image)")
_BASIC_EFFORTS = ("low", "medium", "high")
# The first match counts. A model that is not known to take `none` is never sent it.
_EFFORTS = {
    r"gpt-5-pro": ("high",),
    r"gpt-5\.\d-pro": ("medium", "high", "xhigh"),
    r"gpt-5(\.\d)?-codex": _BASIC_EFFORTS,
    r"gpt-5(?!\.)": ("minimal", *_BASIC_EFFORTS),
    r"gpt-5\.1": ("none", *_BASIC_EFFORTS),
    r"gpt-5\.": ("none", *_BASIC_EFFORTS, "xhigh"),
    r"gpt-6-(sol|luna)|gpt-6\.1-terra": ("none", *_BASIC_EFFORTS, "xhigh", "max"),
    r"gpt-[6-9]": (*_BASIC_EFFORTS, "xhigh", "max"),
}


def gpt_version(model: ModelInfo) -> tuple[int, int]:
    found = _GPT.match(model.id)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def is_reasoning_model(model: ModelInfo) -> bool:
    return model.reasoning or bool(_REASONS.match(model.id))


def known_efforts(model: ModelInfo) -> tuple[str, ...] | None:
    return next((each for name, each in _EFFORTS.items() if re.match(name, model.id)), None)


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
    def of(cls, endpoint: Endpoint, model: ModelInfo) -> Self:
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
