"""Which plugins are on, why the others are not, and the order in which their hooks run."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from types import FunctionType, MethodType
from typing import Any, Literal, NamedTuple

import pluggy

from openclaw import hookspecs
from openclaw.discovery import FoundPlugin
from openclaw.errors import ClawError, describe_error, did_you_mean
from openclaw.plugin import API_VERSION, PROJECT, Command
from openclaw.registry import NamedRegistry
from openclaw.threads import AsyncCallable, run_blocking

DEFAULT_TIMEOUT_MS = 10_000

Policy = Mapping[str, Any]
"""The config's `plugins` section, checked, as plain data: `claw --help` builds no models."""

_SPECS = {name: spec for name, spec in vars(hookspecs).items() if hasattr(spec, "kind")}


class PluginInfo(NamedTuple):
    """A plugin's state, and why it is off if it is."""

    id: str
    state: Literal["enabled", "disabled", "failed"]
    reason: str
    source: str
    """The distribution and its version, or the file."""
    hooks: tuple[str, ...]


class Implementation(NamedTuple):
    """One plugin's function for one hook, the arguments that it names, and its deadline."""

    plugin: str
    hook: str
    function: Callable[..., Any]
    call: AsyncCallable
    arguments: tuple[str, ...]
    seconds: float


class _Hooks:
    """A plugin's hooks alone, since pluggy is slow to look through all else that it holds."""

    def __dir__(self) -> Iterable[str]:
        return vars(self)


