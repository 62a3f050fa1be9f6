"""Ask Ollama which models it has, and what each can do."""

import asyncio
import re
from functools import partial
from typing import Any

from openclaw import Endpoint, ModelError, ModelInfo, Prices
from openclaw_commons.model_api.codec import mend
from openclaw_commons.model_api.transport import HttpPool
from openclaw_provider_ollama.presets import DEFAULT_WINDOW
from openclaw_provider_ollama.request import target_for

MAX_CONCURRENT = 8
SMALL_PARAMETERS = 5e9


async def chat_models(transport: HttpPool, endpoint: Endpoint) -> list[ModelInfo]:
    """List the chat models, best default first: local ones, and of those the ones with tools."""
    remote = await transport.fetch(target_for(endpoint, "/api/tags"), _is_remote_by_name)
    target, slots = target_for(endpoint, "/api/show"), asyncio.Semaphore(MAX_CONCURRENT)

    async def show(name: str) -> ModelInfo | None:
        parse = partial(_model, name, remote[name])
        async with slots:
            try:
                return await transport.fetch(target, parse, {"model": name})
            except ModelError:  # One damaged model must not hide the others.
                return None

    models = filter(None, await asyncio.gather(*map(show, remote)))
    return sorted(models, key=lambda model: (remote[model.id], not model.compat["supportsTools"]))


def _is_remote_by_name(tags: Any) -> dict[str, bool]:
    """Return each model's name, and whether it runs in Ollama's cloud."""
    return {mend(tag["name"]): bool(tag.get("remote_host")) for tag in tags["models"] or ()}


def _model(name: str, is_remote: bool, shown: Any) -> ModelInfo | None:
    capabilities = shown.get("capabilities") or ("completion", "tools")
    if "completion" not in capabilities:
        return None
    facts = shown.get("model_info") or {}
    family = facts.get("general.architecture")
    trained = int(facts.get(f"{family}.context_length") or DEFAULT_WINDOW)
    chosen = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.MULTILINE)
    wanted = int(chosen[1]) if chosen else trained if is_remote else DEFAULT_WINDOW
    return ModelInfo(
        name,
        context_window=min(wanted, trained),
        reasoning="thinking" in capabilities,
        images="vision" in capabilities,
        prices=None if is_remote else Prices(0, 0),
        compat={"supportsTools": "tools" in capabilities},
        small=not is_remote and 0 < (facts.get("general.parameter_count") or 0) < SMALL_PARAMETERS,
    )
