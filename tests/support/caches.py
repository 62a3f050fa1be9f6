"""Remember between hosts the slow results that depend on their input alone.

A real process runs one host and would gain nothing, but a test run starts thousands. Each new
input still goes through the product's own code, and errors are never remembered.
"""

import os
import re
import sys
from copy import deepcopy
from functools import cache, lru_cache
from importlib.metadata import EntryPoint
from weakref import WeakKeyDictionary

from openclaw import Tool, discovery, plugins
from openclaw.config.document import ConfigDocument
from openclaw_skill_loader import library


def install():
    discovery.entry_points = _per_installed_packages(discovery.entry_points)
    discovery._name_and_version = cache(discovery._name_and_version)
    plugins.run_blocking = _once_for_our_plugins(plugins.run_blocking)
    ConfigDocument._compose = _per_text(ConfigDocument._compose)
    library.parse = lru_cache(64)(library.parse)
    for attribute in (Tool._arguments, Tool.parameters):
        attribute.func = _per_function(attribute.func)


def _per_installed_packages(entry_points):
    found = {}

    def cached(group):
        folders = filter(os.path.isdir, sys.path)
        listed = ((each, name) for each in folders for name in os.listdir(each))  # noqa: PTH208
        key = group, *(each for each in listed if each[1].endswith("-info"))
        if key not in found:
            found[key] = entry_points(group=group)
        return found[key]

    return cached


def _once_for_our_plugins(run_blocking):
    """Each import, `register_config` and `register_commands` takes a thread, for its deadline."""
    results = {}

    def cached(name, function, seconds):
        entry = getattr(function, "__self__", None)
        module = entry.module if isinstance(entry, EntryPoint) else function.__module__
        if not re.match("openclaw_(?!local_|testkit)", module):
            return run_blocking(name, function, seconds)
        if function not in results:
            results[function] = run_blocking(name, function, seconds)
        return results[function]

    return cached


def _per_text(compose):
    """A host and each of its clients read the same config."""
    latest = None, None

    def cached(document):
        nonlocal latest
        text, root = latest
        if text != document.text:
            latest = document.text, (root := compose(document))
        return root

    return cached


def _per_function(build):
    """Each host makes its own tools of the same functions and methods."""
    built = WeakKeyDictionary()

    def cached(tool):
        by_name = built.setdefault(getattr(tool.function, "__func__", tool.function), {})
        if tool.name not in by_name:
            by_name[tool.name] = build(tool)
        return deepcopy(by_name[tool.name])

    return cached
