"""The interface of the `MODELS` service."""

from collections.abc import AsyncGenerator, Sequence
from typing import Protocol

from openclaw import (
    AssistantMessage,
    Caller,
    ClawError,
    DraftDropped,
    Endpoint,
    ModelInfo,
    ModelRequest,
    Run,
    ServiceKey,
    TextDelta,
    ThinkingDelta,
)


class NoModel(ClawError):
    """No model can be used. The message says how to add one."""


class Models(Protocol):
    """Resolves model references, and calls models with credentials, retries and fallbacks."""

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
