"""One running set of plugins, and all that they share."""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial
from itertools import chain
from traceback import format_exception
from typing import Self

from openclaw import loading
from openclaw.clock import Clock
from openclaw.config.settings import PluginSettings
from openclaw.config.store import Config
from openclaw.discovery import FoundPlugin, discover
from openclaw.dispatch import Hooks
from openclaw.errors import ClawError, DeadlineExceeded
from openclaw.events import Events
from openclaw.paths import Paths
from openclaw.plugins import Plugins
from openclaw.registry import Registry
from openclaw.services import Services
from openclaw.tasks import Tasks
from openclaw.threads import AsyncCallable

log = logging.getLogger(__name__)

CONFIG_POLL_SECONDS = 1.0
OBSERVER_GRACE_SECONDS = 2.0


class Host:
    """One running set of plugins, with the config, services and events that they share.

    Use it as `async with Host() as host`, or call `load` alone to look without starting.
    `plugins` are run beside the installed ones. Hosts share nothing, so a process may hold many.
    """

    def __init__(
        self,
        *,
        env: Mapping[str, str] = os.environ,
        clock: Clock | None = None,
        plugins: Mapping[str, object] | None = None,
    ) -> None:
        self.paths = Paths(env)
        self.config = Config(self.paths, env)
        self.env = self.config.env
        self.secrets = self.config.secrets
        self.clock = clock or Clock()
        self.events = Events()
        self.tasks = Tasks(self.clock)
        self.plugins = Plugins(self._plugin_failed)
        self.hooks = Hooks(self, self.plugins, self.tasks, self.clock, self.events, self.secrets)
        self.registry = Registry()
        self.services = Services(self.plugins, lambda service: service.open(self))
        self.ready = asyncio.Event()
        """Set once every plugin has started or been disabled, and cleared at the stop."""
        given = dict(plugins or {})
        self._undiscovered = chain(
            (FoundPlugin(name, partial(given.get, name)) for name in given),
            discover(self.paths.plugins),
        )
        self._loaded = False
        self._cleanups = AsyncExitStack()
        self._reloading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def load_config(self) -> None:
        """Only import the plugins and check the config against their models. This blocks."""
        self.plugins.add(self._undiscovered)
        loading.load(self.plugins, self.config)
        self.plugins.commands()  # One that cannot offer its commands is disabled here as well.

    async def load(self) -> None:
        """Read the config, import the plugins and collect what they register."""
        if self._loaded:
            return
        self._loaded = True
        await asyncio.to_thread(self.load_config)
        for kind, registry in vars(self.registry).items():
            for each in self.plugins.implementations(f"register_{kind}"):
                with self.plugins.disabling_on_error(each.plugin):
                    registry.add(each.plugin, await self.hooks.call(each, {}))

    async def start(self) -> None:
        await self.load()
        self.plugins.check_required()
        self.paths.create()
        await self.services.start(self.registry.services, dict(self.registry.services.owners))
        await self._drop_failed()
        for plugin, error in (await self.hooks.observe("gateway_start")).items():
            if isinstance(error, DeadlineExceeded) or self.plugins.is_required(plugin):
                self.plugins.fail(plugin, error)
        await self._drop_failed()
        await asyncio.to_thread(self.config.keep_as_good)
        self._log_config_problems()
        self.tasks.supervise("config", self._watch_config)
        self.ready.set()

    async def stop(self) -> None:
        if self.ready.is_set():
            self.ready.clear()
            await self.hooks.observe("gateway_stop")
            await self.hooks.flush(OBSERVER_GRACE_SECONDS)
        await self.services.stop()
        self.hooks.cancel()
        await self.tasks.cancel_all()
        await self._cleanups.aclose()

    def on_stop(self, cleanup: Callable[[], Awaitable[object]]) -> None:
        """Await `cleanup` once all services and tasks have ended."""
        self._cleanups.push_async_callback(cleanup)

    async def refresh_config(self) -> None:
        """Apply an edit of the config now, rather than within a second."""
        async with self._reloading:
            policy = self.config.get(PluginSettings)
            if not await asyncio.to_thread(self.config.reload):
                return
            self._log_config_problems()
            if self.config.get(PluginSettings) != policy:
                log.warning("the change to which plugins run, and how, applies at the next start")
            if not self.config.error:
                await self.hooks.observe("config_changed")

    async def _watch_config(self) -> None:
        stopped = threading.Event()

        def until_edited() -> None:  # In a thread, so that an idle host's loop is never woken.
            while not (stopped.wait(CONFIG_POLL_SECONDS) or self.config.may_be_edited()):
                pass

        try:
            while True:
                await AsyncCallable(until_edited)()
                await self.refresh_config()
        finally:
            stopped.set()

    async def _drop_failed(self) -> None:
        self.plugins.check_required()
        await self.services.stop(self.plugins.failures)

    def _plugin_failed(self, plugin: str, cause: object) -> None:
        for registry in vars(self.registry).values():
            registry.drop({plugin})
        reason = self.plugins.failures[plugin] = self.secrets.redact(self.plugins.failures[plugin])
        log.error("plugin %s is disabled: %s", plugin, reason)
        if isinstance(cause, BaseException) and not isinstance(cause, ClawError):
            log.info("%s", self.secrets.redact("".join(format_exception(cause))))

    def _log_config_problems(self) -> None:
        if self.config.error:
            log.error("%s\nThe last good config stays in use.", self.config.error)
            return
        for warning in self.config.warnings:
            log.warning("%s", warning)
