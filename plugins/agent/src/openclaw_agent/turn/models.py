"""Chooses a run's models, and calls them."""

import logging
from contextlib import aclosing
from functools import partial

from openclaw import AssistantMessage, ClawError, Host, Inbound, ModelInfo, ModelRequest, Run, Usage
from openclaw_agent.queueing.slots import RunSlots
from openclaw_agent.replies.reasoning import ImplicitReasoningModels
from openclaw_agent.replies.repair import repaired
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.turn.loop import ModelStream
from openclaw_agent.turn.state import RunState
from openclaw_models.api import MODELS

log = logging.getLogger(__name__)


async def choose_models(
    host: Host, conversation: Conversation, run: Run, message: Inbound
) -> list[ModelInfo]:
    """A hook beats the message, the session and then the agent, which alone has fallbacks."""
    models, profile = host.services[MODELS], conversation.profile
    in_session = conversation.session.options.model
    by_hook = await host.hooks.first("before_model_resolve", str, run=run)
    by_hand = by_hook or message.model or in_session
    chosen = [await models.current(by_hand or profile.model.primary, run.agent_id)]
    if message.model and not by_hook:  # A session's was judged when it was chosen.
        profile.permit(chosen[0])
    for fallback in () if by_hand else profile.model.fallbacks:
        try:
            chosen.append(models.resolve(fallback, run.agent_id))
        except ClawError as error:
            log.warning("the fallback model %s is passed over: %s", fallback, error)
    return chosen


class RunModels:
    """Calls a run's model or its fallbacks, within `maxConcurrent`, and counts what that costs."""

    def __init__(
        self,
        host: Host,
        state: RunState,
        conversation: Conversation,
        chosen: list[ModelInfo],
        slots: RunSlots,
        reasoning: ImplicitReasoningModels,
    ) -> None:
        self.primary, self.window = chosen[0], conversation.profile.window(chosen[0])
        self.thinking = state.inbound[0].message.thinking or conversation.thinking
        is_subagent = bool(conversation.session.spawned_by)
        self.acquire_slot = partial(slots.acquire, state.run.id, is_subagent=is_subagent)
        self._host, self._state, self._chosen, self._reasoning = host, state, chosen, reasoning

    async def stream(self, request: ModelRequest, purpose: str = "reply") -> ModelStream:
        await self.acquire_slot()
        host, state = self._host, self._state
        items = host.services[MODELS].stream(self._chosen, request, run=state.run, purpose=purpose)
        async with aclosing(items):
            async for item in items:
                if isinstance(item, AssistantMessage):
                    state.answered_by.append(f"{item.provider}/{item.model}")
                    state.usage = (state.usage or Usage()) + (item.usage or Usage())
                    self._reasoning.observe(item)
                    item = repaired(item, request.tools, host.registry.tools)
                yield item
