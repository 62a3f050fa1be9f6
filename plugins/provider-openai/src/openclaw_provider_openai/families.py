"""What a model's id tells of it, so that one outside the presets is asked in the right way."""

import re

from openclaw import ModelInfo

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
