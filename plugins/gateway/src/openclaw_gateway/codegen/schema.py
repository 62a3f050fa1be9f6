"""The protocol as JSON Schema, with the methods and events of every enabled plugin."""

from __future__ import annotations

from typing import Any

from pydantic import TypeAdapter

from openclaw import Host, resolve_lazy
from openclaw_client.api import events, frames


def json_schema(host: Host) -> dict[str, Any]:
    """Return a schema for a frame, whose `methods` and `events` give params and payloads."""
    methods = {name: each.loaded[1:] for name, each in host.registry.methods.items()}
    methods["connect"] = frames.ConnectParams, frames.HelloOk
    own = events.GATEWAY_EVENTS | events.CONVERSATION_EVENTS
    payloads = {name: resolve_lazy(payload) for name, payload in own.items()}
    payloads |= {name: topic.payload for name, topic in host.registry.events.items()}
    envelopes = frames.RequestFrame, frames.ResponseFrame, frames.EventFrame

    kinds = dict.fromkeys([*envelopes, *payloads.values(), *sum(methods.values(), ())])
    found, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind or Any)) for kind in kinds]
    )
    of = {kind: schema for (kind, _), schema in found.items()}

    def access(name: str) -> dict[str, Any]:
        method = host.registry.methods.get(name)
        role, scope = (method.role, method.scope) if method else ("any", None)
        return {"role": role, "scope": None if role == "node" else scope}

    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "OpenClaw gateway protocol",
        "protocols": list(frames.PROTOCOLS),
        "oneOf": [of[envelope] for envelope in envelopes],
        "methods": {
            name: {"params": of[params], "result": of[result], **access(name)}
            for name, (params, result) in sorted(methods.items())
        },
        "events": {name: of[payload] for name, payload in sorted(payloads.items())},
        **definitions,
    }
