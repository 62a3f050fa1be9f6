"""The gateway's `models.list`."""

from typing import Literal, Self

from openclaw import MethodCall, ModelInfo, Value
from openclaw_models.contract import MODELS


class ModelsListParams(Value):
    """There are none: the list is the default agent's."""


class ModelChoice(Value):
    id: str
    name: str
    provider: str
    context_window: int | None = None
    reasoning: bool
    input: tuple[Literal["text", "image"], ...]

    @classmethod
    def of(cls, model: ModelInfo) -> Self:
        return cls(
            id=model.id,
            name=model.name,
            provider=model.provider,
            context_window=model.context_window,
            reasoning=model.reasoning,
            input=("text", "image") if model.images else ("text",),
        )


class ModelsListResult(Value):
    models: tuple[ModelChoice, ...]


async def list_models(call: MethodCall, params: ModelsListParams) -> ModelsListResult:
    service = call.host.services[MODELS]
    await service.refresh()
    return ModelsListResult(models=tuple(map(ModelChoice.of, service.catalogue())))
