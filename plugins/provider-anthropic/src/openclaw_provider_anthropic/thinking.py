"""The fields that set thinking. Each generation of Claude refuses the others' form."""

import re
from typing import Any, Literal

from openclaw import ModelInfo, ThinkingLevel, Value
from openclaw_commons.model_api.options import effort_for

ANSWER_TOKENS = 8_000
MAX_TOKENS = 32_000  # Every Claude that thinks can write this many.
MIN_BUDGET = 1_024

_BUDGETS = {"minimal": 1_024, "low": 2_048, "medium": 8_192, "adaptive": 8_192, "high": 16_384}
_CLAUDE = re.compile(r"claude-(?:([a-z]+)-)?(\d)(?:[-.](\d)(?!\d))?")


class AnthropicCompat(Value):
    """The `compat` keys that this API reads."""

    thinking_format: Literal["adaptive", "budget"] | None = None
    supports_thinking_binding: bool = False


def thinking_fields(
    model: ModelInfo, level: ThinkingLevel, compat: AnthropicCompat, *, mid_plain_turn: bool
) -> dict[str, Any]:
    """Return `max_tokens`, which thinking counts against, and the fields that set thinking."""
    claude = _CLAUDE.search(model.id)
    version = (int(claude[2]), int(claude[3] or 0)) if claude else (0, 0)
    if (compat.thinking_format or ("adaptive" if version >= (4, 6) else "budget")) == "adaptive":
        family = claude[1] if claude else None
        fields = _adaptive(level, family, version, compat)
        return {"max_tokens": model.max_tokens or MAX_TOKENS, **fields}
    # Budgeted thinking cannot be turned on between a tool call and the end of its turn.
    if level != "off" and (model.reasoning or version >= (3, 7)) and not mid_plain_turn:
        budget = _BUDGETS.get(level, MAX_TOKENS - ANSWER_TOKENS)
        limit = model.max_tokens or budget + ANSWER_TOKENS
        if (budget := min(budget, limit * 3 // 4)) >= MIN_BUDGET:
            return {"max_tokens": limit, "thinking": {"type": "enabled", "budget_tokens": budget}}
    return {"max_tokens": model.max_tokens or ANSWER_TOKENS}


def _adaptive(
    level: ThinkingLevel, family: str | None, version: tuple[int, int], compat: AnthropicCompat
) -> dict[str, Any]:
    if level == "off" and version < (5, 0):
        return {}
    if level == "off" and version == (5, 0) and family in ("opus", "sonnet"):
        return {"thinking": {"type": "disabled"}}
    # Later models cannot stop thinking, so `off` becomes their least effort.
    thinking: dict[str, Any] = {"type": "adaptive"}
    efforts = ["low", "medium", "high", "max"]
    if version >= (4, 7):
        thinking["display"] = "summarized"  # Otherwise its text is left out.
        efforts.append("xhigh")
    if version >= (5, 1) and compat.supports_thinking_binding:
        # A signature covers all that came before it, which a compaction changes.
        thinking["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
    if effort := effort_for(level, efforts):
        return {"thinking": thinking, "output_config": {"effort": effort}}
    return {"thinking": thinking}
