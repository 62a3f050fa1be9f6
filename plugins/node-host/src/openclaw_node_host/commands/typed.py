"""Commands whose params are checked before they run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from openclaw import Host, RpcError, Value, explain_invalid
from openclaw_node_host.api import NodeCommand

P = TypeVar("P", bound=Value)


def command(
    name: str,
    shape: type[P],
    run: Callable[[Host, P], Awaitable[dict[str, Any]]],
    is_available: Callable[[Host], Awaitable[bool]] | None = None,
) -> NodeCommand:
    async def checked_run(host: Host, given: dict[str, Any]) -> dict[str, Any]:
        return await run(host, checked(name, shape, given))

    return NodeCommand(name, checked_run, is_available)


def checked(name: str, shape: type[P], given: dict[str, Any]) -> P:
    try:  # Upstream's clients send null for what they leave out.
        return shape.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise RpcError(f"invalid params for {name}: {explain_invalid(error)}") from None
