"""Defines a device command, and checks its params."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from openclaw import Extension, Host, RpcError, Value, explain_invalid

P = TypeVar("P", bound=Value)


@dataclass(frozen=True)
class NodeCommand(Extension):
    """A device command that this machine runs for `node.invoke`. Give it to `register_extensions`.

    `run` is given the params and returns JSON data or a `Value`. To fail it raises `ClawError`,
    or `RpcError` with a code. It is cancelled when its time is up or the link is lost.
    """

    name: str
    run: Callable[[Host, dict[str, Any]], Awaitable[Any]]
    is_available: Callable[[Host], Awaitable[bool]] | None = None
    """Asked as the node starts. A command that would not work is not declared."""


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
