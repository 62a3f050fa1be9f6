"""The models of one run, and what they have cost it."""

from __future__ import annotations

import logging
from contextlib import aclosing
from typing import Self

from openclaw import (
    AssistantMessage,
    ClawError,
    Inbound,
    ModelInfo,
    ModelRequest,
    Run,
    ThinkingLevel,
    Usage,
)
from openclaw_agent.parts import Parts
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.turn.loop import ModelStream
from openclaw_agent.turn.repair import repaired

log = logging.getLogger(__name__)


class Speaker:
    def __init__(
        self, parts: Parts, conversation: Conversation, run: Run, models: list[ModelInfo]
    ) -> None:
        self.models = models
        self.window = conversation.profile.window(models[0])
        self.thinking: ThinkingLevel = "off"
        self.usage = Usage()
        self._answered_by: list[str] = []
        self._parts, self._run = parts, run
        self._slots = parts.subagent_slots if conversation.session.spawned_by else parts.slots

    @classmethod
    async def choose(
        cls, parts: Parts, conversation: Conversation, run: Run, message: Inbound
    ) -> Self:
        """A hook beats the message, the session and then the agent, which alone has fallbacks."""
        profile, options = conversation.profile, conversation.session.options
        by_hook = await parts.host.hooks.first("before_model_resolve", str, run=run)
        by_hand = by_hook or message.model or options.model
        ref = by_hand or profile.model.primary
        models = [await parts.models.current(ref, run.agent_id)]
        if message.model and not by_hook:  # A session's was judged when it was chosen.
            profile.permit(models[0])
        for fallback in () if by_hand else profile.model.fallbacks:
            try:
                models.append(parts.models.resolve(fallback, run.agent_id))
            except ClawError as error:
                log.warning("the fallback model %s is passed over: %s", fallback, error)
        speaker = cls(parts, conversation, run, models)
        speaker.thinking = (
            message.thinking or options.thinking_level or profile.options.thinking_default
        )
        return speaker

    async def take_slot(self) -> None:
        if self._slots.must_wait(self._run.id):
            self._parts.trace(self._run.id, "queue", "Other runs held all of maxConcurrent.")
        await self._slots.take(self._run.id)

    async def stream(self, request: ModelRequest, purpose: str = "reply") -> ModelStream:
        await self.take_slot()
        items = self._parts.models.stream(self.models, request, run=self._run, purpose=purpose)
        async with aclosing(items):
            async for item in items:
                if isinstance(item, AssistantMessage):
                    self._answered_by.append(f"{item.provider}/{item.model}")
                    self.usage += item.usage or Usage()
                    self._parts.reasoners.note(item)
                    item = repaired(item, request.tools, self._parts.host.registry.tools)
                yield item

    def trace(self, elapsed_ms: int) -> str:
        usage = self.usage
        facts = [
            ", ".join(dict.fromkeys(self._answered_by)) or "no model",
            f"model calls: {len(self._answered_by)}",
            f"{usage.total - usage.output} tokens in ({usage.cache_read} cached)",
            f"{usage.output} out",
            *([f"${usage.cost:.4f}"] if usage.cost is not None else ()),
            f"{elapsed_ms / 1000:.1f} s",
        ]
        return f"[trace: {'; '.join(facts)}]"
