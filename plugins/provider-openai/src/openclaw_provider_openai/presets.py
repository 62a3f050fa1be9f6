"""Well-known servers. A price is given only where the vendor states one flat rate."""

from openclaw import ModelInfo, Preset, Prices

API = "openai-completions"
RESPONSES_API = "openai-responses"

_GPT_WINDOW = 272_000  # Above this many tokens the whole request is billed at a higher rate.
_GEMINI_WINDOW = 1_048_576


def _reasoner(name: str, window: int, prices: Prices | None = None) -> ModelInfo:
    return ModelInfo(name, context_window=window, reasoning=True, prices=prices)


OPENAI = Preset(
    "openai",
    "OpenAI",
    "https://api.openai.com/v1",
    ("OPENAI_API_KEY",),
    models=(
        # The default can call tools through a proxy that has only Chat Completions.
        _reasoner("gpt-6-sol", _GPT_WINDOW, Prices(2, 10, 0.2, 2.5)),
        _reasoner("gpt-6.2-sol", _GPT_WINDOW, Prices(2, 10, 0.1, 2.5)),
        _reasoner("gpt-6.3-astra", _GPT_WINDOW, Prices(8, 40, 0.4, 10)),
        _reasoner("gpt-6-astra", _GPT_WINDOW, Prices(10, 50, 1, 12.5)),
        _reasoner("gpt-6.1-terra", _GPT_WINDOW, Prices(1, 5, 0.05, 1.25)),
        _reasoner("gpt-6-luna", _GPT_WINDOW, Prices(0.1, 0.5, 0.01, 0.125)),
        _reasoner("gpt-5.4-mini", _GPT_WINDOW, Prices(0.75, 4.5, 0.075, 0.75)),
    ),
    compat={"maxTokensField": "max_completion_tokens"},
)

PRESETS = (
    Preset(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        models=(
            _reasoner("anthropic/claude-sonnet-5", 1_000_000),
            _reasoner("anthropic/claude-sonnet-5.5", 1_000_000),
            ModelInfo("openrouter/auto", context_window=200_000),
        ),
        compat={"thinkingFormat": "openrouter"},
    ),
    Preset(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        models=(
            _reasoner("deepseek-flash", 1_000_000),
            ModelInfo("deepseek-v4-pro", context_window=1_000_000, reasoning=True, images=False),
        ),
        compat={
            "thinkingFormat": "deepseek",
            "supportedReasoningEfforts": ("low", "high", "max"),
            "requiresReasoningContentOnAssistantMessages": True,
        },
    ),
    Preset(
        "gemini",
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        models=(
            _reasoner("gemini-3.7-flash", _GEMINI_WINDOW),
            _reasoner("gemini-3.8-flash", _GEMINI_WINDOW),
            _reasoner("gemini-4-hydrogen", _GEMINI_WINDOW, Prices(1.5, 7.5, 0.075, 1.5)),
            _reasoner("gemini-4-neon", _GEMINI_WINDOW, Prices(3, 15, 0.15, 3)),
            _reasoner("gemini-3.1-pro-preview", _GEMINI_WINDOW),
            _reasoner("gemini-3.5-flash-lite", _GEMINI_WINDOW, Prices(0.3, 2.5, 0.03, 0.3)),
        ),
        compat={
            "supportedReasoningEfforts": ("low", "medium", "high"),
            "toolSchemaProfile": "gemini",
            "requiresThoughtSignatures": True,
            "requiresToolResultName": True,
        },
    ),
    Preset(
        "mistral",
        "Mistral",
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        models=(
            ModelInfo(
                "mistral-large-latest",
                context_window=1_048_576,
                reasoning=True,
                prices=Prices(0.7, 2.1, 0.07, 0.7),
                compat={"supportedReasoningEfforts": ("low", "medium", "high")},
            ),
            _reasoner("mistral-medium-3-5", 262_144, Prices(1.5, 7.5, 0.15, 1.5)),
            _reasoner("mistral-small-latest", 262_144, Prices(0.15, 0.6, 0.015, 0.15)),
        ),
        compat={
            "supportedReasoningEfforts": ("none", "high"),
            "supportsUsageInStreaming": False,  # It refuses the field, and reports usage unasked.
            "requiresMistralToolIds": True,
            "requiresAssistantAfterToolResult": True,
            "requiresToolResultName": True,
        },
    ),
)

# Models whose end has come or been announced, and the nearest in a preset. The first match counts.
SUCCESSORS = {
    r"(gpt-(4o|4\.1|5)-(mini|nano)|gpt-5\.4-nano|o[134]-mini|gpt-3\.5)(-.*)?": "gpt-6-luna",
    r"(gpt-(4|4o|4\.[15]|5|5\.1|5\.[23]-(chat|codex))|o[13]|chatgpt-4o)(-.*)?": "gpt-6-sol",
    r"gemini-(2\.[05]-flash-lite|3\.1-flash-lite)(-.*)?": "gemini-3.5-flash-lite",
    r"gemini-(1\.5|2\.[05])-flash(-.*)?": "gemini-3.8-flash",
    r"gemini-(1\.5|2\.5|3)-pro(-.*)?": "gemini-3.1-pro-preview",
    r"gemini-4-argon": "gemini-4-neon",
    r"deepseek-(chat|reasoner|v4-flash.*)": "deepseek-flash",
    r"magistral-small-.*": "mistral-small-latest",
    r"(mistral-(large-2\d+|medium)|magistral|devstral|pixtral)(-.*)?": "mistral-large-latest",
}
