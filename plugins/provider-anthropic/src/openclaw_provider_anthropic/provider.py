"""The Messages API."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from openclaw import (
    AssistantMessage,
    Endpoint,
    ModelError,
    ModelInfo,
    ModelRequest,
    TextDelta,
    ThinkingDelta,
    lazy_imports,
)
from openclaw_commons.model_api import HttpProvider
from openclaw_provider_anthropic.presets import API, PRESETS, SUCCESSORS

with lazy_imports():  # Every host registers the provider, and these import aiohttp.
    from openclaw_commons.model_api.aliases import Aliases
    from openclaw_commons.model_api.codec import mend_all
    from openclaw_commons.model_api.retired import with_successor
    from openclaw_provider_anthropic.reply import MessagesReader
    from openclaw_provider_anthropic.request import build_request, target_for


class AnthropicProvider(HttpProvider):
    """Streams replies from a server that speaks the Messages API."""

    name = API
    presets = PRESETS

    async def stream(
        self, endpoint: Endpoint, model: ModelInfo, request: ModelRequest
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
        aliases = Aliases(request)
        for replay in (True, False):
            body = build_request(model, aliases.request, replay=replay)
            binds = "block_binding" in body.get("thinking", ())
            target = target_for(endpoint, "/v1/messages", binds_thinking=binds)
            try:
                items = self.transport.stream(target, body, MessagesReader(model))
                async with aclosing(items):
                    async for item in items:
                        yield aliases.restore(item)
                return
            except ModelError as error:
                # One stale signature would otherwise fail every later request of the session.
                if not (replay and _refuses_old_thinking(error)):
                    raise _with_advice(error, model) from None

    async def list_models(self, endpoint: Endpoint) -> Sequence[ModelInfo]:
        return await self.transport.fetch(target_for(endpoint, "/v1/models?limit=1000"), _models)


def _with_advice(error: ModelError, model: ModelInfo) -> ModelError:
    if "anthropic-workspace-id" in str(error):
        advice = f"`claw setup --provider {model.provider}` asks for the workspace's id."
    elif re.search("OAuth authentication is currently not|only authorized for use", str(error)):
        advice = "A subscription's token does not work here. Get an API key, and run `claw setup`."
    else:
        return with_successor(error, model.id, SUCCESSORS)
    return ModelError(error.kind, f"{error} {advice}")


def _refuses_old_thinking(error: ModelError) -> bool:
    reason = str(error).replace("`", "")
    causes = ("in thinking block", "in redacted_thinking block", "cannot be modified")
    return reason.startswith("HTTP 400") and any(cause in reason for cause in causes)


def _models(document: Any) -> list[ModelInfo]:
    return [
        ModelInfo(
            entry["id"],
            name=entry.get("display_name") or "",
            context_window=entry.get("max_input_tokens") or None,
            reasoning=entry["id"].startswith("claude-"),
        )
        for entry in mend_all(document["data"])
    ]
