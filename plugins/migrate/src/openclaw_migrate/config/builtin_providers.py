"""The providers that upstream knows without a word in its config, and we have no preset for."""

from typing import NamedTuple


class Builtin(NamedTuple):
    base_url: str
    variables: str
    """Where upstream looks for the key, in order."""
    api: str = "openai-completions"


_ANTHROPIC = "anthropic-messages"
_VOLCES = "https://ark.cn-beijing.volces.com/api"
_BYTEPLUS = "https://ark.ap-southeast.bytepluses.com/api"

LOCAL = {
    "lmstudio": Builtin("http://localhost:1234/v1", "LM_API_TOKEN"),
    "sglang": Builtin("http://127.0.0.1:30000/v1", "SGLANG_API_KEY"),
    "vllm": Builtin("http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
}
BUILTIN = LOCAL | {
    "arcee": Builtin("https://api.arcee.ai/api/v1", "ARCEEAI_API_KEY"),
    "baseten": Builtin("https://inference.baseten.co/v1", "BASETEN_API_KEY"),
    "byteplus": Builtin(f"{_BYTEPLUS}/v3", "BYTEPLUS_API_KEY"),
    "byteplus-plan": Builtin(f"{_BYTEPLUS}/coding/v3", "BYTEPLUS_API_KEY"),
    "cerebras": Builtin("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "chutes": Builtin("https://llm.chutes.ai/v1", "CHUTES_API_KEY"),
    "cohere": Builtin("https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY"),
    "deepinfra": Builtin("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    "featherless": Builtin("https://api.featherless.ai/v1", "FEATHERLESS_API_KEY"),
    "fireworks": Builtin("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "gmi": Builtin("https://api.gmi-serving.com/v1", "GMI_API_KEY"),
    "groq": Builtin("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "huggingface": Builtin("https://router.huggingface.co/v1", "HUGGINGFACE_HUB_TOKEN HF_TOKEN"),
    "kilocode": Builtin("https://api.kilo.ai/api/gateway", "KILOCODE_API_KEY"),
    "kimi": Builtin("https://api.kimi.com/coding", "KIMI_API_KEY KIMICODE_API_KEY", _ANTHROPIC),
    "longcat": Builtin("https://api.longcat.chat/openai", "LONGCAT_API_KEY"),
    "minimax": Builtin(
        "https://api.minimax.io/anthropic",
        "MINIMAX_CODE_PLAN_KEY MINIMAX_CODING_API_KEY MINIMAX_API_KEY",
        _ANTHROPIC,
    ),
    "moonshot": Builtin("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY KIMI_API_KEY"),
    "novita": Builtin("https://api.novita.ai/openai/v1", "NOVITA_API_KEY"),
    "nvidia": Builtin("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "ollama-cloud": Builtin("https://ollama.com", "OLLAMA_API_KEY", "ollama"),
    "opencode-go": Builtin(
        "https://opencode.ai/zen/go/v1", "OPENCODE_API_KEY OPENCODE_ZEN_API_KEY"
    ),
    "qianfan": Builtin("https://qianfan.baidubce.com/v2", "QIANFAN_API_KEY"),
    "qwen": Builtin(
        "https://coding-intl.dashscope.aliyuncs.com/v1",
        "QWEN_API_KEY MODELSTUDIO_API_KEY DASHSCOPE_API_KEY",
    ),
    "stepfun": Builtin("https://api.stepfun.ai/v1", "STEPFUN_API_KEY"),
    "stepfun-plan": Builtin("https://api.stepfun.ai/step_plan/v1", "STEPFUN_API_KEY"),
    "synthetic": Builtin("https://api.synthetic.new/anthropic", "SYNTHETIC_API_KEY", _ANTHROPIC),
    "tencent-tokenhub": Builtin("https://tokenhub.tencentmaas.com/v1", "TOKENHUB_API_KEY"),
    "together": Builtin("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "venice": Builtin("https://api.venice.ai/api/v1", "VENICE_API_KEY"),
    "vercel-ai-gateway": Builtin("https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY", _ANTHROPIC),
    "volcengine": Builtin(f"{_VOLCES}/v3", "VOLCANO_ENGINE_API_KEY"),
    "volcengine-plan": Builtin(f"{_VOLCES}/coding/v3", "VOLCANO_ENGINE_API_KEY"),
    "xai": Builtin("https://api.x.ai/v1", "XAI_API_KEY", "openai-responses"),
    "xiaomi": Builtin("https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY"),
    "zai": Builtin("https://api.z.ai/api/paas/v4", "ZAI_API_KEY Z_AI_API_KEY"),
}
OTHER_NAMES = {
    "google": "gemini",
    "kimi-coding": "kimi",
    **dict.fromkeys(("z.ai", "z-ai"), "zai"),
    **dict.fromkeys(("dashscope", "modelstudio", "qwencloud"), "qwen"),
}
