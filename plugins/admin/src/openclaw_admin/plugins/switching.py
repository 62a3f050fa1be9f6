"""`claw plugins enable` and `disable`, which edit the config."""

import json
from typing import Any

import click

from openclaw import ClawError, Host
from openclaw_admin import gateway
from openclaw_admin.hosts import configured_host, find_plugin, loaded_host, refuse_if_needed, warn
from openclaw_admin.plugins.packages import InstalledPackages, plugin_ids
from openclaw_commons.console import echo


@click.command()
@click.argument("name")
def enable(name: str) -> None:
    """Switch a plugin on, whatever switched it off."""
    host = configured_host()
    plugin = find_plugin(host, name).id
    changes: dict[str, Any] = {}
    if host.config.value(_enabled_key(plugin)) not in (None, True):
        changes[_enabled_key(plugin)] = True
    if plugin in (deny := _listed(host, "deny")):
        changes["plugins.deny"] = [each for each in deny if each != plugin]
    if (allow := _listed(host, "allow")) and plugin not in allow:
        changes["plugins.allow"] = [*allow, plugin]
    if changes:
        warn("\n".join(host.config.set(changes)))
    now = find_plugin(loaded_host(), plugin)
    if now.state != "enabled":
        raise ClawError(f"{plugin} is switched on, but does not load: {now.reason}")
    echo(f"Enabled {plugin}." if changes else f"{plugin} is enabled already.")
    if (live := gateway.live_plugins()) and not gateway.runs_in(live, plugin):
        gateway.ask_for_restart()


@click.command()
@click.argument("name")
def disable(name: str) -> None:
    """Switch a plugin off, and keep its settings."""
    host = configured_host()
    info = find_plugin(host, name)
    refuse_if_needed(host, info.id)
    warn("\n".join(host.config.set({_enabled_key(info.id): False})))
    echo(f"Disabled {info.id}.")
    installed = InstalledPackages()
    if package := installed.package_of(info):
        dependents = (installed[name] for name in installed.dependents(package))
        others = (each for dependent in dependents for each in plugin_ids(dependent))
        if users := [each for each in others if each not in host.plugins.switched_off]:
            warn(f"these depend on it, and may stop working: {', '.join(users)}")
    if (live := gateway.live_plugins()) and gateway.runs_in(live, info.id):
        gateway.ask_for_restart()


def _enabled_key(plugin: str) -> str:
    key = f"[{json.dumps(plugin, ensure_ascii=False)}]"
    return f"plugins.entries{key}.enabled"


def _listed(host: Host, key: str) -> list[str]:
    return [str(each) for each in host.config.value(f"plugins.{key}", resolved=False) or ()]
