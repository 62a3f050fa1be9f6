"""The models that may be downloaded, best first. All are under the Apache 2.0 licence."""

from typing import NamedTuple

from openclaw_provider_local.settings import ChoiceId

GB = 10**9

DESCRIPTION = (
    "It is a small model, good for short questions, notes, reminders and reading short files. "
    "It makes mistakes, so check what matters. `claw setup` moves you up to a stronger one."
)


class HubModel(NamedTuple):
    """A model on the Hugging Face hub."""

    id: ChoiceId
    name: str
    repository: str
    files: tuple[str, ...]
    """One GGUF file, or what `convert` makes one of."""
    memory: float
    """Bytes that it takes to run, with a window of 8,192 tokens."""


CHOICES = (
    HubModel("qwen3-4b", "Qwen3 4B", "Qwen/Qwen3-4B-GGUF", ("Qwen3-4B-Q4_K_M.gguf",), 4 * GB),
    HubModel(
        "qwen3-1.7b", "Qwen3 1.7B", "Qwen/Qwen3-1.7B-GGUF", ("Qwen3-1.7B-Q8_0.gguf",), 2.8 * GB
    ),
    HubModel(
        "smollm2-1.7b",
        "SmolLM2 1.7B",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"),
        2.8 * GB,
    ),
)
