"""What the installed product offers, read from a host that is loaded but not started."""

import asyncio
import inspect
import json
import os
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from stubs import defined_in

from openclaw import Host, hookspecs
from openclaw.cli import Shell
from openclaw.config.settings import PluginSettings

ROOT = Path(__file__).parents[2]
KIT = ("channels", "contracts", "embeddings", "fleet", "gateway", "memory", "model", "telegram")
HOOKS = {name: spec for name, spec in vars(hookspecs).items() if hasattr(spec, "kind")}


@dataclass
class Product:
    host: Host
    settings: dict
    """Each plugin's config model."""
    commands: dict
    """By their words, such as `nodes list`."""


def load():
    with TemporaryDirectory() as home:
        os.environ.update(OPENCLAW_STATE_DIR=home, OPENCLAW_HOME=home, OLLAMA_HOST="off")
        return asyncio.run(_load())


async def _load():
    host = Host()
    await host.load()
    assert not host.plugins.failures, host.plugins.failures
    settings = {"core": PluginSettings}
    for each in host.plugins.implementations("register_config"):
        settings[each.plugin] = await host.hooks.call(each, {})
    commands = dict(_commands(click.Context(Shell("claw"))))
    await host.stop()
    return Product(host, settings, commands)


def _commands(context, *words):
    for name in context.command.list_commands(context):
        if " " not in name:
            command = context.command.get_command(context, name)
            yield " ".join([*words, name]), command
            if isinstance(command, click.Group):
                yield from _commands(click.Context(command, context), *words, name)


def config_keys(model):
    """Yield the dotted key, the type in words and the default of each setting."""
    schema = model.model_json_schema()
    yield from _keys(model.at, schema, schema.get("$defs", {}), ())


def _keys(path, schema, definitions, within):
    for branch in schema.get("anyOf", [schema]):
        if name := branch.get("$ref", "").rpartition("/")[2]:
            if name not in within:
                yield from _keys(path, definitions[name], definitions, (*within, name))
        elif isinstance(inner := branch.get("items"), dict):
            yield from _keys(f"{path}[]", inner, definitions, within)
        elif isinstance(inner := branch.get("additionalProperties"), dict):
            yield from _keys(f"{path}.<name>", inner, definitions, within)
        for name, child in branch.get("properties", {}).items():
            key = f"{path}.{name}".lstrip(".")
            if kind := type_in_words(child, definitions, sections=False):
                is_required = name in branch.get("required", ())
                yield key, kind, "required" if is_required else _default_of(child)
            yield from _keys(key, child, definitions, within)


def _default_of(schema):
    default = schema.get("default")
    return "" if default in (None, [], {}, "") else f"`{json.dumps(default, ensure_ascii=False)}`"


def type_in_words(schema, definitions, *, sections=True):
    """Without `sections`, a type that is only made of named objects gives nothing."""

    def words(inner):
        return type_in_words(inner, definitions, sections=sections)

    if name := schema.get("$ref", "").rpartition("/")[2]:
        if "properties" not in definitions[name]:
            return words(definitions[name])
        return name if sections else ""
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        found = (words(each) for each in branches if each.get("type") != "null")
        return " or ".join(dict.fromkeys(filter(None, found)))
    if values := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(
            f"`{each if isinstance(each, str) else json.dumps(each)}`" for each in values
        )
    for kind, holder in (("list", "items"), ("map", "additionalProperties")):
        if isinstance(inner := schema.get(holder), dict):
            return (held := words(inner)) and f"{kind} of {held}"
    if schema.get("format") == "password":
        return "secret"
    kind = schema.get("type", "any")
    return {"string": "text", "array": "list", "object": "map"}.get(kind, kind)


def public_modules():
    """Return the modules that a plugin or its tests may import, by their page of the reference."""
    commons = pkgutil.walk_packages(import_module("openclaw_commons").__path__, "openclaw_commons.")
    apis = [f"{api.parent.name}.api" for api in sorted(ROOT.glob("*/*/src/*/api.py"))]
    apis.remove("openclaw_client.api")  # Its public names are documented in the gateway's.
    return {
        "api": ["openclaw"],
        "plugin-apis": apis,
        "commons": sorted(each.name for each in commons),
        "testkit": ["openclaw_testkit", *(f"openclaw_testkit.{each}" for each in KIT)],
    }


def public_names(module_name):
    """Return what a module lists in `__all__`, or else the names that it defines."""
    module = import_module(module_name)
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in sorted(module.__all__)}
    names = [name for name in sorted(defined_in(module_name)) if name[0] != "_" and name != "log"]
    if module_name.startswith("openclaw_commons"):  # Its constants are its own business.
        names = [name for name in names if not name.isupper()]
    if module_name.startswith("openclaw_testkit"):
        names = [name for name in names if inspect.isclass(getattr(module, name))]
    return {name: getattr(module, name) for name in names}
