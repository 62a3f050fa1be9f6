"""What other plugins may use of this one."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Protocol

from openclaw import (
    AssistantMessage,
    Caller,
    ClawError,
    DraftDropped,
    Endpoint,
    Host,
    ModelInfo,
    ModelRequest,
    Run,
    ServiceKey,
    TextDelta,
    ThinkingDelta,
    Tool,
)
from openclaw_models.importing import add_credential as add_credential


class NoModel(ClawError):
    """No model can be used. The message says how to add one."""


class Models(Protocol):
    def resolve(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        """Return the model that a reference means, or the default one. It does no I/O."""

    async def current(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        """Like `resolve`, but it first looks again where there is no model, or the last resort."""

    async def find(self, ref: str, agent_id: str | None = None) -> ModelInfo:
        """Like `resolve`, for a choice made by hand: a name that means no one model is an error."""

    def catalogue(self, agent_id: str | None = None) -> Sequence[ModelInfo]:
        """Return the models that are configured or were found."""

    async def refresh(self) -> None:
        """Look again for credentials and local servers. Worth a try after `NoModel`."""

    async def endpoint(self, provider: str, agent_id: str | None = None) -> Endpoint:
        """Return a provider's server with the agent's credential, for an API other than chat."""

    def stream(
        self,
        models: Sequence[ModelInfo],
        request: ModelRequest,
        *,
        run: Run | None = None,
        purpose: str = "reply",
        caller: Caller | None = None,
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | DraftDropped | AssistantMessage]:
        """Ask the first model, then the others in turn, with the credentials of the run's agent.

        The last item is the whole message, with its origin, time, usage and cost. If every
        attempt fails it raises `ModelError`; an `overflow` is raised at once, as is the
        `ModelRefused` of a guard. With no run, `caller` says who waits and whose budget pays.
        """


MODELS = ServiceKey[Models]("models")


async def api_keys(host: Host, agent_id: str) -> dict[str, str]:
    """Return the agent's stored or configured key for each preset that is at its usual address.

    A key that was given for a proxy is left out. The host need only be loaded.
    """
    from openclaw_models.keys import find_keys

    return await find_keys(host, agent_id)


async def chat_presets(host: Host, agent_id: str) -> set[str]:
    """Return the ids of the presets at whose usual address the agent's primary model is.

    For a model behind a proxy there is none. The host need only be loaded.
    """
    from openclaw_models.keys import find_chat_presets

    return await find_chat_presets(host, agent_id)


def small_model_tools(tools: Iterable[Tool]) -> tuple[list[Tool], int]:
    """Return the tools that a small model would be told of, and the bytes left for its prompt."""
    from openclaw_models.small.prompt import room_beside, tools_that_fit

    fitting = tools_that_fit(tools)
    return fitting, room_beside(fitting)
