"""What plugins have handed over through the register hooks."""

from collections.abc import Container, Iterable
from typing import Any, TypeVar

import openclaw
from openclaw.contracts.extensions import Extension
from openclaw.errors import ClawError

T = TypeVar("T")


class NamedRegistry(dict[str, T]):
    """Registered objects of one kind by name, and in `owners` the plugin that each came from."""

    def __init__(self, kind: str) -> None:
        self._kind = kind  # The class's public name, so that being empty imports nothing.
        self.owners: dict[str, str] = {}

    def add(self, plugin: str, items: Iterable[T] | None) -> None:
        if hasattr(items, "name"):
            raise ClawError("a register hook must return a list, even of one thing")
        for item in items or ():
            name = getattr(item, "name", None)
            if not isinstance(name, str):
                raise ClawError(f"it registered {item!r}, which has no name")
            # Here it is this plugin's fault. Later it would break whichever plugin used it.
            if not self._fits(item):
                found = type(item).__name__
                raise ClawError(f"{name!r} is a {found}, and must be an openclaw.{self._kind}")
            if (key := self._key(name, item)) in self:
                raise ClawError(f"{name!r} is already registered by the {self.owners[key]} plugin")
            self[key], self.owners[key] = item, plugin

    def drop(self, plugins: Container[str]) -> None:
        for name in [name for name, owner in self.owners.items() if owner in plugins]:
            del self[name], self.owners[name]

    def _key(self, name: str, item: object) -> str:
        return name

    def _fits(self, item: object) -> bool:
        if self._kind == "Provider":  # A protocol. A fault in one of its methods fails one call.
            return hasattr(item, "presets")
        return isinstance(item, getattr(openclaw, self._kind))


class Extensions(NamedRegistry[Extension]):
    """Objects whose kinds plugins define. A name is unique within its kind."""

    def of(self, kind: type[T]) -> list[T]:
        return [item for item in self.values() if isinstance(item, kind)]

    def _key(self, name: str, item: object) -> str:
        return f"{type(item).__name__} {name}"


class Registry:
    """All that plugins registered. Each attribute is filled by the hook `register_<attribute>`."""

    def __init__(self) -> None:
        self.services: NamedRegistry[openclaw.Service[Any]] = NamedRegistry("Service")
        self.providers: NamedRegistry[openclaw.Provider] = NamedRegistry("Provider")
        self.channels: NamedRegistry[openclaw.Channel] = NamedRegistry("Channel")
        self.embedders: NamedRegistry[openclaw.EmbedderSource] = NamedRegistry("EmbedderSource")
        self.memory_backends: NamedRegistry[openclaw.MemoryBackend] = NamedRegistry("MemoryBackend")
        self.tools: NamedRegistry[openclaw.Tool] = NamedRegistry("Tool")
        self.tool_sources: NamedRegistry[openclaw.ToolSource] = NamedRegistry("ToolSource")
        self.prompt_sections: NamedRegistry[openclaw.PromptSection] = NamedRegistry("PromptSection")
        self.slash_commands: NamedRegistry[openclaw.SlashCommand] = NamedRegistry("SlashCommand")
        self.skills: NamedRegistry[openclaw.SkillFolder] = NamedRegistry("SkillFolder")
        self.methods: NamedRegistry[openclaw.Method[Any]] = NamedRegistry("Method")
        self.events: NamedRegistry[openclaw.Topic[Any]] = NamedRegistry("Topic")
        self.routes: NamedRegistry[openclaw.Route] = NamedRegistry("Route")
        self.checks: NamedRegistry[openclaw.Check] = NamedRegistry("Check")
        self.routing_tiers: NamedRegistry[openclaw.RoutingTier] = NamedRegistry("RoutingTier")
        self.blob_stores: NamedRegistry[openclaw.BlobStore] = NamedRegistry("BlobStore")
        self.extensions = Extensions("Extension")
