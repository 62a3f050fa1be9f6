"""The providers that are built into upstream, and for which we have no preset."""

from typing import NamedTuple


class _Provider(NamedTuple):
    """A provider's address, key variables and API."""

    base_url: str
    variables: str
    """Where upstream looks for the key, in order."""
    api: str = "openai-completions"


_ANTHROPIC = "anthropic-messages"
_VOLCES = "https://ark.cn-beijing.volces.com/api"
_BYTEPLUS = "https://ark.ap-southeast.bytepluses.com/api"

LOCAL = {
    "lmstudio": _Provider("http://localhost:1234/v1", "LM_API_TOKEN"),
    "sglang": _Provider("http://127.0.0.1:30000/v1", "SGLANG_API_KEY"),
    "vllm": _Provider("http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
}
BUILTIN = LOCAL | {
    "arcee": _Provider("https://api.arcee.ai/api/v1", "ARCEEAI_API_KEY"),
    "baseten": _Provider("https://inference.baseten.co/v1", "BASETEN_API_KEY"),
    "byteplus": _Provider(f"{_BYTEPLUS}/v3", "BYTEPLUS_API_KEY"),
    "byteplus-plan": _Provider(f"{_BYTEPLUS}/coding/v3", "BYTEPLUS_API_KEY"),
    "cerebras": _Provider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "chutes": _Provider("https://llm.chutes.ai/v1", "CHUTES_API_KEY"),
    "cohere": _Provider("https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY"),
    "deepinfra": _Provider("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    "featherless": _Provider("https://api.featherless.ai/v1", "FEATHERLESS_API_KEY"),
    "fireworks": _Provider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "gmi": _Provider("https://api.gmi-serving.com/v1", "GMI_API_KEY"),
    "groq": _Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "huggingface": _Provider("https://router.huggingface.co/v1", "HUGGINGFACE_HUB_TOKEN HF_TOKEN"),
    "kilocode": _Provider("https://api.kilo.ai/api/gateway", "KILOCODE_API_KEY"),
    "kimi": _Provider("https://api.kimi.com/coding", "KIMI_API_KEY KIMICODE_API_KEY", _ANTHROPIC),
    "longcat": _Provider("https://api.longcat.chat/openai", "LONGCAT_API_KEY"),
    "minimax": _Provider(
        "https://api.minimax.io/anthropic",
        "MINIMAX_CODE_PLAN_KEY MINIMAX_CODING_API_KEY MINIMAX_API_KEY",
        _ANTHROPIC,
    ),
    "moonshot": _Provider("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY KIMI_API_KEY"),
    "novita": _Provider("https://api.novita.ai/openai/v1", "NOVITA_API_KEY"),
    "nvidia": _Provider("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "ollama-cloud": _Provider("https://ollama.com", "OLLAMA_API_KEY", "ollama"),
    "opencode-go": _Provider(
        "https://opencode.ai/zen/go/v1", "OPENCODE_API_KEY OPENCODE_ZEN_API_KEY"
    ),
    "qianfan": _Provider("https://qianfan.baidubce.com/v2", "QIANFAN_API_KEY"),
    "qwen": _Provider(
        "https://coding-intl.dashscope.aliyuncs.com/v1",
        "QWEN_API_KEY MODELSTUDIO_API_KEY DASHSCOPE_API_KEY",
    ),
    "stepfun": _Provider("https://api.stepfun.ai/v1", "STEPFUN_API_KEY"),
    "stepfun-plan": _Provider("https://api.stepfun.ai/step_plan/v1", "STEPFUN_API_KEY"),
    "synthetic": _Provider("https://api.synthetic.new/anthropic", "SYNTHETIC_API_KEY", _ANTHROPIC),
    "tencent-tokenhub": _Provider("https://tokenhub.tencentmaas.com/v1", "TOKENHUB_API_KEY"),
    "together": _Provider("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "venice": _Provider("https://api.venice.ai/api/v1", "VENICE_API_KEY"),
    "vercel-ai-gateway": _Provider(
        "https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY", _ANTHROPIC
    ),
    "volcengine": _Provider(f"{_VOLCES}/v3", "VOLCANO_ENGINE_API_KEY"),
    "volcengine-plan": _Provider(f"{_VOLCES}/coding/v3", "VOLCANO_ENGINE_API_KEY"),
    "xai": _Provider("https://api.x.ai/v1", "XAI_API_KEY", "openai-responses"),
    "xiaomi": _Provider("https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY"),
    "zai": _Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY Z_AI_API_KEY"),
}
PROVIDER_RENAMES = {
    "google": "gemini",
    "kimi-coding": "kimi",
    **dict.fromkeys(("z.ai", "z-ai"), "zai"),
    **dict.fromkeys(("dashscope", "modelstudio", "qwencloud"), "qwen"),
}
