"""The secrets that this process knows, so that text can be cleared of them."""

import re

MASK = "[redacted]"
"""What is shown in place of a secret. It must never be stored as if it were one."""

# Hiding a shorter value would garble ordinary words.
SHORTEST = 8

# What people give a server that wants no key: `lmstudio`, `not-needed`, `ds4-local`.
_WORD = (
    "any|anything|api|changeme|cpp|default|dummy|empty|fake|here|key|koboldcpp|litellm|llama"
    "|llamacpp|llamafile|lm|lmstudio|local|localai|localhost|model|needed|no|none|not|notneeded"
    "|nothing|ollama|openai|placeholder|required|sglang|sk|something|studio|token|unused|used|vllm"
    "|whatever|your"
)
_PLACEHOLDER = rf"(?i)(({_WORD})([-_. ]|\Z))+|[a-z]{{2,10}}\d?-local"


class Secrets:
    """Masks known secrets in text. The config's are added automatically; `add` any others."""

    def __init__(self) -> None:
        self._by_slot: dict[str, tuple[str, ...]] = {}
        self._longest_first: tuple[str, ...] = ()

    def add(self, secret: str, *, slot: str | None = None) -> None:
        """Give a secret that keeps being renewed a `slot`, which holds only its last two values."""
        held = self._by_slot.get(slot or secret, ())
        if secret not in held and not _is_placeholder(secret):
            self._by_slot[slot or secret] = (secret, *held[:1])
            known = set().union(*self._by_slot.values())
            self._longest_first = tuple(sorted(known, key=len, reverse=True))

    def redact(self, text: str, *more: str) -> str:
        """Mask the known secrets, and for this once also `more`."""
        for secret in (*(each for each in more if not _is_placeholder(each)), *self._longest_first):
            text = text.replace(secret, MASK)
        return text


def _is_placeholder(value: str) -> bool:
    return len(value) < SHORTEST or bool(re.fullmatch(_PLACEHOLDER, value))
