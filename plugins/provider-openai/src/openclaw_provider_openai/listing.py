"""Read `GET /models`. OpenAI gives only ids; other servers add what they know."""

import re
from typing import Any

from openclaw import ModelInfo, Prices
from openclaw_commons.model_api.codec import mend_all

_NOT_CHAT = re.compile(
    r"embed|rerank|moderation|whisper|transcribe|realtime|dall-e|imagen|gpt-image"
    r"|\b(tts|sora|veo|aqa)\b|^(babbage|davinci)-"
)


def chat_models(document: Any) -> list[ModelInfo]:
    entries = mend_all(document if isinstance(document, list) else document["data"] or [])
    return [
        _model(entry)
        for entry in entries
        if not _NOT_CHAT.search(entry["id"])
        and _inner(entry, "capabilities", "completion_chat") is not False
    ]


def _model(entry: dict[str, Any]) -> ModelInfo:
    windows = (
        entry.get("context_length"),  # OpenRouter
        entry.get("max_context_length"),  # Mistral
        entry.get("max_model_len"),  # vLLM
        _inner(entry, "meta", "n_ctx"),  # llama-server
    )
    inputs = _inner(entry, "architecture", "input_modalities")
    vision = _inner(entry, "capabilities", "vision")
    return ModelInfo(
        id=entry["id"].removeprefix("models/"),  # Gemini
        name=entry.get("name") or entry.get("display_name") or "",
        context_window=next((each for each in windows if isinstance(each, int) and each > 0), None),
        reasoning="reasoning" in (entry.get("supported_parameters") or ())
        or _inner(entry, "capabilities", "reasoning") is True,
        images="image" in inputs if inputs else vision is not False,
        prices=_prices(entry.get("pricing")),
    )


def _inner(entry: dict[str, Any], outer: str, name: str) -> Any:
    return entry[outer].get(name) if isinstance(entry.get(outer), dict) else None


def _prices(pricing: Any) -> Prices | None:
    """Read OpenRouter's prices: dollars a token, and -1 where they depend on the route."""
    try:
        prompt, completion = pricing["prompt"], pricing["completion"]
        cache = (pricing.get(name, prompt) for name in ("input_cache_read", "input_cache_write"))
        prices = [round(float(each) * 1e6, 6) for each in (prompt, completion, *cache)]
    except (KeyError, TypeError, ValueError):
        return None
    return Prices(*prices) if min(prices) >= 0 else None
