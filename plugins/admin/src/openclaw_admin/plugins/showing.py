"""`claw plugins list`, `info` and `hooks`."""

import inspect
from typing import Any

import click

from openclaw import ClawError, Host, PluginInfo, did_you_mean
from openclaw_admin.gateway import ask_for_restart, live_plugins
from openclaw_admin.hosts import find_plugin, loaded_host, warn
from openclaw_admin.plugins.packages import InstalledPackages, origin
from openclaw_commons.console import echo, echo_json, echo_table, inert, json_option

_COLOURS = {"enabled": "green", "failed": "red"}


@click.command("list", short_help="Show which plugins run, and why the others do not.")
@json_option
def list_plugins(as_json: bool) -> None:
    """List the plugins of the running gateway, or with none running those that would load."""
    live = live_plugins()
    infos = live or list(loaded_host().plugins)
    if as_json:
        echo_json({"live": bool(live), "plugins": [info._asdict() for info in infos]})
        return
    width = max(len(info.id) for info in infos)
    for info in infos:
        state = click.style(info.state.ljust(8), fg=_COLOURS.get(info.state))
        detail = " ".join(f"{info.source}: {info.reason}".split()).removesuffix(":")
        click.echo(f"{inert(info.id):{width}}  {state}  {inert(detail)}")
    click.echo(f"\nAs {'the running gateway has' if live else 'a new gateway would load'} them.")


@click.command()
@click.argument("name")
@json_option
def info(name: str, as_json: bool) -> None:
    """Show where a plugin is from, and what it adds."""
    host = loaded_host()
    plugin = find_plugin(host, name)
    live = live_plugins()
    in_gateway = next((each for each in live or () if each.id == plugin.id), None)
    registers = {
        kind: names
        for kind, registry in vars(host.registry).items()
        if (names := [key for key, owner in registry.owners.items() if owner == plugin.id])
    }
    facts: dict[str, Any] = plugin._asdict() | _package_facts(plugin) | {"registers": registers}
    if as_json:
        echo_json(facts | {"gateway": in_gateway and in_gateway._asdict()})
        return
    rows = [("state", _state(plugin)), ("source", plugin.source)]
    if live:
        rows.insert(1, ("in the gateway", _state(in_gateway) if in_gateway else "not loaded"))
    rows += [("from", facts.get("origin", "")), ("needed by", ", ".join(facts.get("neededBy", ())))]
    rows += [("hooks", ", ".join(sorted(plugin.hooks)))]
    rows += [(kind.replace("_", " "), ", ".join(names)) for kind, names in registers.items()]
    echo(f"{plugin.id}: {facts.get('summary', '')}".removesuffix(": "))
    echo_table((row for row in rows if row[1]), indent="  ")
    is_stale = (in_gateway.state if in_gateway else "disabled") != plugin.state
    if live and is_stale and "failed" not in (plugin.state, in_gateway and in_gateway.state):
        ask_for_restart()


@click.command(short_help="Show who implements each hook, in running order.")
@click.argument("hook", required=False)
@json_option
def hooks(hook: str | None, as_json: bool) -> None:
    """Show who implements each hook, in the order in which a new gateway would call them.

    With the name of a HOOK, also show its arguments, when it fires and what it may return.
    """
    host = loaded_host()
    specs = host.plugins.specs
    if hook and hook not in specs:
        raise ClawError(f"there is no hook {hook!r}.{did_you_mean(hook, specs)}")
    rows = [_hook_facts(host, name) for name in ([hook] if hook else specs)]
    for plugin, reason in host.plugins.failures.items():
        warn(f"plugin {plugin} is disabled: {reason}")
    if as_json:
        echo_json({"hooks": rows})
    elif hook:
        signature = str(inspect.signature(specs[hook])).replace("'", "")
        echo(f"{hook}{signature}\n\n{inspect.getdoc(specs[hook])}\n")
        echo(f"Implemented by: {', '.join(rows[0]['plugins']) or 'no plugin'}")
    else:
        echo_table((row["name"], row["kind"], ", ".join(row["plugins"]) or "-") for row in rows)


def _hook_facts(host: Host, name: str) -> dict[str, Any]:
    spec = host.plugins.specs[name]
    return {
        "name": name,
        "kind": spec.kind,
        "arguments": list(inspect.signature(spec).parameters),
        "plugins": [each.plugin for each in host.plugins.implementations(name)],
    }


def _package_facts(plugin: PluginInfo) -> dict[str, Any]:
    installed = InstalledPackages()
    if not (name := installed.package_of(plugin)):
        return {}
    return {
        "summary": installed[name].metadata.json.get("summary", ""),
        "origin": origin(installed[name]).get("url", ""),
        "neededBy": installed.dependents(name),
    }


def _state(plugin: PluginInfo) -> str:
    return f"{plugin.state}: {plugin.reason}".removesuffix(": ")
