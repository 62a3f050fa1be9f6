"""What plugins mount on the gateway's port."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, get_type_hints

from openclaw.errors import ClawError
from openclaw.lazy import resolve_lazy

if TYPE_CHECKING:
    from openclaw import Caller, Host, ServiceKey, Value

P = TypeVar("P", bound="Value")


class RpcError(ClawError):
    """A failed call. Any other `ClawError` from a method is an `INVALID_REQUEST`."""

    def __init__(
        self,
        message: str,
        *,
        code: str = "INVALID_REQUEST",
        details: Mapping[str, Any] | None = None,
        payload: Any = None,
        retry_after_ms: int | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.details = details or {}
        self.payload = payload
        self.retry_after_ms = retry_after_ms


class MethodCall(Protocol):
    """One request from an authenticated client."""

    @property
    def host(self) -> Host: ...

    @property
    def caller(self) -> Caller: ...

    @property
    def connection_id(self) -> str: ...

    @property
    def protocol(self) -> int: ...

    @property
    def scopes(self) -> Collection[str]: ...

    def acknowledge(self, payload: Any) -> None:
        """Send a first response now. What the handler returns follows under the same id."""


@dataclass(frozen=True)
class Method(Generic[P]):
    """A gateway method. The handler returns a `Value`, a list of them, or JSON data.

    `params` and `result`, which the schema is generated from, default to its annotations. A
    handler from `lazy_imports`, or `"module:function"`, is imported at its first call.
    It is cancelled when its client leaves, so it must shield whatever may not stop halfway.
    A request with an `idempotencyKey` is cancelled only when the gateway ends the connection.
    """

    name: str
    handler: Callable[[MethodCall, P], Awaitable[Any]] | str
    params: type[P] | None = None
    result: Any = None
    scope: str | None = "operator.admin"
    """None opens it to every connection of the role."""
    role: Literal["operator", "node", "any"] = "operator"
    needs: ServiceKey[Any] | tuple[ServiceKey[Any], ...] | None = None
    """It is offered only while this service, or one of these, runs."""
    for_accounts: bool = False
    """Account holders may call it too, so it must show and change only what is `call.caller`'s."""

    @cached_property
    def loaded(self) -> tuple[Callable[[MethodCall, P], Awaitable[Any]], type[P], Any]:
        """The handler itself, and the types of its params and its result."""
        handler = resolve_lazy(self.handler)
        if self.params:
            return handler, self.params, self.result
        hints = get_type_hints(handler)
        _, params = signature(handler).parameters
        return handler, hints[params], self.result or hints.get("return")


@dataclass(frozen=True)
class Route:
    """An aiohttp handler at an aiohttp path. Unless it is `public`, it needs a bearer token."""

    path: str
    handler: Callable[[Any], Awaitable[Any]]
    verb: str = "GET"
    public: bool = False

    @property
    def name(self) -> str:
        return f"{self.verb} {self.path}"
