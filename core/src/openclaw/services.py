"""Long-lived objects that plugins offer each other by typed key."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from openclaw.contracts.rpc import RpcError
from openclaw.errors import ClawError

if TYPE_CHECKING:
    from openclaw.host import Host

log = logging.getLogger(__name__)

T = TypeVar("T")

STOP_SECONDS = 10.0


@dataclass(frozen=True)
class ServiceKey(Generic[T]):
    """Ties a name to a type: `NOTES = ServiceKey[Notes]("notes")`."""

    name: str


@dataclass(frozen=True)
class Service(Generic[T]):
    """`open` is entered at start and left at stop, both in one task of its own.

    It is entered once the services in `after` have started or failed, and left before them.
    """

    key: ServiceKey[T]
    open: Callable[[Host], AbstractAsyncContextManager[T]]
    after: tuple[ServiceKey[Any], ...] = ()

    @property
    def name(self) -> str:
        return self.key.name


@dataclass
class _Holder:
    plugin: str
    task: asyncio.Task[None] = field(init=False)
    given_up: bool = False
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    release: asyncio.Event = field(default_factory=asyncio.Event)


class Services:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._values: dict[str, object] = {}
        self._holders: dict[str, _Holder] = {}
        self._owners: Mapping[str, str] = {}

    def __getitem__(self, key: ServiceKey[T]) -> T:
        if key.name not in self._values:
            self.optional(key)
            raise ClawError(
                f"the {key.name} service is not running; `claw plugins list` shows what is off"
            )
        return cast(T, self._values[key.name])

    def get(self, key: ServiceKey[T]) -> T | None:
        return cast(T | None, self._values.get(key.name))

    def optional(self, key: ServiceKey[T], plugin: str = "") -> T | None:
        """As `get`, but raise if its plugin has failed. Use it where absence changes what is done.

        `plugin` names who usually offers it, since one that failed to load has registered nothing.
        """
        plugins, owner = self._host.plugins, self._owners.get(key.name, plugin)
        has_failed = owner in plugins.failures and owner not in plugins.switched_off
        if has_failed and key.name not in self._values:
            # Without the cause, which may name the owner's files to a stranger.
            raise RpcError(
                f"the {owner} plugin has failed; `claw doctor` on its machine says why",
                code="UNAVAILABLE",
                details={"code": "PLUGIN_FAILED", "plugin": owner},
            )
        return self.get(key)

    async def start(self, services: Mapping[str, Service[Any]], owners: Mapping[str, str]) -> None:
        """Start services side by side. One that fails or overruns disables its plugin alone."""
        waiting, self._owners = dict(services), owners
        while True:
            graph = {name: [key.name for key in each.after] for name, each in waiting.items()}
            try:
                order = [name for name in TopologicalSorter(graph).static_order() if name in graph]
                break
            except CycleError as cycle:
                for name in set(cycle.args[1]):
                    del waiting[name]
                    reason = f"its services wait for each other: {' > '.join(cycle.args[1])}"
                    self._host.plugins.fail(owners[name], reason)
        for name in order:
            holder = self._holders[name] = _Holder(owners[name])
            holder.task = asyncio.create_task(self._hold(waiting[name], holder), name=name)
        for holder in self._holders.values():
            await holder.settled.wait()

    async def stop(self, plugins: Iterable[str] | None = None) -> None:
        """Stop the services of these plugins, or all, in the reverse order of their start."""
        chosen = None if plugins is None else set(plugins)
        for name, holder in reversed(list(self._holders.items())):
            if chosen is not None and holder.plugin not in chosen:
                continue
            del self._holders[name]
            holder.release.set()
            if not holder.settled.is_set():
                holder.task.cancel()
            # One that was given up on has had its time, and must not hold up the others.
            seconds = 0 if holder.given_up else STOP_SECONDS
            _, late = await asyncio.wait([holder.task], timeout=seconds)
            if late:
                log.warning("service %s did not stop within %g s", name, seconds)
                holder.task.cancel()
            self._values.pop(name, None)

    async def _hold(self, service: Service[Any], holder: _Holder) -> None:
        for key in service.after:
            if earlier := self._holders.get(key.name):
                await earlier.settled.wait()
        seconds = self._host.plugins.timeout(holder.plugin, "register_services")

        def give_up() -> None:
            reason = f"its {service.name} service did not start within {seconds:g} s"
            self._host.plugins.fail(holder.plugin, reason)
            holder.given_up = True
            holder.settled.set()
            holder.task.cancel()

        deadline = asyncio.get_running_loop().call_later(seconds, give_up)
        try:
            async with service.open(self._host) as value:
                deadline.cancel()
                self._values[service.name] = value
                holder.settled.set()
                await holder.release.wait()
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and holder.task.cancelling():
                raise
            if holder.release.is_set():
                log.exception("service %s failed while stopping", service.name)
            else:
                self._host.plugins.fail(holder.plugin, error)
        finally:
            deadline.cancel()
            self._values.pop(service.name, None)
            holder.settled.set()
