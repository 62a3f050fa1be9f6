"""Start, look up and stop the services that plugins register."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar, cast

from openclaw.contracts.rpc import RpcError
from openclaw.contracts.services import Service, ServiceKey
from openclaw.errors import ClawError
from openclaw.plugins import Plugins

log = logging.getLogger(__name__)

T = TypeVar("T")

STOP_SECONDS = 10.0


@dataclass
class _ServiceTask:
    plugin: str
    task: asyncio.Task[None] = field(init=False)
    timed_out: bool = False
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # It has started or failed.
    stopping: asyncio.Event = field(default_factory=asyncio.Event)


class Services:
    """The running services of one host, by key."""

    def __init__(
        self, plugins: Plugins, opener: Callable[[Service[Any]], AbstractAsyncContextManager[Any]]
    ) -> None:
        self._plugins, self._open = plugins, opener
        self._values: dict[str, object] = {}
        self._running: dict[str, _ServiceTask] = {}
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
        owner = self._owners.get(key.name, plugin)
        has_failed = owner in self._plugins.failures and owner not in self._plugins.switched_off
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
                    self._plugins.fail(owners[name], reason)
        for name in order:
            running = self._running[name] = _ServiceTask(owners[name])
            running.task = asyncio.create_task(self._run(waiting[name], running), name=name)
        for running in self._running.values():
            await running.settled.wait()

    async def stop(self, plugins: Iterable[str] | None = None) -> None:
        """Stop the services of these plugins, or all, in the reverse order of their start."""
        chosen = None if plugins is None else set(plugins)
        for name, running in reversed(list(self._running.items())):
            if chosen is not None and running.plugin not in chosen:
                continue
            del self._running[name]
            running.stopping.set()
            if not running.settled.is_set():
                running.task.cancel()
            # One that timed out has had its time, and must not hold up the others.
            seconds = 0 if running.timed_out else STOP_SECONDS
            _, late = await asyncio.wait([running.task], timeout=seconds)
            if late:
                log.warning("service %s did not stop within %g s", name, seconds)
                running.task.cancel()
            self._values.pop(name, None)

    async def _run(self, service: Service[Any], running: _ServiceTask) -> None:
        for key in service.after:
            if earlier := self._running.get(key.name):
                await earlier.settled.wait()
        seconds = self._plugins.timeout(running.plugin, "register_services")

        def time_out() -> None:
            reason = f"its {service.name} service did not start within {seconds:g} s"
            self._plugins.fail(running.plugin, reason)
            running.timed_out = True
            running.settled.set()
            running.task.cancel()

        deadline = asyncio.get_running_loop().call_later(seconds, time_out)
        try:
            async with self._open(service) as value:
                deadline.cancel()
                self._values[service.name] = value
                running.settled.set()
                await running.stopping.wait()
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) and running.task.cancelling():
                raise
            if running.stopping.is_set():
                log.exception("service %s failed while stopping", service.name)
            else:
                self._plugins.fail(running.plugin, error)
        finally:
            deadline.cancel()
            self._values.pop(service.name, None)
            running.settled.set()
