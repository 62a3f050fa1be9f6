"""Anthropic's own server."""

from openclaw import ModelInfo, Preset, Prices

API = "anthropic-messages"


def _claude(name: str, window: int, max_tokens: int, prices: Prices) -> ModelInfo:
    return ModelInfo(
        name, context_window=window, max_tokens=max_tokens, reasoning=True, prices=prices
    )


PRESETS = (
    Preset(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        models=(
            _claude("claude-sonnet-5-5", 1_000_000, 64_000, Prices(2, 10, 0.1, 2.5)),
            _claude("claude-sonnet-5-6", 1_000_000, 64_000, Prices(2, 10, 0.1, 2.5)),
            _claude("claude-opus-5-6", 1_000_000, 64_000, Prices(4, 20, 0.2, 5)),
            _claude("claude-opus-5-5", 1_000_000, 64_000, Prices(4, 20, 0.2, 5)),
            _claude("claude-fable-5-2", 1_000_000, 64_000, Prices(8, 40, 0.2, 10)),
            # Its window is a million, but above this the whole request costs five times as much.
            _claude("claude-haiku-5-5", 100_000, 32_000, Prices(0.1, 0.5, 0.01, 0.125)),
            _claude("claude-haiku-4-5", 200_000, 32_000, Prices(1, 5, 0.1, 1.25)),
        ),
        compat={"supportsThinkingBinding": True},
    ),
)

# Models whose end has come or been announced, and the nearest in the preset.
SUCCESSORS = {
    r"claude-3(-5)?-haiku.*": "claude-haiku-5-5",
    r"claude-(3(-[57])?-sonnet.*|sonnet-4(-[05])?(-\d{8})?)": "claude-sonnet-5-6",
    r"claude-(3-opus.*|opus-4(-[015])?(-\d{8})?)": "claude-opus-5-6",
}
