"""One request to one model, with the hooks around it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from random import getrandbits
from traceback import format_exception

from openclaw import (
    AssistantMessage,
    Caller,
    ClawError,
    Endpoint,
    Host,
    ModelCall,
    ModelError,
    ModelInfo,
    ModelRequest,
    Prices,
    Run,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    Usage,
    describe_error,
    lazy_imports,
)
from openclaw_commons.model_api.options import output_limit

with lazy_imports():
    from openclaw_models.small import calling

log = logging.getLogger(__name__)

# The provider ends a stream on which no byte arrives. This ends one that sends only keep-alives,
# and is longer because a long tool call yields no deltas either.
STALL_FACTOR = 4


class _PartialReply:
    """Collects deltas up to the output limit. Some servers count thinking apart from text."""

    def __init__(self, limit: int) -> None:
        self.is_over_limit = False
        self._pieces: dict[str, list[str]] = {"text": [], "thinking": []}
        self._room = dict.fromkeys(self._pieces, limit)

    def add(self, delta: TextDelta | ThinkingDelta) -> TextDelta | ThinkingDelta:
        """Return as much of the delta as there is room for."""
        if len(delta.text) > (room := self._room[delta.type]):
            self.is_over_limit, delta = True, delta.replace(text=delta.text[:room])
        self._room[delta.type] -= len(delta.text)
        self._pieces[delta.type].append(delta.text)
        return delta

    def written(self, kind: str) -> str:
        return "".join(self._pieces[kind])

    def cut_short(self) -> AssistantMessage:
        thinking, text = self.written("thinking"), self.written("text")
        content = (
            *([Thinking(thinking=thinking)] if thinking else ()),
            *([Text(text=text)] if text else ()),
        )
        return AssistantMessage(content=content, stop_reason="length")


async def call_model(
    host: Host,
    api: str,
    endpoint: Endpoint,
    model: ModelInfo,
    request: ModelRequest,
    purpose: str,
    run: Run | None = None,
    caller: Caller | None = None,
) -> AsyncGenerator[TextDelta | ThinkingDelta | AssistantMessage]:
    """Yield deltas and then the whole message, or raise a `ModelError` that holds no secret."""
    id = f"{getrandbits(128):032x}"  # It need only be unique, and this asks nothing of the kernel.
    call = ModelCall(id, model, request, purpose, run, host.clock.now_ms(), caller=caller)
    host.hooks.notify("model_call_started", call=call)
    stall_seconds = endpoint.idle_seconds * STALL_FACTOR
    reply, error = None, "cancelled"
    partial = _PartialReply(output_limit(model))
    try:
        provider = host.registry.providers[api]
        if model.small and request.tools:
            items = calling.stream(provider, endpoint, model, request)
        else:
            items = provider.stream(endpoint, model, request)
        async with aclosing(items):
            while reply is None:
                async with host.clock.timeout(stall_seconds):
                    item = await anext(items, None)
                if isinstance(item, TextDelta | ThinkingDelta):
                    if item.text:  # An empty one only keeps the deadline off.
                        yield partial.add(item)
                    if partial.is_over_limit:
                        reply = _finalize(partial.cut_short(), api, model, host.clock.now_ms())
                elif isinstance(item, AssistantMessage):
                    reply = _finalize(item, api, model, host.clock.now_ms())
                else:
                    raise ModelError("invalid", f"the {api} provider ended without a message")
    except (Exception, SystemExit, asyncio.CancelledError) as cause:
        if isinstance(cause, asyncio.CancelledError) and _is_being_cancelled():
            raise
        fault = as_model_error(host, cause, stall_seconds)
        reply, error = None, str(fault)
        raise fault from None
    finally:
        call = replace(call, reply=reply, ended_at=host.clock.now_ms())
        if not reply:
            draft = partial.written("thinking") + partial.written("text")
            call = replace(call, error=error, draft=draft)
        host.hooks.notify("model_call_ended", call=call)
    yield reply


def as_model_error(host: Host, cause: BaseException, seconds: float) -> ModelError:
    """Convert and redact any error. `seconds` is the deadline that a `TimeoutError` missed."""
    message = host.secrets.redact(describe_error(cause))
    if isinstance(cause, ModelError):
        return ModelError(cause.kind, message, retry_after=cause.retry_after)
    if isinstance(cause, TimeoutError):
        return ModelError("timeout", f"no answer came within {seconds:g} s")
    if not isinstance(cause, ClawError):
        log.error("a provider failed:\n%s", host.secrets.redact("".join(format_exception(cause))))
    return ModelError("invalid", message)


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is None or task.cancelling() > 0


def _finalize(message: AssistantMessage, api: str, model: ModelInfo, now: int) -> AssistantMessage:
    usage = message.usage
    # A cost that the server reported is the bill itself, and beats a price list.
    if usage and not usage.cost:
        usage = usage.model_copy(update={"cost": _cost(usage, model.prices)})
    origin = {"api": api, "provider": model.provider, "model": model.id}
    return message.model_copy(update={**origin, "timestamp": now, "usage": usage})


def _cost(usage: Usage, prices: Prices | None) -> float | None:
    if prices is None:
        return None
    millionths = (
        usage.input * prices.input
        + usage.output * prices.output
        + usage.cache_read * prices.cache_read
        + usage.cache_write * prices.cache_write
    )
    return millionths / 1e6
