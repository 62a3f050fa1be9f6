"""`claw up`: run a host in the foreground, with its lock, its log and its signals."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

import click

from openclaw import ClawError, Host, lazy_imports, resolve_lazy
from openclaw_client.api import discovery, settings
from openclaw_commons.tasks import in_background
from openclaw_gateway.cli.logs import logging_for
from openclaw_gateway.service import GATEWAY

with lazy_imports():  # They import aiohttp, which `_run` does beside other work.
    from aiohttp import web

    from openclaw_gateway.cli.banner import ActivityPrinter, print_banner
    from openclaw_gateway.server import listener

MANY_FILES = 10_240  # The most that macOS is sure to allow.

_Work = Callable[[Host], Awaitable[object]]


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="18789 by default; 0 picks a free one.")
@click.option(
    "--bind", type=click.Choice(settings.BINDS), help="Where to listen; loopback by default."
)
@click.option("--verbose", "-v", is_flag=True, help="Show the whole log.")
def up(port: int | None, bind: str | None, verbose: bool) -> None:
    """Run the gateway and its agents until interrupted."""
    serve(bind=bind, port=port, verbose=verbose)


def serve(
    *,
    bind: str | None = None,
    port: int | None = None,
    plugins: Mapping[str, object] | None = None,
    work: _Work | None = None,
    verbose: bool = False,
) -> None:
    """Run this install's host until a signal stops it. Call it from the main thread.

    `bind` and `port` override the config. `plugins` run beside the installed ones, and must start.
    `work` is awaited in place of the banner once all has started, and the host stops when it ends.
    """
    flags = {"OPENCLAW_GATEWAY_PORT": port, "OPENCLAW_GATEWAY_BIND": bind}
    given = {name: str(value) for name, value in flags.items() if value is not None}
    host = Host(env={**os.environ, **given}, plugins=plugins)
    # After the host has copied the environment, which is what its children get. Pydantic would
    # search every installed package for plugins of its own, and show them each value it checks.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    _allow_many_sockets()
    try:
        lock = discovery.acquire_lock(host.paths, discovery.HOST_LOCK)
    except OSError as error:
        raise ClawError(f"cannot use {host.paths.state}: {error.strerror}") from None
    try:
        with logging_for(host, verbose=verbose) as log_file, suppress(asyncio.CancelledError):
            asyncio.run(_run(host, log_file, tuple(plugins or ()), work))
    finally:
        lock.release()


async def _run(host: Host, log_file: Path | None, own: tuple[str, ...], work: _Work | None) -> None:
    task = asyncio.current_task()
    assert task
    _on_stop_signal(task.cancel)
    gc.disable()  # Start-up makes many objects and next to no garbage.
    # aiohttp reads the system's certificates as it is imported, and lets plugins load meanwhile.
    await asyncio.gather(asyncio.to_thread(resolve_lazy, web), host.load())
    activities = ActivityPrinter(host)
    for socket in await listener.bind(host):  # Fail before any agent has begun to work.
        socket.close()
    async with host:
        if host.services.get(GATEWAY) is None:
            cause = host.plugins.failures.get("gateway", "its plugin is switched off")
            raise ClawError(f"the gateway did not start: {cause}")
        for plugin in host.plugins:
            if plugin.id in own and plugin.state != "enabled":
                raise ClawError(f"{plugin.id} did not start: {plugin.reason}")
        if not work:
            await print_banner(host, log_file)
        host.tasks.spawn("activities", activities.run())
        gc.freeze()  # What start-up built is there for good, and need not be scanned again.
        gc.set_threshold(20_000)  # A turn's objects are gone again before it ends.
        gc.enable()
        # A task of its own, so that a signal never cuts the host's stop short.
        async with in_background(_await_work(host, work)) as working:
            _on_stop_signal(working.cancel)
            with suppress(asyncio.CancelledError):
                await working


async def _await_work(host: Host, work: _Work | None) -> None:
    await (work(host) if work else asyncio.Event().wait())


def _allow_many_sockets() -> None:
    """The usual limit of open files, 256 or 1,024, is less than a hub's nodes need."""
    if sys.platform != "win32":
        import resource  # noqa: PLC0415

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MANY_FILES if hard == resource.RLIM_INFINITY else min(hard, MANY_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _on_stop_signal(stop: Callable[[], object]) -> None:
    """Call `stop` on the first signal. A second one ends the process at once."""
    loop = asyncio.get_running_loop()
    numbers = [signal.SIGINT, signal.SIGTERM]
    hang_up = getattr(signal, "SIGHUP", None)
    if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(hang_up)

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN if number == hang_up else signal.SIG_DFL)
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(stop)

    for number in numbers:
        try:
            loop.add_signal_handler(number, handle)
        except NotImplementedError:  # Windows.
            signal.signal(number, handle)
