"""Imports that happen at first use, so that a command pays only for what it runs."""

import builtins
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, TypeVar

T = TypeVar("T")

_patching = threading.Lock()


class _LazyImport:
    def __init__(self, module: str, name: str | None = None) -> None:
        self._lazy_source = module, name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(resolve_lazy(self), attribute)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return resolve_lazy(self)(*arguments, **keywords)


def resolve_lazy(target: T | str) -> T:
    """Import and return what a lazy import or a `"module:name"` names. Anything else is itself."""
    found: Any = resolve_name(target) if isinstance(target, str) else target
    if isinstance(found, _LazyImport):
        module, name = found._lazy_source
        found = import_module(module)
        if name and isinstance(found := getattr(found, name, target), _LazyImport):
            found = import_module(f"{module}.{name}")
    return found  # type: ignore[no-any-return]


@contextmanager
def lazy_imports(*, export: bool = False) -> Iterator[None]:
    """Put off the imports in this block until they are used. Type checkers see plain imports.

    Each name is a stand-in that imports when it is called or an attribute is read, and that
    `Command`, `Method`, `Route`, `Check` and `Channel` accept. Reach a constant, or a class that
    is not just called, through its module. With `export` the names are for other modules, which
    get the real objects.
    """
    namespace = sys._getframe(2).f_globals

    def put_off(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) < 5 or arguments[1] is not namespace:  # Another thread is importing.
            return usual(*arguments, **keywords)
        module, _, _, names, level = arguments
        if level or ("." in module and not names):
            raise ImportError(f"to import {module} lazily, write `from package import name`")
        lazy = {name: _LazyImport(module, name) for name in names or ()}
        return SimpleNamespace(**lazy) if lazy else _LazyImport(module)

    with _patching:
        usual, builtins.__import__ = builtins.__import__, put_off
        try:
            yield
        finally:
            builtins.__import__ = usual
    if export:
        _export(namespace)


def _export(namespace: dict[str, Any]) -> None:
    names = sorted(name for name, value in namespace.items() if isinstance(value, _LazyImport))
    lazy = {name: namespace.pop(name) for name in names}

    def get(name: str) -> Any:
        if name not in lazy:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, resolve_lazy(lazy[name]))

    namespace.update(__all__=names, __getattr__=get, __dir__=lambda: [*namespace, *names])
