"""Hosts that the commands load to look at the install, without starting anything."""

import asyncio
import logging
from contextlib import suppress

import click

from openclaw import ClawError, ConfigError, Host, PluginInfo, did_you_mean
from openclaw_commons.console import inert


def quiet_host() -> Host:
    """Return a host that logs nothing, since these commands report its faults in their own way."""
    logging.getLogger().addHandler(logging.NullHandler())
    return Host()


def configured_host() -> Host:
    """Return a host that knows its config models. A fault in the file is in `config.error`."""
    host = quiet_host()
    with suppress(ConfigError):
        host.load_config()
    return host


def loaded_host() -> Host:
    """Return a host that has collected what its plugins register, and has started nothing."""
    host = quiet_host()

    async def load() -> None:
        with suppress(ConfigError):
            await host.load()
        await host.stop()

    asyncio.run(load())
    if host.config.error:
        warn(host.config.error)
    return host


def find_plugin(host: Host, name: str) -> PluginInfo:
    """Return the plugin with this id, or else the one from the package of this name."""
    infos = {info.source.partition(" ")[0]: info for info in host.plugins}
    infos |= {info.id: info for info in host.plugins}
    if name not in infos:
        hint = did_you_mean(name, (info.id for info in host.plugins))
        raise ClawError(f"there is no plugin {name!r}.{hint or ' See `claw plugins list`.'}")
    return infos[name]


def refuse_if_needed(host: Host, plugin: str) -> None:
    if plugin == "admin":
        raise ClawError("`claw plugins` and `claw config` come from admin, so it has to stay")
    if host.plugins.is_required(plugin):
        raise ClawError(
            f"plugins.required names {plugin}, so the gateway would not start without it. "
            "Take it off that list first."
        )


def warn(text: object) -> None:
    for line in inert(str(text)).splitlines():
        click.echo(f"Warning: {line}", err=True)
