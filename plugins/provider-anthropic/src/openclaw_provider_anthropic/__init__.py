"""Anthropic's Messages API for OpenClaw."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Host, Provider
    from openclaw_provider_anthropic.provider import AnthropicProvider


@hookimpl
async def register_providers(host: Host) -> list[Provider]:
    return [AnthropicProvider(host)]
