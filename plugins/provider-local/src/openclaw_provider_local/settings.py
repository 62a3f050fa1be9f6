"""The config keys of this plugin."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from openclaw import Settings

ChoiceId = Literal["qwen3-4b", "qwen3-1.7b", "smollm2-1.7b"]


class BuiltinModel(Settings):
    """`builtinModel`."""

    model: Literal["auto", ChoiceId] = "auto"
    path: str | None = None
    idle_minutes: PositiveFloat = 15
    threads: PositiveInt | None = None


class LocalSettings(Settings):
    """All of this plugin's keys."""

    builtin_model: BuiltinModel = Field(default_factory=BuiltinModel)