class Plugins:
    """Imports and checks plugins, and keeps the state of each."""

    def __init__(self, report: Callable[[str, object], None] = lambda plugin, cause: None) -> None:
        self._policy: Policy = {}
        self._report = report
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(hookspecs)
        self._found: dict[str, FoundPlugin] = {}
        self._ordered: dict[str, tuple[Implementation, ...]] = {}
        self.switched_off: dict[str, str] = {}
        self.failures: dict[str, str] = {}

    def __iter__(self) -> Iterator[PluginInfo]:
        for name, found in sorted(self._found.items()):
            if name in self.failures:
                yield PluginInfo(name, "failed", self.failures[name], found.source, ())
            elif name in self.switched_off:
                yield PluginInfo(name, "disabled", self.switched_off[name], found.source, ())
            else:
                callers = self._manager.get_hookcallers(self._manager.get_plugin(name)) or ()
                hooks = tuple(caller.name for caller in callers)
                yield PluginInfo(name, "enabled", "", found.source, hooks)

    @property
    def specs(self) -> Mapping[str, Any]:
        """Every hook by name, as a function with its signature, its docstring and its `kind`."""
        return dict(_SPECS)

    def add(self, plugins: Iterable[FoundPlugin]) -> None:
        for found in plugins:
            if self._found.setdefault(name := found.id, found) is not found:
                self._found[twin := f"{name} (second copy)"] = found
                self.fail(twin, f"another plugin is already named {name!r}; rename one of them")

    def switch(self, policy: Policy, veto: Policy | None = None) -> None:
        """Import each plugin that both policies leave on, and turn off the others. This blocks."""
        self._policy = policy
        self.switched_off.clear()
        for name, found in self._found.items():
            if reason := _why_off(name, policy) or _why_off(name, veto or {}):
                self.switched_off[name] = reason
            elif name not in self.failures and not self._manager.has_plugin(name):
                with self.disabling_on_error(name):
                    module = run_blocking("its import", found.load, self.timeout(name, "import"))
                    self._manager.register(self._checked(module), name)
        self._ordered.clear()

    def collect(self, hook: str, accept: Callable[[str, Any], None]) -> None:
        """Call a register hook that needs no host. This blocks."""
        for each in self.implementations(hook):
            with self.disabling_on_error(each.plugin):
                accept(each.plugin, run_blocking(hook, each.function, each.seconds))

    def commands(self) -> NamedRegistry[Command]:
        commands: NamedRegistry[Command] = NamedRegistry("Command")
        self.collect("register_commands", commands.add)
        commands.drop(self.failures)
        return commands

    @contextmanager
    def disabling_on_error(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fail(name, error)

    def fail(self, name: str, cause: str | BaseException) -> None:
        """Disable a plugin for the life of this host, and report why."""
        if name not in self.failures:
            self.failures[name] = cause if isinstance(cause, str) else describe_error(cause)
            self._ordered.clear()
            self._report(name, cause)

    def is_required(self, name: str) -> bool:
        return name in self._policy.get("required", ())

    def check_required(self) -> None:
        for name in self._policy.get("required", ()):
            reason = self.failures.get(name) or self.switched_off.get(name)
            if name not in self._found:
                reason = f"it is not installed.{did_you_mean(name, self._found)}"
            if reason:
                raise ClawError(f"the required plugin {name!r} is not running: {reason}")

    def implementations(self, hook: str) -> tuple[Implementation, ...]:
        """Return who implements `hook`, by the operator's priority, their own, then name."""
        if (ordered := self._ordered.get(hook)) is None:
            found = getattr(self._manager.hook, hook).get_hookimpls()
            found.sort(key=lambda each: self._rank(each, hook))
            ordered = self._ordered[hook] = tuple(
                self._implementation(each.plugin_name, hook, each.function)
                for each in found
                if self._takes_part(each.plugin_name, hook)
            )
        return ordered

    def timeout(self, name: str, hook: str) -> float:
        limits = _entry(name, self._policy).get("hooks", {})
        limit = limits.get("timeouts", {}).get(hook) or limits.get("timeoutMs")
        usual = getattr(_SPECS.get(hook), "timeout_ms", None) or DEFAULT_TIMEOUT_MS
        return float(limit or usual) / 1000

    def _implementation(self, name: str, hook: str, function: Callable[..., Any]) -> Implementation:
        call, seconds = AsyncCallable(function), self.timeout(name, hook)
        return Implementation(name, hook, function, call, _arguments(function), seconds)

    def _takes_part(self, name: str, hook: str) -> bool:
        if name in self.failures and _SPECS[hook].kind != "guard":
            return False  # A guard stays, or a failure would allow what it forbids.
        return name not in self.switched_off

    def _rank(self, each: pluggy.HookImpl, hook: str) -> tuple[int, int, bool, str]:
        name = each.plugin_name
        declared = getattr(each.function, "openclaw_priority", each.tryfirst - each.trylast)
        override = _entry(name, self._policy).get("priority", 0)
        # The later claim to a name loses, and a dropped-in file must not disable a package.
        yields = _SPECS[hook].kind == "register" and self._found[name].source.endswith(".py")
        return -int(override), -declared, yields, name

    def _checked(self, plugin: object) -> _Hooks:
        """Return its hooks, or refuse it whole: pluggy would leave it half registered."""
        target = getattr(plugin, "OPENCLAW_API", 1)
        if target != API_VERSION:
            raise ClawError(f"it targets plugin API {target}, and this core offers {API_VERSION}")
        hooks = _Hooks()
        for attribute in _possible_hooks(plugin):
            if (options := self._manager.parse_hookimpl_opts(plugin, attribute)) is None:
                if attribute in _SPECS and inspect.isroutine(getattr(plugin, attribute)):
                    raise ClawError(f"{attribute} needs @hookimpl, or it would never be called")
                continue
            hook = options.get("specname") or attribute
            if hook not in _SPECS:
                raise ClawError(f"there is no hook {hook!r}.{did_you_mean(hook, _SPECS)}")
            if options.get("wrapper") or options.get("hookwrapper"):
                raise ClawError(f"{hook} is a wrapper, and hooks cannot be wrapped")
            offered = _arguments(_SPECS[hook])
            setattr(hooks, attribute, function := getattr(plugin, attribute))
            for argument in _arguments(function):
                if argument not in offered:
                    hint = did_you_mean(argument, offered) or f" It has: {', '.join(offered)}."
                    raise ClawError(f"{hook} has no argument {argument!r}.{hint}")
        return hooks


def _possible_hooks(plugin: object) -> list[str]:
    """Return its attributes' names, without a module's imports and data: pluggy is slow to ask."""
    held = vars(plugin) if inspect.ismodule(plugin) else {}
    others = {name for name in held if not isinstance(held[name], FunctionType | MethodType)}
    others -= _SPECS.keys()
    return [name for name in dir(plugin) if not name.startswith("__") and name not in others]


def _entry(name: str, policy: Policy) -> Policy:
    entry: Policy = policy.get("entries", {}).get(name, {})
    return entry


def _why_off(name: str, policy: Policy) -> str | None:
    if name in policy.get("deny", ()):
        return "listed in plugins.deny"
    if _entry(name, policy).get("enabled") is False:
        return f"plugins.entries.{name}.enabled is false"
    if policy.get("allow") and name not in policy["allow"]:
        return "not listed in plugins.allow"
    return None


@lru_cache(1024)  # Asked several times for each hook, and slow to answer.
def _arguments(function: Callable[..., Any]) -> tuple[str, ...]:
    # pluggy's own lists leave out keyword-only parameters.
    parameters = inspect.signature(function).parameters.values()
    return tuple(p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
